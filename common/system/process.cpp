#include "common/system/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <format>
#include <system_error>

#include "common/base/text.h"
#include "common/system/clock.h"
#include "common/system/descriptor.h"

namespace berth {
namespace {

constexpr size_t kOutputBytesMax = size_t{1} << 20;

// One of the child's output streams.
struct Capture {
  Descriptor reader;
  Descriptor writer;
  std::string text;

  bool Open() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) return false;
    reader = Descriptor(ends[0]);
    writer = Descriptor(ends[1]);
    return ::fcntl(reader.get(), F_SETFL, O_NONBLOCK) == 0;
  }

  void ReadAvailable() {
    std::array<char, 4096> block{};
    while (reader.valid() && text.size() <= kOutputBytesMax) {
      const ssize_t count = ::read(reader.get(), block.data(), block.size());
      if (count < 0) return;
      if (count == 0) reader = Descriptor();
      text.append(block.data(), count);
    }
  }
};

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

Result<pid_t> Spawn(const Program& program, const Capture& out, const Capture& err) {
  std::vector<std::string> words = program.arguments;
  words.insert(words.begin(), program.command);
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string variable = *entry;
    if (!program.environment.contains(variable.substr(0, variable.find('=')))) {
      variables.push_back(variable);
    }
  }
  for (const auto& [name, value] : program.environment) {
    variables.push_back(std::format("{}={}", name, value));
  }

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, out.writer.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err.writer.get(), STDERR_FILENO);
  // Asio opens its sockets without close-on-exec.
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  // In a group of its own, so that killing it also ends what it has started.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int error = posix_spawnp(&child, program.command.c_str(), &actions, &attributes,
                                 Pointers(words).data(), Pointers(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return child;
  return Error{error == ENOENT ? Code::kNotFound : Code::kInternal,
               std::format("cannot run {}: {}", Quote(program.command),
                           std::generic_category().message(error))};
}

}  // namespace

Result<std::string> RunProgram(const Program& program, Duration deadline,
                               const std::stop_token& stop) {
  Capture out;
  Capture err;
  if (!out.Open() || !err.Open()) return Unavailable("cannot open a pipe");
  BERTH_ASSIGN(const pid_t child, Spawn(program, out, err));
  out.writer = Descriptor();
  err.writer = Descriptor();

  const std::string name = Quote(program.command);
  const Instant give_up_at = Now() + deadline;
  int status = 0;
  for (bool ended = false; !ended;) {
    std::array<pollfd, 2> pipes = {{{out.reader.get(), POLLIN, 0}, {err.reader.get(), POLLIN, 0}}};
    ::poll(pipes.data(), pipes.size(), 10);
    ended = ::waitpid(child, &status, WNOHANG) != 0;
    out.ReadAvailable();
    const size_t shown = err.text.size();
    err.ReadAvailable();
    std::fwrite(err.text.data() + shown, 1, err.text.size() - shown, stderr);
    const bool flooded = out.text.size() > kOutputBytesMax || err.text.size() > kOutputBytesMax;
    if (!ended && (flooded || stop.stop_requested() || Now() >= give_up_at)) {
      ::kill(-child, SIGKILL);
      ::waitpid(child, &status, 0);
      return Unavailable(flooded
                             ? name + " printed more than 1 MiB"
                             : std::format("{} did not end in {}", name, FormatDuration(deadline)));
    }
  }
  if (WIFEXITED(status) && WEXITSTATUS(status) == 0) return std::move(out.text);
  const std::string how = WIFEXITED(status) ? std::format("exit status {}", WEXITSTATUS(status))
                                            : std::format("signal {}", WTERMSIG(status));
  return Unavailable(std::format("{} ended with {}: {}", name, how, Truncate(Trim(err.text), 500)));
}

}  // namespace berth
