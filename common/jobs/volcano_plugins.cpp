#include "common/jobs/volcano_plugins.h"

#include <format>
#include <map>
#include <variant>

#include "common/base/text.h"

namespace berth {
namespace {

using Svc = VolcanoPlugins::Svc;
using Ssh = VolcanoPlugins::Ssh;

// A number is a port.
using Flags = std::map<std::string, std::variant<bool*, int32_t*, std::string*>>;

// In Go's manner: -name=value, --name value, or a bare name for true.
void ReadFlags(const Field& list, const Flags& flags) {
  const std::vector<Field> words = list.Items();
  for (size_t i = 0; i < words.size(); ++i) {
    const Field& word = words[i];
    const std::string text = word.String();
    const size_t equals = text.find('=');
    std::string name = text.substr(0, equals);
    name.erase(0, name.starts_with("--") ? 2 : 1);
    const auto flag = flags.find(name);
    if (!text.starts_with('-') || flag == flags.end()) {
      std::vector<std::string> known;
      for (const auto& entry : flags) known.push_back("--" + entry.first);
      // Without its value, which may be a key.
      return word.Fail(std::format("Berth does not honour {}; this plugin takes {}",
                                   Quote(text.substr(0, equals)),
                                   known.empty() ? "no arguments" : Join(known, ", ")));
    }
    std::string value = equals == std::string::npos ? "" : text.substr(equals + 1);
    if (bool* const* const on = std::get_if<bool*>(&flag->second)) {
      const std::optional<bool> said = equals == std::string::npos ? true : ParseBool(value);
      if (!said) return word.Fail("must be true or false");
      **on = *said;
      continue;
    }
    if (equals == std::string::npos && i + 1 < words.size()) value = words[++i].String();
    if (value.empty()) return word.Fail("needs a value");
    if (int32_t* const* const port = std::get_if<int32_t*>(&flag->second)) {
      const int64_t number = ParseInt(value).value_or(0);
      if (number < 1 || number > 65535) return word.Fail("must be a port, from 1 to 65535");
      **port = static_cast<int32_t>(number);
    } else {
      *std::get<std::string*>(flag->second) = value;
    }
  }
}

VolcanoPlugins::Framework ReadFramework(const Field& list, int32_t port) {
  VolcanoPlugins::Framework read{port};
  ReadFlags(list, {{"master", &read.master}, {"worker", &read.worker}, {"port", &read.port}});
  return read;
}

}  // namespace

VolcanoPlugins ReadVolcanoPlugins(const Field& plugins) {
  VolcanoPlugins read;
  for (const auto& [name, list] : plugins.Members()) {
    if (name == "env") {
      read.env = true;
      ReadFlags(list, {});
    } else if (name == "svc") {
      Svc& svc = read.svc.emplace(Svc());
      ReadFlags(list, {{"publish-not-ready-addresses", &svc.publishes_not_ready},
                       {"disable-network-policy", &svc.omits_network_policy},
                       {"inject-hosts-env", &svc.injects_hosts}});
    } else if (name == "ssh") {
      Ssh& ssh = read.ssh.emplace(Ssh());
      ReadFlags(list, {{"ssh-key-file-path", &ssh.folder}, {"ssh-port", &ssh.port}});
    } else if (name == "tensorflow") {
      Flags flags{{"port", &read.tensorflow.emplace(VolcanoPlugins::TensorFlow()).port}};
      for (auto& [role, task] : read.tensorflow->tasks) flags[role] = &task;
      ReadFlags(list, flags);
    } else if (name == "pytorch") {
      read.pytorch = ReadFramework(list, 23456);
    } else if (name == "mpi") {
      read.mpi = ReadFramework(list, 22);
    } else {
      list.Fail("is not a plugin that Berth has: env, svc, ssh, tensorflow, pytorch or mpi");
    }
  }
  if (!read.svc && read.has_framework()) read.svc.emplace(Svc());
  if (!read.ssh && read.mpi) read.ssh.emplace(Ssh());
  return read;
}

}  // namespace berth
