#include "common/kube/kubeconfig.h"

#include <format>
#include <map>

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/json/field.h"
#include "common/json/yaml.h"
#include "common/net/proxy.h"

namespace berth {
namespace {

struct File {
  Path path;
  Json document;
  Status status;

  Field root() { return {document, status}; }
  Path Resolve(const std::string& named) const {
    return named.empty() ? Path() : std::filesystem::absolute(path).parent_path() / named;
  }
};

// A cluster, user or context, and the file that it came from.
struct Entry {
  const File* file;
  Field field;
};

Status FirstFault(const std::vector<File>& files) {
  for (const File& file : files) {
    if (!file.status) return Locate(file.document, file.status.error()).In(file.path.string());
  }
  return {};
}

Result<Entry> FindEntry(std::vector<File>& files, const std::string& section,
                        const std::string& name) {
  std::vector<std::string> names;
  std::vector<std::string> paths;
  for (File& file : files) {
    paths.push_back(file.path.string());
    for (const Field& item : file.root()[section + "s"].Items()) {
      const Json& given = item["name"].json();
      names.push_back(given.is_int() ? given.Dump() : item["name"].String());
      if (names.back() == name) return Entry{&file, item[section]};
    }
  }
  BERTH_TRY(FirstFault(files));
  const std::string problem = name.empty() ? std::format("no {} is chosen", section)
                                           : std::format("there is no {} {}", section, Quote(name));
  return Invalid(std::format("{}: {}; it has {}", Join(paths, ", "), problem,
                             names.empty() ? "none" : Printable(Join(names, ", "))));
}

// PEM that is given inline under KEY-data, or else in the file named by KEY.
std::string ReadPem(const Entry& entry, const std::string& key, Path* from_file = nullptr) {
  const Field inline_data = entry.field[key + "-data"];
  if (const std::string text = inline_data.String(); !text.empty()) {
    const std::optional<std::string> decoded = DecodeBase64(text);
    if (!decoded) inline_data.Fail("is not base64");
    return decoded.value_or("");
  }
  const Path path = entry.file->Resolve(entry.field[key].String());
  if (path.empty()) return {};
  if (from_file != nullptr) *from_file = path;
  Result<std::string> content = ReadFile(path);
  if (content && !content->empty()) return *std::move(content);
  entry.field[key].Fail(content ? path.string() + " is empty" : content.error().message);
  return {};
}

std::optional<Url> ReadUrl(const Field& field, std::string_view default_scheme) {
  if (field.String().empty()) return std::nullopt;
  const Result<Url> url = Url::Parse(field.String(), default_scheme);
  if (url) return *url;
  field.Fail(url.error().message);
  return std::nullopt;
}

void ReadCluster(const Entry& entry, ClusterAccess& access) {
  const Field& cluster = entry.field;
  access.server = ReadUrl(cluster["server"].Required(), "https").value_or(Url());
  if (access.server.scheme == "socks5") cluster["server"].Fail("must start with https or http");
  access.proxy = ReadUrl(cluster["proxy-url"], "http");
  access.tls_server_name = cluster["tls-server-name"].String();
  access.tls.authorities = ReadPem(entry, "certificate-authority");
  access.tls.skip_verification = cluster["insecure-skip-tls-verify"].Bool();
  if (access.tls.skip_verification && !access.tls.authorities.empty()) {
    cluster["insecure-skip-tls-verify"].Fail("cannot be set together with a certificate authority");
  }
}

// What a plugin is told about the cluster, when it asks.
Json DescribeCluster(const Json& cluster, const ClusterAccess& access) {
  Json info = Json::Object();
  for (const char* key : {"server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url"}) {
    if (!cluster[key].is_null()) info.At(key) = cluster[key];
  }
  if (!access.tls.authorities.empty()) {
    info.At("certificate-authority-data") = Base64(access.tls.authorities);
  }
  for (const Json& extension : cluster["extensions"].items()) {
    if (extension["name"].string() == "client.authentication.k8s.io/exec") {
      info.At("config") = extension["extension"];
    }
  }
  return info;
}

ExecPlugin ReadExec(const Entry& user, Json cluster_info) {
  const Field exec = user.field["exec"];
  ExecPlugin plugin{
      .program = {exec["command"].Required().String(), exec["args"].Strings()},
      .api_version = exec["apiVersion"].Required().OneOf(
          {"client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"}),
      .install_hint = exec["installHint"].String()};
  std::string& command = plugin.program.command;
  if (command.contains("/")) command = user.file->Resolve(command).string();
  for (const Field& variable : exec["env"].Items()) {
    plugin.program.environment[variable["name"].Required().String()] = variable["value"].String();
  }
  if (exec["interactiveMode"].OneOf({"Never", "IfAvailable", "Always"}) == "Always") {
    exec["interactiveMode"].Fail("is Always, but there is no terminal for the plugin to ask on");
  }
  Json spec = Json::Object({{"interactive", false}});
  if (exec["provideClusterInfo"].Bool()) spec.At("cluster") = std::move(cluster_info);
  plugin.program.environment["KUBERNETES_EXEC_INFO"] =
      Json::Object({{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", spec}})
          .Dump();
  return plugin;
}

void ReadImpersonation(const Field& user, ClusterAccess& access) {
  const auto add = [&](const std::string& header, const std::string& value) {
    if (!value.empty()) access.impersonation_headers.emplace_back("Impersonate-" + header, value);
  };
  add("User", user["as"].String());
  add("Uid", user["as-uid"].String());
  for (const std::string& group : user["as-groups"].Strings()) add("Group", group);
  for (const auto& [key, values] : user["as-user-extra"].Members()) {
    for (const std::string& value : values.Strings()) add("Extra-" + UrlEscape(key), value);
  }
}

void ReadUser(const Entry& entry, const Json& cluster, ClusterAccess& access) {
  const Field& user = entry.field;
  access.tls.certificate = ReadPem(entry, "client-certificate", &access.certificate_file);
  access.tls.private_key = ReadPem(entry, "client-key", &access.key_file);
  if (access.tls.certificate.empty() != access.tls.private_key.empty()) {
    user.Fail("a client certificate and its key must be given together");
  }
  if (const std::string token = user["token"].String(); !token.empty()) {
    access.authorization = std::format("Bearer {}", Trim(token));
  } else if (const std::string name = user["username"].String(); !name.empty()) {
    access.authorization = "Basic " + Base64(name + ":" + user["password"].String());
  }
  access.token_file = entry.file->Resolve(user["tokenFile"].String());
  if (!access.token_file.empty() && access.authorization.empty()) {
    const Result<std::string> token = ReadFile(access.token_file);
    if (!token) user["tokenFile"].Fail(token.error().message);
  }
  if (user["auth-provider"].present()) {
    user["auth-provider"].Fail("is not supported; use the provider's exec plugin instead");
  }
  // As in client-go, a token or certificate given outright is used instead of a plugin.
  if (user["exec"].present() && access.authorization.empty() && access.token_file.empty() &&
      access.tls.certificate.empty()) {
    access.exec = ReadExec(entry, DescribeCluster(cluster, access));
  }
  ReadImpersonation(user, access);
}

Result<ClusterAccess> WithProxy(ClusterAccess access) {
  if (access.proxy) return access;
  BERTH_ASSIGN(access.proxy, ProxyFromEnvironment(access.server));
  return access;
}

Status CheckTrust(const Entry& entry, const KubeconfigTrust& trust) {
  const auto forbid = [&](const char* key, const char* deed) -> Status {
    if (!entry.field[key].present() || entry.field[key].json() == Json("")) return {};
    return Error{Code::kForbidden,
                 std::format("{}: {} would {}", entry.file->path.string(), key, deed)};
  };
  if (!trust.run_programs) BERTH_TRY(forbid("exec", "run a program"));
  if (trust.read_files) return {};
  for (const char* key :
       {"certificate-authority", "client-certificate", "client-key", "tokenFile"}) {
    BERTH_TRY(forbid(key, "read a file"));
  }
  return {};
}

Result<File> ParseFile(const Path& path, std::string_view text) {
  Result<Json> document = ParseDocument(text);
  if (!document) return document.error().In(path.string());
  return File{path, *std::move(document)};
}

Result<ClusterAccess> ReadContext(std::vector<File> loaded, std::string chosen,
                                  const KubeconfigTrust& trust) {
  for (File& file : loaded) {
    if (chosen.empty()) chosen = file.root()["current-context"].String();
  }
  BERTH_ASSIGN(const Entry pairing, FindEntry(loaded, "context", chosen));
  BERTH_ASSIGN(const Entry cluster,
               FindEntry(loaded, "cluster", pairing.field["cluster"].String()));
  BERTH_TRY(CheckTrust(cluster, trust));
  ClusterAccess access;
  ReadCluster(cluster, access);
  access.ns = pairing.field["namespace"].String();
  // Credentials never travel without TLS.
  if (const std::string name = pairing.field["user"].String();
      !name.empty() && access.server.scheme == "https") {
    BERTH_ASSIGN(const Entry user, FindEntry(loaded, "user", name));
    BERTH_TRY(CheckTrust(user, trust));
    ReadUser(user, cluster.field.json(), access);
  }
  BERTH_TRY(FirstFault(loaded));
  const Result<TlsContextPtr> usable = NewTlsClient(access.tls);
  if (!usable) return usable.error().In(cluster.file->path.string());
  return WithProxy(std::move(access));
}

}  // namespace

Result<ClusterAccess> LoadKubeconfig(const std::vector<Path>& files, const std::string& context) {
  std::vector<File> loaded;
  for (const Path& path : files) {
    BERTH_ASSIGN(const std::string text, ReadFile(path));
    BERTH_ASSIGN(loaded.emplace_back(), ParseFile(path, text));
  }
  return ReadContext(std::move(loaded), context, {});
}

Result<ClusterAccess> ParseKubeconfig(std::string_view text, const Path& origin,
                                      const KubeconfigTrust& trust) {
  BERTH_ASSIGN(File file, ParseFile(origin, text));
  return ReadContext({std::move(file)}, "", trust);
}

std::string KubeconfigText(const Url& server, const std::string& authority, const Json& user) {
  const auto named = [](const char* section, const Json& fields) {
    return Json::Array({Json::Object({{"name", "berth"}, {section, fields}})});
  };
  const Json cluster =
      Json::Object({{"server", server.Text()}, {"certificate-authority-data", Base64(authority)}});
  const Json context = Json::Object({{"cluster", "berth"}, {"user", "berth"}});
  return DumpYaml(Json::Object({{"apiVersion", "v1"},
                                {"kind", "Config"},
                                {"current-context", "berth"},
                                {"clusters", named("cluster", cluster)},
                                {"users", named("user", user)},
                                {"contexts", named("context", context)}}));
}

std::vector<Path> DefaultKubeconfigFiles() {
  const std::string fallback = Environment("HOME").value_or("") + "/.kube/config";
  std::vector<Path> files;
  for (const std::string& file : Split(Environment("KUBECONFIG").value_or(fallback), ':')) {
    if (Exists(file)) files.emplace_back(file);
  }
  return files;
}

Result<ClusterAccess> LoadInCluster(const Path& service_account) {
  const auto host = Environment("KUBERNETES_SERVICE_HOST");
  const auto port = Environment("KUBERNETES_SERVICE_PORT");
  if (!host || !port) {
    return Invalid("not in a pod: KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set");
  }
  ClusterAccess access{.token_file = service_account / "token"};
  BERTH_ASSIGN(access.server,
               Url::Parse((host->contains(":") ? "[" + *host + "]" : *host) + ":" + *port));
  BERTH_ASSIGN(access.tls.authorities, ReadFile(service_account / "ca.crt"));
  BERTH_TRY(ReadFile(access.token_file));
  return WithProxy(std::move(access));
}

}  // namespace berth
