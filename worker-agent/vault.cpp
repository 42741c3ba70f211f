#include "worker-agent/vault.h"

#include <deque>
#include <format>

#include "common/base/text.h"
#include "common/crypto/bytes.h"

namespace berth::agent {
namespace {

class FolderVault : public Vault {
 public:
  FolderVault(Path folder, Descriptor lock) : folder_(std::move(folder)), lock_(std::move(lock)) {}

  Result<std::string> Read(const std::string& file) const override {
    return ReadFile(folder_ / file);
  }
  void Write(const std::string& file, const std::string& text, Done done) override {
    done(WritePrivateFile(folder_ / file, text));
  }
  std::string Place() const override { return folder_; }

 private:
  Path folder_;
  Descriptor lock_;
};

class SecretVault : public Vault {
 public:
  SecretVault(KubeClient& cluster, std::string path, std::string place, Json data)
      : cluster_(cluster),
        path_(std::move(path)),
        place_(std::move(place)),
        data_(std::move(data)) {}

  Result<std::string> Read(const std::string& file) const override {
    if (data_[file].is_null()) return Error{Code::kNotFound, place_ + " has no " + file};
    return DecodeBase64(data_[file].string()).value_or("");
  }

  void Write(const std::string& file, const std::string& text, Done done) override {
    data_.At(file) = Base64(text);
    waiting_.push_back(std::move(done));
    if (waiting_.size() == 1) WriteAll();
  }

  std::string Place() const override { return place_; }

 private:
  void WriteAll() {
    cluster_.Call(MergePatch(path_, Json::Object({{"data", data_}})),
                  lifetime_.Guard([this](Result<ApiResponse> answer) {
                    const Done done = std::move(waiting_.front());
                    waiting_.pop_front();
                    if (!waiting_.empty()) WriteAll();
                    const Result<Json> written = SuccessOf(std::move(answer));
                    done(written ? Status() : written.error().In("cannot write " + place_));
                  }));
  }

  KubeClient& cluster_;
  std::string path_;
  std::string place_;
  Json data_;
  std::deque<Done> waiting_;
  Lifetime lifetime_;
};

}  // namespace

Result<std::unique_ptr<Vault>> Vault::InFolder(const Path& folder) {
  BERTH_ASSIGN(Descriptor lock, LockFolder(folder, "berth-agent"));
  return std::unique_ptr<Vault>(std::make_unique<FolderVault>(folder, std::move(lock)));
}

Result<std::unique_ptr<Vault>> Vault::InSecret(KubeClient& cluster, BlockingCalls& calls,
                                               const std::string& ns, const std::string& name) {
  const std::string path = std::format("/api/v1/namespaces/{}/secrets/{}", ns, name);
  const std::string place = std::format("the Secret {}/{}", ns, name);
  const Result<Json> secret = SuccessOf(calls.Call({.target = path}));
  if (!secret) return secret.error().In("cannot read " + place);
  return std::unique_ptr<Vault>(
      std::make_unique<SecretVault>(cluster, path, place, (*secret)["data"]));
}

}  // namespace berth::agent
