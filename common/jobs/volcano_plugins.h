#pragma once

#include <optional>
#include <string>

#include "common/json/field.h"

namespace berth {

// The plugins that a Volcano job names or implies, with Volcano's defaults for their arguments.
struct VolcanoPlugins {
  struct Svc {
    bool publishes_not_ready = false;
    bool omits_network_policy = false;
    bool injects_hosts = true;
  };
  struct Ssh {
    std::string folder = "/root/.ssh";
    int32_t port = 22;
  };
  struct TensorFlow {
    Labels tasks = {
        {"ps", "ps"}, {"worker", "worker"}, {"chief", "chief"}, {"evaluator", "evaluator"}};
    int32_t port = 2222;
  };
  struct Framework {
    int32_t port = 0;
    std::string master = "master";
    std::string worker = "worker";
  };

  bool env = false;
  std::optional<Svc> svc;
  std::optional<Ssh> ssh;
  std::optional<TensorFlow> tensorflow;  // Its tasks are by role.
  std::optional<Framework> pytorch;
  std::optional<Framework> mpi;

  bool has_framework() const { return tensorflow || pytorch || mpi; }
};

// Refuses any other plugin or argument by name.
VolcanoPlugins ReadVolcanoPlugins(const Field& plugins);

}  // namespace berth
