#include "common/system/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <format>
#include <system_error>

#include "common/base/text.h"

namespace berth {
namespace {

Error Failed(std::string_view action, const Path& path) {
  const int cause = errno;
  return {cause == ENOENT ? Code::kNotFound : Code::kInternal,
          std::format("cannot {} {}: {}", action, path.string(),
                      std::generic_category().message(cause))};
}

Result<std::string> ReadAll(int fd, const Path& name) {
  std::string content;
  std::array<char, 16384> block{};
  while (content.size() <= kFileBytesMax) {
    const ssize_t count = ::read(fd, block.data(), block.size());
    if (count == 0) return content;
    if (count > 0) content.append(block.data(), count);
    if (count < 0 && errno != EINTR) return Failed("read", name);
  }
  return Error{Code::kTooLarge,
               std::format("{} is larger than {} MiB", name.string(), kFileBytesMax >> 20)};
}

}  // namespace

Result<std::string> ReadFile(const Path& file) {
  const Descriptor fd(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd.valid()) return Failed("read", file);
  return ReadAll(fd.get(), file);
}

Result<std::string> ReadStandardInput() { return ReadAll(STDIN_FILENO, "standard input"); }

Status WritePrivateFile(const Path& file, std::string_view content) {
  const Path draft = file.string() + ".new";
  const Descriptor fd(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!fd.valid()) return Failed("write", draft);
  while (!content.empty()) {
    const ssize_t count = ::write(fd.get(), content.data(), content.size());
    if (count < 0 && errno != EINTR) return Failed("write", draft);
    if (count > 0) content.remove_prefix(count);
  }
  if (::fsync(fd.get()) != 0) return Failed("write", draft);
  if (::rename(draft.c_str(), file.c_str()) != 0) return Failed("replace", file);
  const Path folder = file.has_parent_path() ? file.parent_path() : ".";
  const Descriptor parent(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!parent.valid() || ::fsync(parent.get()) != 0) return Failed("sync", folder);
  return {};
}

Result<Descriptor> LockFolder(const Path& folder, std::string_view holder) {
  std::error_code error;
  if (std::filesystem::create_directories(folder, error)) {
    std::filesystem::permissions(folder, std::filesystem::perms::owner_all, error);
  }
  if (error) return Invalid(std::format("cannot create {}: {}", folder.string(), error.message()));
  const Path file = folder / "lock";
  Descriptor fd(::open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!fd.valid()) return Failed("open", file);
  if (::flock(fd.get(), LOCK_EX | LOCK_NB) == 0) return fd;
  if (errno != EWOULDBLOCK) return Failed("lock", file);
  return Error{Code::kConflict,
               std::format("another {} is using {}; stop it, or choose another --data-dir", holder,
                           folder.string())};
}

bool Exists(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

std::optional<std::string> Environment(const char* name) {
  const char* const value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

Path DefaultDataFolder(std::string_view program) {
  const Path home = Environment("HOME").value_or(".");
  return Path(Environment("XDG_DATA_HOME").value_or(home / ".local/share")) / "berth" / program;
}

}  // namespace berth
