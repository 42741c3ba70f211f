#include "hub/fleet/kubeconfig_folder.h"

#include <algorithm>
#include <format>

#include "common/base/names.h"
#include "common/base/text.h"
#include "common/system/log.h"

namespace berth::hub {
namespace {

namespace fs = std::filesystem;

constexpr Duration kReadEvery = 1s;
constexpr uintmax_t kKubeconfigBytesMax = 1 << 20;

constexpr std::string_view kKubeconfigExtensions[] = {".kubeconfig", ".yaml", ".yml",
                                                      ".json",       ".conf", ".config"};
// What is apt to lie beside kubeconfigs: notes, scripts, editors' leavings, and what they refer to.
constexpr std::string_view kOtherExtensions[] = {".md",  ".txt", ".sh",  ".bak", ".tmp",  ".new",
                                                 ".swp", ".crt", ".key", ".pem", ".token"};

// Empty for a file that is no worker's.
std::string WorkerOf(const Path& file) {
  const std::string name = file.filename().string();
  const std::string extension = file.extension().string();
  if (name.starts_with('.') || name.ends_with('~') ||
      std::ranges::count(kOtherExtensions, extension) > 0) {
    return {};
  }
  return std::ranges::count(kKubeconfigExtensions, extension) > 0 ? file.stem().string() : name;
}

}  // namespace

Kubeconfig ReadKubeconfigFile(const Path& file, const KubeconfigTrust& trust) {
  Kubeconfig kubeconfig{.origin = file, .trust = trust};
  // This also fails for a pipe or a device, whose reading could hold up the hub.
  std::error_code failure;
  const uintmax_t size = fs::file_size(file, failure);
  if (failure || size > kKubeconfigBytesMax) {
    kubeconfig.problem = std::format("cannot read {}: {}", file.string(),
                                     failure ? failure.message() : "it is larger than 1 MiB");
  } else if (Result<std::string> text = ReadFile(file); text) {
    kubeconfig.text = *std::move(text);
  } else {
    kubeconfig.problem = text.error().message;
  }
  return kubeconfig;
}

Status KubeconfigFolder::Start() {
  timer_.Start(kReadEvery, [this] {
    const Status status = Start();
    if (!status && complaints_.insert(status.error().Text()).second)
      log::Warn(log::About("KubeconfigNotUsed"), "{}", status.error().Text());
  });
  BERTH_ASSIGN(Kubeconfigs found, Read());
  // A file must be missing twice running, as some editors replace one by first deleting it.
  Kubeconfigs offered = found;
  offered.merge(std::exchange(last_, std::move(found)));
  workers_.Follow(WorkerSource::kFile, std::move(offered));
  return {};
}

Result<Kubeconfigs> KubeconfigFolder::Read() {
  std::set<Path> files;
  std::error_code failure;
  for (fs::directory_iterator at(folder_, failure), end; !failure && at != end;
       at.increment(failure)) {
    std::error_code gone;
    if (!at->is_directory(gone)) files.insert(at->path());
  }
  if (failure) {
    return Invalid(
        std::format("cannot read --kubeconfig-dir {}: {}", folder_.string(), failure.message()));
  }
  Kubeconfigs found;
  for (const Path& file : files) {
    const std::string name = WorkerOf(file);
    if (name.empty()) continue;
    Status usable =
        name.size() > 63 ? Invalid("its name is longer than 63") : CheckDnsSubdomain(name);
    if (usable && !found.emplace(name, ReadKubeconfigFile(file, {})).second) {
      usable = Invalid(found.at(name).origin.string() + " names the same worker");
    }
    if (usable) continue;
    const std::string complaint =
        std::format("{} is not used: {}", Printable(file.string()), usable.error().Text());
    if (complaints_.insert(complaint).second)
      log::Warn(log::About("KubeconfigNotUsed"), "{}", complaint);
  }
  return found;
}

}  // namespace berth::hub
