#pragma once

#include <functional>
#include <memory>

#include "common/kube/blocking_calls.h"

namespace berth::agent {

// Where an agent keeps the files of its identity.
class Vault {
 public:
  using Done = std::function<void(const Status&)>;

  // It holds the folder alone for as long as it lives.
  static Result<std::unique_ptr<Vault>> InFolder(const Path& folder);
  // For a pod with no disk. The Secret must exist.
  static Result<std::unique_ptr<Vault>> InSecret(KubeClient& cluster, BlockingCalls& calls,
                                                 const std::string& ns, const std::string& name);
  virtual ~Vault() = default;

  // kNotFound if there is none.
  virtual Result<std::string> Read(const std::string& file) const = 0;
  // Writes land in the order given. It may call back at once.
  virtual void Write(const std::string& file, const std::string& text, Done done) = 0;
  // For messages.
  virtual std::string Place() const = 0;
};

}  // namespace berth::agent
