#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/json/json.h"
#include "common/net/dial.h"
#include "common/system/files.h"
#include "common/system/process.h"

namespace berth {

// A credential plugin, such as those of EKS, GKE and AKS.
struct ExecPlugin {
  Program program;  // Its environment already holds KUBERNETES_EXEC_INFO.
  std::string api_version;
  std::string install_hint;
};

// How to reach one API server, and who to be there.
struct ClusterAccess {
  Url server;
  std::optional<Url> proxy;
  std::string tls_server_name;
  TlsOptions tls;

  std::string authorization;  // A fixed Authorization header.
  // These files are read again as they rotate.
  Path token_file;
  Path certificate_file;
  Path key_file;
  std::optional<ExecPlugin> exec;
  std::vector<std::pair<std::string, std::string>> impersonation_headers;
  std::string ns;  // That of a kubeconfig's context, if it has one.

  // The same server, as nobody.
  ClusterAccess WithoutCredential() const {
    return {server,
            proxy,
            tls_server_name,
            {tls.authorities, tls.authority_fingerprint, tls.skip_verification}};
  }
};

// Merges `files` as kubectl does: the first to set a name or the current context wins, and a path
// is relative to the file that holds it. An empty `context` means the current one. Errors name the
// file, the line and the field.
Result<ClusterAccess> LoadKubeconfig(const std::vector<Path>& files, const std::string& context);

// What a kubeconfig may make this process do.
struct KubeconfigTrust {
  bool run_programs = true;
  bool read_files = true;
};

// The current context of a kubeconfig that is already in hand. `origin` names it in errors, and its
// relative paths start there. Asking for more than `trust` gives is kForbidden, and does nothing.
Result<ClusterAccess> ParseKubeconfig(std::string_view text, const Path& origin,
                                      const KubeconfigTrust& trust);

// A kubeconfig for one server and one user, whose entry in it is `user`.
std::string KubeconfigText(const Url& server, const std::string& authority, const Json& user);

// The files of $KUBECONFIG that exist, or else ~/.kube/config if it does.
std::vector<Path> DefaultKubeconfigFiles();

// The access of the pod that this process runs in.
Result<ClusterAccess> LoadInCluster(
    const Path& service_account = "/var/run/secrets/kubernetes.io/serviceaccount");

}  // namespace berth
