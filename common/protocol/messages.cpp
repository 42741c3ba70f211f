#include "common/protocol/messages.h"

#include <algorithm>
#include <format>
#include <set>

#include "common/base/names.h"
#include "common/base/text.h"
#include "common/protocol/codec.h"

namespace berth::protocol {
namespace {

constexpr size_t kStatusBytesMax = size_t{2} << 20;
constexpr size_t kReceiptBytesMax = size_t{256} << 10;
constexpr size_t kListedMax = 256;  // Pod sets, or kinds.

// Manifests and statuses travel as text: the other side stores or forwards them as they are.
Json ToJson(const Report& report) {
  Json json = Identify(report.id, report.object);
  json.At("presence") = kPresenceNames[report.presence];
  if (report.outcome != Outcome::kNone) json.At("outcome") = kOutcomeNames[report.outcome];
  if (report.pods_ended) json.At("podsEnded") = true;
  if (report.succeeded != 0) json.At("succeeded") = report.succeeded;
  if (report.pods.ready) json.At("podsReady") = true;
  for (const int32_t left : report.pods.left) json.At("podsLeft").Push(left);
  if (!report.status.empty()) json.At("status") = report.status;
  if (!report.message.empty()) json.At("message") = report.message;
  if (!report.receipt.empty()) json.At("receipt") = report.receipt;
  if (!report.removal_error.empty()) json.At("removalError") = report.removal_error;
  if (const Provision& provision = report.provision; provision != Provision()) {
    json.At("provision") = Json::Object({{"state", kProvisionStateNames[provision.state]},
                                         {"message", provision.message},
                                         {"details", provision.details}});
  }
  return json;
}

using Copies = std::vector<std::shared_ptr<const std::string>>;

// It adds to `copies` those that are not there yet.
Json ToJson(const Order& order, Copies& copies) {
  Json json = Identify(order.id, order.object);
  json.At("action") = kActionNames[order.action];
  if (order.action == Order::Action::kRun) {
    json.At("door") = kDoorNames[order.door];
    json.At("manifest") = order.manifest;
    json.At("receipt") = order.receipt;
  }
  if (order.fence_after > Duration()) json.At("fenceAfterMillis") = order.fence_after.count();
  for (const Companion& companion : order.companions) {
    Json item = Json::Object(
        {{"kind", kReferenceKindNames[companion.object.kind]}, {"name", companion.object.name}});
    if (companion.manifest) {
      const int64_t index = std::ranges::find(copies, companion.manifest) - copies.begin();
      if (index == std::ssize(copies)) copies.push_back(companion.manifest);
      item.At("copy") = index;
    }
    if (companion.too_large) item.At("tooLarge") = true;
    if (companion.required) item.At("required") = true;
    json.At("companions").Push(std::move(item));
  }
  return json;
}

template <typename Item>
Json Listing(const char* type, const char* key, const std::vector<Item>& items) {
  Json json = Json::Object({{"type", type}});
  Json::Items& encoded = json.At(key).MutableItems();
  for (const Item& item : items) encoded.push_back(ToJson(item));
  return json;
}

Json ToJson(const Unknown& /*message*/) { return Json::Object({{"type", "unknown"}}); }
Json ToJson(const Renew& /*message*/) { return Json::Object({{"type", "renew"}}); }
Json ToJson(const Reports& message) { return Listing("reports", "reports", message.reports); }

Json ToJson(const Heartbeat& message) {
  Json json = Json::Object({{"type", "heartbeat"}});
  if (message.missed_for > Duration()) json.At("missedForMillis") = message.missed_for.count();
  return json;
}

Json ToJson(const Trusting& message) {
  return Json::Object({{"type", "trusting"}, {"digest", message.digest}});
}

Json ToJson(const Hello& message) {
  return Json::Object({{"type", "hello"},
                       {"oldestVersion", message.oldest_version},
                       {"newestVersion", message.newest_version},
                       {"agentVersion", message.agent_version}});
}

Json ToJson(const ClusterDown& message) {
  return Json::Object({{"type", "clusterDown"}, {"message", message.message}});
}

Json ToJson(const Inventory& message) {
  Json json = Listing("inventory", "reports", message.reports);
  json.At("sync") = message.sync;
  json.At("last") = message.last;
  return json;
}

Json ToJson(const NodeAmounts& amounts) {
  Json json = Json::Object();
  for (const auto& [resource, amount] : amounts) json.At(resource) = amount;
  return json;
}

Json ToJson(const NodeReport& node) {
  if (node.gone) return Json::Object({{"name", node.name}, {"gone", true}});
  Json json = Json::Object({{"name", node.name}, {"used", ToJson(node.used)}});
  if (!node.facts) return json;
  Json& facts = json.At("facts") = Json::Object({{"labels", node.facts->labels},
                                                 {"usable", node.facts->usable},
                                                 {"allocatable", ToJson(node.facts->allocatable)}});
  for (const Taint& taint : node.facts->taints) {
    facts.At("taints").Push(
        Json::Object({{"key", taint.key}, {"value", taint.value}, {"effect", taint.effect}}));
  }
  return json;
}

Json ToJson(const CapacityReport& message) {
  Json json = Json::Object({{"type", "capacity"}});
  if (message.afresh) json.At("afresh") = true;
  if (!message.blind.empty()) json.At("blind") = message.blind;
  if (message.kinds) json.At("kinds") = Json::Items(message.kinds->begin(), message.kinds->end());
  for (const NodeReport& node : message.nodes) json.At("nodes").Push(ToJson(node));
  for (const PodsReport& pods : message.attempts) {
    Json item = Json::Object({{"uid", pods.id.job_uid}, {"attempt", pods.id.number}});
    for (const auto& by_node : pods.bound) {
      Json counts = Json::Object();
      for (const auto& [node, count] : by_node) counts.At(node) = count;
      item.At("bound").Push(std::move(counts));
    }
    if (!pods.unschedulable.empty()) item.At("unschedulable") = pods.unschedulable;
    json.At("attempts").Push(std::move(item));
  }
  for (const PodWarning& warning : message.warnings) {
    json.At("warnings")
        .Push(Json::Object({{"uid", warning.id.job_uid},
                            {"attempt", warning.id.number},
                            {"reason", warning.reason},
                            {"message", warning.message}}));
  }
  return json;
}

Json ToJson(const Welcome& message) {
  return Json::Object({{"type", "welcome"},
                       {"version", message.version},
                       {"heartbeatMillis", message.heartbeat.count()},
                       {"missedForMillis", message.missed_for.count()},
                       {"kinds", Json::Items(message.kinds.begin(), message.kinds.end())},
                       {"recordKey", message.record_key},
                       {"term", message.term}});
}

Json ToJson(const Orders& message) {
  Json json = Json::Object({{"type", "orders"}, {"sync", message.sync}, {"orders", Json::Array()}});
  Copies copies;
  for (const Order& order : message.orders) json.At("orders").Push(ToJson(order, copies));
  for (const auto& copy : copies) json.At("copies").Push(*copy);
  return json;
}

Json ToJson(const Certificate& message) {
  return Json::Object(
      {{"type", "certificate"}, {"pem", message.pem}, {"authorities", message.authorities}});
}

Json ToJson(const Goodbye& message) {
  return Json::Object(
      {{"type", "goodbye"}, {"final", message.final}, {"message", message.message}});
}

int ReadVersion(const Field& field) { return static_cast<int>(field.Required().Int(1, INT32_MAX)); }

// Bounded so that it can be added to any time.
Duration ReadMillis(const Field& field) {
  return Duration(field.Int(0, int64_t{INT32_MAX} * 1000));
}

std::vector<Report> ReadReports(const Field& list) {
  std::vector<Report> reports;
  for (const Field& item : list.Items()) {
    reports.push_back(
        {.id = ReadId(item),
         .object = ReadObject(item),
         .presence = item["presence"].Required().As(kPresenceNames),
         .outcome = item["outcome"].As(kOutcomeNames),
         .pods_ended = item["podsEnded"].Bool(),
         .succeeded = static_cast<int32_t>(item["succeeded"].Int(0, INT32_MAX)),
         .status = Bounded(item["status"], kStatusBytesMax),
         .message = Truncate(item["message"].String(), kReportMessageBytesMax),
         .receipt = Bounded(item["receipt"], kReceiptBytesMax),
         .removal_error = Truncate(item["removalError"].String(), kReportMessageBytesMax),
         .pods = {item["podsReady"].Bool()},
         .provision = {item["provision"]["state"].As(kProvisionStateNames),
                       Truncate(item["provision"]["message"].String(), kReportMessageBytesMax),
                       item["provision"]["details"].StringMap()}});
    for (const Field& left : item["podsLeft"].Items(kListedMax))
      reports.back().pods.left.push_back(static_cast<int32_t>(left.Int(0, INT32_MAX)));
  }
  return reports;
}

Companion ReadCompanion(const Field& item, const Copies& copies) {
  Companion companion{.object = {item["kind"].Required().As(kReferenceKindNames),
                                 item["name"].Required().String(CheckDnsSubdomain)},
                      .required = item["required"].Bool(),
                      .too_large = item["tooLarge"].Bool()};
  if (!item["copy"].present()) return companion;
  const int64_t index = item["copy"].Int(0, INT64_MAX);
  if (index < std::ssize(copies)) {
    companion.manifest = copies[index];
  } else {
    item["copy"].Fail("is not among the copies");
  }
  return companion;
}

std::vector<Order> ReadOrders(const Field& root) {
  Copies copies;
  for (std::string& text : root["copies"].Strings())
    copies.push_back(std::make_shared<const std::string>(std::move(text)));
  std::vector<Order> orders;
  for (const Field& item : root["orders"].Items()) {
    orders.push_back({.action = item["action"].Required().As(kActionNames),
                      .id = ReadId(item),
                      .object = ReadObject(item),
                      .door = item["door"].As(kDoorNames),
                      .manifest = item["manifest"].String(),
                      .receipt = item["receipt"].String(),
                      .fence_after = ReadMillis(item["fenceAfterMillis"])});
    for (const Field& companion : item["companions"].Items())
      orders.back().companions.push_back(ReadCompanion(companion, copies));
  }
  return orders;
}

// More than can be counted is as good as the most that can.
NodeAmounts ReadNodeAmounts(const Field& list) {
  NodeAmounts amounts;
  for (const auto& [resource, amount] : list.Members())
    amounts[resource] = std::min(amount.Int(0, INT64_MAX), kNodeAmountMax);
  return amounts;
}

NodeReport ReadNode(const Field& item) {
  NodeReport node{.name = item["name"].Required().String(CheckDnsSubdomain),
                  .gone = item["gone"].Bool(),
                  .used = ReadNodeAmounts(item["used"])};
  const Field facts = item["facts"];
  if (!facts.present()) return node;
  std::vector<Taint> taints;
  for (const Field& taint : facts["taints"].Items())
    taints.push_back({taint["key"].String(), taint["value"].String(), taint["effect"].String()});
  node.facts = {facts["labels"].StringMap(), std::move(taints), facts["usable"].Bool(),
                ReadNodeAmounts(facts["allocatable"])};
  return node;
}

std::set<std::string> ReadKinds(const Field& list) {
  std::set<std::string> kinds;
  for (const Field& kind : list.Items(kListedMax)) kinds.insert(Bounded(kind, 400));
  return kinds;
}

CapacityReport ReadCapacity(const Field& root) {
  constexpr int64_t kPodsOnANodeMax = 4096;  // So many times any amount can be counted.
  CapacityReport report{root["afresh"].Bool(),
                        Truncate(root["blind"].String(), kReportMessageBytesMax)};
  for (const Field& item : root["nodes"].Items()) report.nodes.push_back(ReadNode(item));
  for (const Field& item : root["attempts"].Items()) {
    PodsReport& pods = report.attempts.emplace_back(PodsReport{
        .id = ReadId(item),
        .unschedulable = Truncate(item["unschedulable"].String(), kReportMessageBytesMax)});
    for (const Field& counts : item["bound"].Items(kListedMax)) {
      auto& by_node = pods.bound.emplace_back();
      for (const auto& [node, count] : counts.Members())
        by_node[node] = static_cast<int32_t>(std::min(count.Int(1, INT32_MAX), kPodsOnANodeMax));
    }
  }
  for (const Field& item : root["warnings"].Items()) {
    report.warnings.push_back({ReadId(item), Truncate(item["reason"].String(), 128),
                               Truncate(item["message"].String(), kReportMessageBytesMax)});
  }
  if (root["kinds"].present()) report.kinds = ReadKinds(root["kinds"]);
  return report;
}

AgentMessage ReadAgentMessage(const std::string& type, const Field& root) {
  if (type == "heartbeat") return Heartbeat();
  if (type == "reports") return Reports{ReadReports(root["reports"])};
  if (type == "capacity") return ReadCapacity(root);
  if (type == "answer") return ReadAnswerPart(root);
  if (type == "renew") return Renew();
  if (type == "trusting") return Trusting{Bounded(root["digest"].Required(), 64)};
  if (type == "hello") {
    return Hello{ReadVersion(root["oldestVersion"]), ReadVersion(root["newestVersion"]),
                 Truncate(root["agentVersion"].String(), 64)};
  }
  if (type == "clusterDown") {
    return ClusterDown{Truncate(root["message"].String(), kReportMessageBytesMax)};
  }
  if (type == "inventory") {
    return Inventory{root["sync"].Required().Int(1, INT64_MAX), ReadReports(root["reports"]),
                     root["last"].Bool()};
  }
  return Unknown();
}

HubMessage ReadHubMessage(const std::string& type, const Field& root) {
  if (type == "heartbeat") return Heartbeat{ReadMillis(root["missedForMillis"])};
  if (type == "orders") return Orders{root["sync"].Int(0, INT64_MAX), ReadOrders(root)};
  if (type == "inquiry") return ReadInquiry(root);
  if (type == "noted") return ReadPartNoted(root);
  if (type == "certificate")
    return Certificate{root["pem"].Required().String(), root["authorities"].Required().String()};
  if (type == "goodbye") return Goodbye{root["final"].Bool(), root["message"].String()};
  if (type == "welcome") {
    return Welcome{ReadVersion(root["version"]),
                   Duration(root["heartbeatMillis"].Required().Int(10, INT32_MAX)),
                   ReadMillis(root["missedForMillis"]),
                   ReadKinds(root["kinds"]),
                   Bounded(root["recordKey"], 400),
                   root["term"].Int(0, INT64_MAX)};
  }
  return Unknown();
}

template <typename Message>
Result<Message> Decode(std::string_view text, Message (*read)(const std::string&, const Field&)) {
  BERTH_ASSIGN(const Json json, Json::Parse(text));
  Status status;
  const Field root(json, status);
  Message message = read(root["type"].Required().String(), root);
  BERTH_TRY(status);
  return message;
}

}  // namespace

Json Identify(const AttemptId& id, const ObjectRef& object) {
  return Json::Object({{"uid", id.job_uid},
                       {"attempt", id.number},
                       {"apiVersion", object.api_version},
                       {"kind", object.kind},
                       {"namespace", object.ns},
                       {"name", object.name}});
}

std::string Bounded(const Field& field, size_t bytes) {
  std::string text = field.String();
  if (text.size() > bytes) field.Fail(std::format("is longer than {} bytes", bytes));
  return text;
}

AttemptId ReadId(const Field& item) {
  return {item["uid"].Required().String(CheckLabelValue),
          static_cast<int32_t>(item["attempt"].Required().Int(1, INT32_MAX))};
}

ObjectRef ReadObject(const Field& item) {
  return {Bounded(item["apiVersion"].Required(), 317), Bounded(item["kind"].Required(), 63),
          item["namespace"].Required().String(CheckDnsLabel),
          item["name"].Required().String(CheckDnsSubdomain)};
}

Status CheckHeard(Duration heartbeat, Duration silent_for) {
  const Duration limit = heartbeat * kHeartbeatsMissedMax;
  if (silent_for < limit) return {};
  return Unavailable("nothing heard for " + FormatDuration(limit));
}

std::string EncodeAgentMessage(const AgentMessage& message) {
  return std::visit([](const auto& held) { return ToJson(held).Dump(); }, message);
}

std::string EncodeHubMessage(const HubMessage& message) {
  return std::visit([](const auto& held) { return ToJson(held).Dump(); }, message);
}

Result<AgentMessage> DecodeAgentMessage(std::string_view text) {
  return Decode(text, ReadAgentMessage);
}

Result<HubMessage> DecodeHubMessage(std::string_view text) { return Decode(text, ReadHubMessage); }

}  // namespace berth::protocol
