// Dealing reports and orders out among messages, so that none is too large.

#include <set>

#include "common/protocol/messages.h"

namespace berth::protocol {
namespace {

size_t BytesOf(const Report& r) { return r.status.size() + r.message.size() + r.receipt.size(); }

size_t BytesOf(const Order& order) {
  size_t bytes = order.manifest.size() + order.receipt.size();
  for (const Companion& one : order.companions) bytes += one.object.name.size();
  return bytes;
}

// The copies that one message has.
class Load {
 public:
  // False if they are then too many, which one order's never are.
  bool Add(const Order& order) {
    const bool was_empty = copies_.empty();
    for (const Companion& one : order.companions) {
      if (one.manifest && copies_.insert(one.manifest.get()).second) bytes_ += one.manifest->size();
    }
    return was_empty || bytes_ <= kCopiesBytesMax + kBatchBytes;
  }

 private:
  std::set<const std::string*> copies_;
  size_t bytes_ = 0;
};

template <typename Item>
std::vector<std::vector<Item>> Batch(std::vector<Item> items) {
  constexpr size_t kOverhead = 256;
  std::vector<std::vector<Item>> batches(1);
  size_t bytes = 0;
  Load load;
  const auto add_copies = [&](const Item& item) {
    if constexpr (std::is_same_v<Item, Order>) return load.Add(item);
    return true;
  };
  for (Item& item : items) {
    if (bytes >= kBatchBytes || !add_copies(item)) {
      batches.emplace_back();
      bytes = 0;
      load = {};
      add_copies(item);
    }
    bytes += kOverhead + BytesOf(item);
    batches.back().push_back(std::move(item));
  }
  return batches;
}

}  // namespace

std::vector<std::vector<Report>> InBatches(std::vector<Report> reports) {
  return Batch(std::move(reports));
}

std::vector<std::vector<Order>> InBatches(std::vector<Order> orders) {
  return Batch(std::move(orders));
}

}  // namespace berth::protocol
