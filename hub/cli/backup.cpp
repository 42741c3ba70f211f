#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <format>
#include <system_error>

#include "common/base/text.h"
#include "hub/cli/commands.h"
#include "hub/cli/output.h"

namespace berth::cli {
namespace {

Error CannotWrite(const std::string& file) {
  return {Code::kInternal,
          std::format("cannot write {}: {}", file, std::generic_category().message(errno))};
}

// Gives the number of bytes.
Result<size_t> Download(HubClient& hub, int sink, const std::string& file) {
  KubeClient& client = hub.client();
  std::optional<Status> outcome;
  size_t size = 0;
  const auto end = [&](const Status& status) {
    if (!outcome) outcome = status;
    client.loop().Stop();
  };
  const auto on_data = [&](std::string_view bytes) {
    size += bytes.size();
    while (!bytes.empty()) {
      const ssize_t count = ::write(sink, bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) return end(CannotWrite(file));
      if (count > 0) bytes.remove_prefix(count);
    }
  };
  const KubeClient::CallId call = client.Stream(
      {.method = "POST", .target = "/v1/backup", .deadline = 1h}, on_data,
      [&](const Result<ApiResponse>& answer) {
        if (answer) return end(answer->succeeded() ? Status() : answer->AsError());
        end(size > 0 ? Unavailable("the backup was cut short") : hub.Explain(answer.error()));
      });
  client.loop().Run();
  client.Cancel(call);
  BERTH_TRY(outcome.value());
  return size;
}

Result<size_t> DownloadVia(HubClient& hub, const std::string& draft, const std::string& file) {
  const Descriptor sink(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!sink.valid()) return CannotWrite(file);
  BERTH_ASSIGN(const size_t size, Download(hub, sink.get(), file));
  if (::fsync(sink.get()) != 0 || ::rename(draft.c_str(), file.c_str()) != 0)
    return CannotWrite(file);
  return size;
}

}  // namespace

// An earlier backup of that name is replaced only by a whole one.
Status Backup(HubClient& hub, const Options& options) {
  const std::string& file = options.words.at(0);
  if (file == "-") {
    if (::isatty(STDOUT_FILENO) == 1) return Invalid("a backup is not text; redirect it to a file");
    BERTH_TRY(Download(hub, STDOUT_FILENO, "standard output"));
    return {};
  }
  if (Exists(file) && !std::filesystem::is_regular_file(file))
    return Invalid(file + " is not a regular file; name one, or give - for standard output");
  const std::string draft = std::format("{}.{}.partial", file, ::getpid());
  const Result<size_t> size = DownloadVia(hub, draft, file);
  ::unlink(draft.c_str());
  BERTH_TRY(size);
  Print(std::format("{} has the backup, of {} KiB. It holds the hub's CA key, so keep it secret.",
                    file, *size >> 10));
  return {};
}

}  // namespace berth::cli
