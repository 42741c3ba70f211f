#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace berth::cli {

struct LogFlags {
  std::string pod;
  std::string container;
  bool all_pods = false;
  bool all_containers = false;
  bool follow = false;
  bool previous = false;
  bool timestamps = false;
  std::optional<bool> prefix;
  int64_t tail = -1;
  std::string since;
};

struct RunFlags {
  std::string image;
  std::vector<std::string> command;
  std::string queue;
  std::string priority;
  std::string cpu = "1";
  std::string memory;
  int32_t gpus = 0;
  std::vector<std::string> requests;
  std::vector<std::string> env;
  std::vector<std::string> labels;
  int32_t pods = 1;
  int32_t retries = 0;
  bool waits = false;
};

struct PeriodFlags {
  std::string since;
  std::string from;
  std::string to;
  std::string by = "queue";
};

// The command line. Each command reads the flags that it has.
struct Options {
  std::string config;
  std::string token;
  std::string kubeconfig;
  std::string ns;          // Empty if -n was not given.
  bool is_plugin = false;  // Of kubectl's, whose context then gives the defaults.
  std::string default_ns = "default";

  std::vector<std::string> words;  // Kinds and names.
  std::vector<std::string> files;
  bool recursive = false;
  std::string selector;
  bool all = false;
  bool all_namespaces = false;

  std::string output;
  bool no_headers = false;
  bool watch = false;
  std::string dry_run = "none";
  bool ignore_not_found = false;
  bool wait = true;
  bool force = false;
  std::string condition;
  std::string timeout;
  std::string ttl;
  bool rejoin = false;
  std::optional<int32_t> priority;
  std::optional<bool> autoscaled;
  std::vector<std::string> ceiling;
  std::string role;
  std::string certificate_file;
  std::string key_file;
  std::vector<std::string> namespaces;

  LogFlags logs;
  RunFlags run;
  PeriodFlags period;
  bool print_only = false;

  std::string ns_or_default() const { return ns.empty() ? default_ns : ns; }
};

}  // namespace berth::cli
