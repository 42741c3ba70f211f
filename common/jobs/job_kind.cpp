#include "common/jobs/job_kind.h"

#include <algorithm>
#include <format>

#include "common/base/names.h"
#include "common/base/text.h"
#include "common/json/yaml.h"
#include "common/kube/object.h"
#include "schema/embedded.h"

namespace berth {
namespace {

Status CheckPath(std::string_view path) {
  return path.empty() || std::ranges::count(Split(path, '.'), "") == 0
             ? Status()
             : Invalid("must be a path, such as spec.runPolicy.suspend");
}

Status CheckApiVersion(std::string_view text) {
  const std::vector<std::string> parts = Split(text, '/');
  return parts.size() == 2 && CheckDnsSubdomain(parts[0]) && CheckDnsLabel(parts[1])
             ? Status()
             : Invalid("must be GROUP/VERSION");
}

JsonPath ReadPath(const Field& field) { return JsonPath(field.String(CheckPath)); }

Sign ReadSign(const Field& item) {
  Sign sign{item["condition"].String(), ReadPath(item["path"]), {}, item["isNot"].present()};
  const Field values = item[sign.negated ? "isNot" : "is"];
  if (sign.condition.empty() == sign.path.empty() || (sign.negated && item["is"].present()) ||
      sign.path.empty() == values.present())
    item.Fail("must have either a condition, or a path with one of `is` and `isNot`");
  if (values.present()) values.Required().Items();
  sign.values = values.json().items();
  return sign;
}

Signs ReadSigns(const Field& list) {
  Signs signs;
  for (const Field& item : list.Items()) {
    item.Only({"condition", "path", "is", "isNot"});
    signs.push_back(ReadSign(item));
  }
  return signs;
}

// The hub must be able to make a status show them.
Signs ReadSignsOfStatus(const Field& list) {
  Signs signs = ReadSigns(list);
  for (const Sign& sign : signs) {
    if (sign.negated || (!sign.path.empty() && !sign.path.Text().starts_with("status.")))
      list.Fail("may have only conditions, and paths under status with `is`");
  }
  return signs;
}

JobKind::PodSetRule ReadPodSetRule(const Field& item) {
  item.Only({"name", "at", "each", "nameFrom", "template", "jobSpec", "count", "when", "sidecar"});
  item["sidecar"].Only({"when", "requests"});
  const bool each = item["each"].present();
  if (each == item["at"].present()) item.Fail("must have one of `at` and `each`");
  JobKind::PodSetRule rule{.at = ReadPath(item[each ? "each" : "at"]),
                           .each = each,
                           .name = each ? "" : item["name"].Required().String(CheckDnsLabel),
                           .when = ReadSigns(item["when"]),
                           .name_from = ReadPath(item["nameFrom"]),
                           .pod_template = item["template"].present() ? ReadPath(item["template"])
                                                                      : JsonPath("template"),
                           .has_sidecar_when = ReadSigns(item["sidecar"]["when"]),
                           .sidecar_requests = item["sidecar"]["requests"].json()};
  for (const auto& [resource, amount] : item["sidecar"]["requests"].Members()) amount.Amount();
  if (item["jobSpec"].present()) {
    rule.job_spec = ReadPath(item["jobSpec"]);
    rule.pod_template = *rule.job_spec / rule.pod_template;
  }
  for (const Field& factor : item["count"].Items()) {
    JobKind::Factor& read = rule.factors.emplace_back();
    for (const Field& one : factor.json().is_array() ? factor.Items() : std::vector(1, factor)) {
      if (one.json().is_int()) {
        read.least = std::max(read.least, one.Int(0, INT32_MAX));
      } else {
        read.paths.push_back(ReadPath(one.Required()));
      }
    }
  }
  return rule;
}

JobKind ReadJobKind(const Field& item) {
  item.Only({"apiVersion", "kind", "plural", "suspend", "managedBy", "controller", "ttl",
             "priorityClass", "message", "podSets", "defaults", "refuse", "ready", "suspended",
             "succeeded", "failed", "needsNoQuota"});
  JobKind kind{.api_version = item["apiVersion"].Required().String(CheckApiVersion),
               .name = std::string(KindNameOf(item.json())),
               .written = item["kind"].Required().String(
                   [](std::string_view name) { return CheckDnsLabel(Lower(name)); }),
               .plural = item["plural"].Required().String(CheckDnsLabel),
               .suspend = ReadPath(item["suspend"]),
               .managed_by = ReadPath(item["managedBy"]),
               .ttl = ReadPath(item["ttl"]),
               .priority_class = ReadPath(item["priorityClass"]),
               .message = ReadPath(item["message"]),
               .controller = item["controller"].String(),
               .ready = ReadSigns(item["ready"]),
               .suspended = ReadSignsOfStatus(item["suspended"]),
               .succeeded = ReadSignsOfStatus(item["succeeded"]),
               .failed = ReadSignsOfStatus(item["failed"].Required()),
               .description = item.json()};
  if (kind.name != kVolcanoJob) item["suspend"].Required();
  for (const Field& rule : item["podSets"].Required().Items())
    kind.pod_sets.push_back(ReadPodSetRule(rule));
  for (const Field& one : item["defaults"].Items()) {
    one.Only({"path", "value", "when"});
    kind.defaults.push_back(
        {ReadPath(one["path"].Required()), one["value"].Required().json(), ReadSigns(one["when"])});
  }
  kind.needs_no_quota = ReadSigns(item["needsNoQuota"]);
  for (const Field& one : item["refuse"].Items()) {
    one.Only({"path", "is", "isNot", "because"});
    kind.refusals.push_back({ReadSign(one), one["because"].Required().String()});
  }
  return kind;
}

std::deque<JobKind>& Registry() {
  static std::deque<JobKind> registry = [] {
    const Json list = *ParseDocument(schema::JobKindsYaml());
    Status sound;
    std::deque<JobKind> kinds;
    for (const Field& item : Field(list, sound).Items()) {
      kinds.push_back(ReadJobKind(item));
      kinds.back().index = kinds.size() - 1;
    }
    BERTH_CHECK(sound.has_value());
    return kinds;
  }();
  return registry;
}

}  // namespace

std::string_view KindNameOf(const Json& object) {
  const std::string& kind = object["kind"].string();
  if (kind == "Job" && object["apiVersion"].string() == kVolcanoJobApi) return kVolcanoJob;
  return kind;
}

bool Sign::IsShownBy(const Json& object) const {
  if (!condition.empty()) return IsTrue(object["status"], condition);
  return (std::ranges::count(values, path.In(object)) > 0) != negated;
}

bool ShowsAll(const Json& object, const Signs& signs) {
  return std::ranges::all_of(signs, [&](const Sign& sign) { return sign.IsShownBy(object); });
}

std::string_view JobKind::group() const {
  return std::string_view(api_version).substr(0, api_version.find('/'));
}

std::string JobKind::FullName() const {
  return std::format("{}.{}.{}", name, api_version.substr(group().size() + 1), group());
}

std::string JobKind::Collection(std::string_view ns) const {
  return std::format("/apis/{}{}{}/{}", api_version, ns.empty() ? "" : "/namespaces/", ns, plural);
}

const std::deque<JobKind>& JobKinds() { return Registry(); }

const JobKind* FindJobKind(std::string_view name, std::string_view api_version) {
  for (const JobKind& kind : JobKinds()) {
    if (kind.name == name && (api_version.empty() || kind.api_version == api_version)) return &kind;
  }
  return nullptr;
}

const JobKind& JobKindOf(const Json& object) {
  const JobKind* const kind = FindJobKind(KindNameOf(object));
  BERTH_CHECK(kind != nullptr);
  return *kind;
}

std::vector<JobKind> ReadJobKinds(const Field& list) {
  std::vector<JobKind> kinds;
  for (const Field& item : list.Items()) {
    JobKind kind = ReadJobKind(item);
    const auto clashes = [&](const JobKind& other) {
      return Lower(other.name) == Lower(kind.name) || other.plural == kind.plural;
    };
    if (std::ranges::any_of(JobKinds(), clashes) || std::ranges::any_of(kinds, clashes))
      item["kind"].Fail("another kind has this name, or this plural");
    kinds.push_back(std::move(kind));
  }
  return kinds;
}

void AddJobKinds(std::vector<JobKind> kinds) {
  for (JobKind& kind : kinds) {
    kind.index = Registry().size();
    Registry().push_back(std::move(kind));
  }
}

}  // namespace berth
