#include <algorithm>
#include <format>
#include <map>

#include "common/base/text.h"
#include "common/json/yaml.h"
#include "hub/cli/columns.h"
#include "hub/cli/commands.h"
#include "hub/cli/flow_graph.h"
#include "hub/cli/follow.h"
#include "hub/cli/output.h"
#include "hub/cli/suggestions.h"

namespace berth::cli {
namespace {

void PrintDocument(const Json& document, const Options& options) {
  Print(options.output == "json" ? document.DumpIndented() : Trim(DumpYaml(document)));
}

// Prints objects as -o name does, or as a table for each kind.
class Listing {
 public:
  Listing(const Options& options, bool several_kinds)
      : options_(options), several_kinds_(several_kinds) {}

  void Add(const Target& target, const Json& object) {
    if (options_.output == "name") return Print(target.Of(object).Text());
    if (options_.output == "graph") return AddGraph(target, object);
    const Json& metadata = object["metadata"];
    Columns columns = ColumnsOf(target.kind->kind, object, options_.output == "wide");
    // A watch hears of changes that no column shows.
    if (options_.watch) {
      Columns& shown = shown_[metadata["uid"].string()];
      if (shown.narrow == columns.narrow && shown.last == columns.last) return;
      shown = columns;
    }
    Columns::List cells;
    if (options_.all_namespaces && target.kind->namespaced) {
      cells.emplace_back("NAMESPACE", metadata["namespace"].string());
    }
    cells.emplace_back("NAME",
                       several_kinds_ ? target.Of(object).Text() : metadata["name"].string());
    cells.insert(cells.end(), columns.narrow.begin(), columns.narrow.end());
    cells.emplace_back("AGE", AgeOf(metadata["creationTimestamp"]));
    cells.insert(cells.end(), columns.last.begin(), columns.last.end());
    AddRow(target.kind, cells);
  }

  void Forget(const Json& object) { shown_.erase(object["metadata"]["uid"].string()); }
  void Flush() { table_.Flush(); }

 private:
  void AddGraph(const Target& target, const Json& flow) {
    if (std::exchange(kind_, target.kind) != nullptr) Print("");
    Print(Printable(
        std::format("{}: {}", target.Of(flow).Text(), flow["status"]["state"]["phase"].string())));
    for (const std::string& line : DrawFlow(flow)) Print(line);
  }

  void AddRow(const hub::KindInfo* kind, const Columns::List& cells) {
    Table::Row headings;
    Table::Row values;
    for (const auto& [heading, value] : cells) {
      // Room for the longest status, so that a watch's later rows line up.
      headings.push_back(options_.watch && heading == "STATUS" ? "STATUS     " : heading);
      values.push_back(value);
    }
    if (kind != kind_) {
      table_.Flush();
      if (kind_ != nullptr && !options_.no_headers) Print("");
      table_ = Table();
      kind_ = kind;
      if (!options_.no_headers) table_.Add(std::move(headings));
    }
    table_.Add(std::move(values));
  }

  const Options& options_;
  bool several_kinds_;
  const hub::KindInfo* kind_ = nullptr;
  Table table_;
  std::map<std::string, Columns> shown_;
};

Status Watch(HubClient& hub, const Target& target, const Options& options, bool as_documents) {
  if (!target.name.empty()) BERTH_TRY(hub.Call({.target = target.ObjectPath()}));
  Listing listing(options, /*several_kinds=*/false);
  const Follower follower{.on_object =
                              [&](const Json& object, bool deleted) {
                                if (options.output == "yaml") Print("---");
                                if (as_documents) return PrintDocument(object, options);
                                listing.Add(target, object);
                                if (deleted) listing.Forget(object);
                              },
                          .on_caught_up =
                              [&] {
                                listing.Flush();
                                return std::optional<Status>();
                              }};
  return Follow(hub, target, std::nullopt, follower).value_or(Status());
}

}  // namespace

Status Get(HubClient& hub, const Options& options) {
  BERTH_ASSIGN(const std::vector<Target> targets, ResolveTargets(hub, options));
  const bool as_documents = options.output == "json" || options.output == "yaml";
  const auto is_flow = [](const Target& one) { return one.kind->kind == hub::Kind::kJobFlow; };
  if (options.output == "graph" && !std::ranges::all_of(targets, is_flow))
    return Invalid("-o graph is only for JobFlows");
  if (options.watch && targets.size() > 1) return Invalid("-w takes one kind, or one object");
  if (options.watch) return Watch(hub, targets[0], options, as_documents);

  Listing listing(
      options, std::ranges::count(targets, targets[0].kind, &Target::kind) < std::ssize(targets));
  Json list = Json::Object({{"apiVersion", "v1"}, {"kind", "List"}, {"items", Json::Array()}});
  Failures failures;
  bool found = false;
  for (const Target& target : targets) {
    const Status status = hub.ForEach(target, [&](const Json& object) {
      found = true;
      as_documents ? list.At("items").Push(object) : listing.Add(target, object);
    });
    if (status) continue;
    if (status.error().code != Code::kNotFound) return status;
    if (!options.ignore_not_found) failures.Add(WithSuggestion(hub, target, status.error()));
  }
  listing.Flush();

  const bool one_object = targets.size() == 1 && !targets[0].name.empty();
  if (as_documents && (found || !one_object)) {
    PrintDocument(one_object ? list["items"].items()[0] : list, options);
  } else if (!found && failures.last() && !options.ignore_not_found && options.output != "name") {
    PrintNothingFound(targets[0]);
  }
  return failures.last();
}

}  // namespace berth::cli
