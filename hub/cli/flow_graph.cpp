#include "hub/cli/flow_graph.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "hub/manifests/flow.h"

namespace berth::cli {
namespace {

constexpr size_t kFree = SIZE_MAX;

// Each lane runs down to one step. All the steps that this one needs join that lane.
class Lanes {
 public:
  // Gives the step's row, and then the one that leads on to its followers, if that is needed.
  std::vector<std::string> Pass(size_t step, const std::vector<size_t>& followers) {
    const size_t own = LaneTo(step, kFree);
    std::string node;
    for (size_t i = 0; i < leads_to_.size(); ++i)
      node += i == own ? "● " : leads_to_[i] == kFree ? "  " : "│ ";
    const std::vector<size_t> before = leads_to_;
    leads_to_[own] = kFree;
    std::vector<size_t> joined = {own};
    for (const size_t follower : followers) joined.push_back(LaneTo(follower, own));
    const auto [left, right] = std::ranges::minmax(joined);
    if (left == right) return {node};

    std::string links;
    for (size_t i = 0; i < leads_to_.size(); ++i) {
      const bool up = i < before.size() && before[i] != kFree;
      const bool down = leads_to_[i] != kFree;
      if (std::ranges::count(joined, i) > 0) {
        links += Junction(up, down, i > left, i < right);
      } else {
        links += down ? "│" : i > left && i < right ? "─" : " ";
      }
      links += i >= left && i < right ? "─" : " ";
    }
    return {node, links};
  }

  size_t width() const { return 2 * leads_to_.size(); }

 private:
  static std::string_view Junction(bool up, bool down, bool left, bool right) {
    if (left && right) return !up ? "┬" : !down ? "┴" : "┼";
    if (right) return !up ? "╭" : !down ? "╰" : "├";
    return !up ? "╮" : !down ? "╯" : "┤";
  }

  // The one that leads there already; or else `preferred`, if that is free; or any.
  size_t LaneTo(size_t step, size_t preferred) {
    size_t lane = std::ranges::find(leads_to_, step) - leads_to_.begin();
    if (lane < leads_to_.size()) return lane;
    lane = preferred != kFree && leads_to_[preferred] == kFree
               ? preferred
               : std::ranges::find(leads_to_, kFree) - leads_to_.begin();
    leads_to_.resize(std::max(leads_to_.size(), lane + 1));
    leads_to_[lane] = step;
    return lane;
  }

  std::vector<size_t> leads_to_;
};

std::string Describe(const Json& flow, const hub::Flow::Step& step, size_t name_width) {
  const std::string job_name = hub::JobNameOf(flow, step);
  const Json& record = hub::RecordOfStep(flow, job_name);
  const bool has_failed = flow["status"]["state"]["phase"].string() == "Failed";
  const std::string state = !record.is_null() ? record["state"].string()
                            : has_failed      ? "Skipped"
                                              : "Waiting";
  return Printable(
      std::format("{:<{}}   {:<10}   {}", step.name, name_width, state, record["worker"].string()));
}

}  // namespace

std::vector<std::string> DrawFlow(const Json& flow) {
  const hub::Flow read = hub::FlowOf(flow);
  std::vector<std::vector<size_t>> followers(read.steps.size());
  size_t name_width = 0;
  for (const size_t i : read.order) {
    for (const size_t need : read.steps[i].needs) followers[need].push_back(i);
    name_width = std::max(name_width, read.steps[i].name.size());
  }
  Lanes lanes;
  std::vector<std::pair<std::string, std::string>> rows;
  for (const size_t i : read.order) {
    const std::vector<std::string> drawn = lanes.Pass(i, followers[i]);
    rows.emplace_back(drawn[0], Describe(flow, read.steps[i], name_width));
    if (drawn.size() > 1) rows.emplace_back(drawn[1], "");
  }
  std::vector<std::string> lines;
  for (const auto& [drawing, words] : rows) {
    // std::format pads by display width, not by bytes.
    std::string line = std::format("{:<{}} {}", drawing, lanes.width(), words);
    lines.push_back(line.erase(line.find_last_not_of(' ') + 1));
  }
  return lines;
}

}  // namespace berth::cli
