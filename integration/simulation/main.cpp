// Runs each seed in a process of its own, so that a crash is that seed's failure and no other's.

#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>

#include <print>

#include "common/base/text.h"
#include "common/jobs/job_kind.h"
#include "common/json/json.h"
#include "common/net/tls.h"
#include "integration/simulation/run.h"
#include "integration/simulation/world.h"

namespace berth::sim {
namespace {

struct Options {
  uint64_t first = 1;
  uint64_t count = 200;
  size_t processes = 1;
  bool traces = false;
  bool stops_at_failure = false;
};

Path FolderOf(const Path& root, uint64_t seed) { return root / std::to_string(seed); }

[[noreturn]] void RunChild(uint64_t seed, const Path& folder, bool traces) {
  std::filesystem::create_directories(folder);
  const Verdict verdict = RunSeed(seed, folder, traces);
  Json shown = Json::Object({{"failure", verdict.failure}, {"digest", verdict.digest}});
  for (const auto& [what, count] : verdict.counts) shown.At("counts").At(what) = count;
  const bool is_written = WritePrivateFile(folder / "verdict", shown.Dump()).has_value();
  std::exit(is_written ? 0 : 1);
}

int RunAll(const Options& options, const std::string& program) {
  const LedgerFolder folder;
  const Path& root = folder.path();
  // Once, and not in each child.
  JobKinds();
  std::ignore = NewTlsClient({.skip_verification = true});
  std::map<pid_t, uint64_t> children;
  std::map<std::string, int64_t> totals;
  uint64_t digest = 0;
  int64_t passed = 0;
  int64_t failed = 0;
  uint64_t next = options.first;
  const auto has_more = [&] {
    return next < options.first + options.count && (failed == 0 || !options.stops_at_failure);
  };
  while (has_more() || !children.empty()) {
    if (has_more() && children.size() < options.processes) {
      std::ignore = std::fflush(stdout);
      const pid_t child = ::fork();
      if (child == 0) RunChild(next, FolderOf(root, next), options.traces);
      children[child] = next++;
      continue;
    }
    int status = 0;
    const uint64_t seed = children.extract(::wait(&status)).mapped();
    Json verdict = Json::Object({{"failure", "it crashed"}});
    if (status == 0) verdict = *Json::Parse(*ReadFile(FolderOf(root, seed) / "verdict"));
    std::filesystem::remove_all(FolderOf(root, seed));
    for (const auto& [what, count] : verdict["counts"].members()) totals[what] += count.integer();
    digest ^= static_cast<uint64_t>(verdict["digest"].integer());
    const std::string& failure = verdict["failure"].string();
    ++(failure.empty() ? passed : failed);
    if (!failure.empty())
      std::println("FAILED: {}. Replay it with: {} --seed {}", failure, program, seed);
  }
  for (const auto& [what, count] : totals) std::println("{:>12} {}", count, what);
  std::println("{} passed and {} failed. The digest of all that happened is {:016x}.", passed,
               failed, digest);
  return failed == 0 ? 0 : 1;
}

}  // namespace
}  // namespace berth::sim

int main(int argc, char** argv) {
  berth::sim::Options options;
  CLI::App app("Runs Berth's hub and agents against simulated clusters, users and faults.");
  app.add_option("--from", options.first, "The first seed");
  app.add_option("--seeds", options.count, "How many to run");
  app.add_option("--processes", options.processes, "How many at once")->check(CLI::PositiveNumber);
  app.add_flag("--stop", options.stops_at_failure, "Stop at the first failure");
  app.add_option_function<uint64_t>(
      "--seed",
      [&options](uint64_t seed) { options = {.first = seed, .count = 1, .traces = true}; },
      "Run just this one, and print all that happens");
  CLI11_PARSE(app, argc, argv);
  return berth::sim::RunAll(options, argv[0]);
}
