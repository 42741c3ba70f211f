#include "hub/admission/holders.h"

#include "hub/admission/queue.h"

namespace berth::hub {

Listed::Listed(Holder& one)
    : holder(&one),
      ending(one.ending()),
      priority(one.terms.priority),
      granted_at(one.terms.granted_at),
      job(one.terms.job) {}

bool VictimOrder::operator()(const Listed& a, const Listed& b) const {
  if (a.ending != b.ending) return a.ending;
  if (by_usage && a.holder->local->share() != b.holder->local->share())
    return a.holder->local->share() > b.holder->local->share();
  if (a.priority != b.priority) return a.priority < b.priority;
  return std::tie(a.granted_at, a.job, a.holder->id) > std::tie(b.granted_at, b.job, b.holder->id);
}

void Holders::Insert(Holder& holder) {
  holder.index = all_.size();
  all_.push_back(&holder);
  if (in_order_) in_order_->emplace(holder);
}

void Holders::Erase(Holder& holder) {
  BERTH_CHECK(all_[holder.index] == &holder);
  all_.back()->index = holder.index;
  all_[holder.index] = all_.back();
  all_.pop_back();
  if (in_order_) in_order_->erase(Listed(holder));
}

const InVictimOrder& Holders::InOrder() const {
  if (in_order_) return *in_order_;
  InVictimOrder& order = in_order_.emplace();
  for (Holder* holder : all_) order.emplace(*holder);
  return order;
}

}  // namespace berth::hub
