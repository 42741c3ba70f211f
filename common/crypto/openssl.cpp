#include "common/crypto/openssl.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "common/crypto/bytes.h"

namespace berth::openssl {
namespace {

// Without this, OpenSSL would ask on the terminal for the password of an encrypted key.
int NoPassword(char* /*into*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

}  // namespace

Bio Reading(std::string_view text) {
  return Bio(BIO_new_mem_buf(text.empty() ? "" : text.data(), static_cast<int>(text.size())));
}

Result<std::vector<Certificate>> ReadCertificates(std::string_view pem) {
  const Bio source = Reading(pem);
  std::vector<Certificate> certificates;
  while (X509* const next = PEM_read_bio_X509(source.get(), nullptr, NoPassword, nullptr)) {
    certificates.emplace_back(next);
  }
  ERR_clear_error();
  if (certificates.empty()) return Invalid("it holds no PEM certificate");
  return certificates;
}

Result<Key> ReadPrivateKey(std::string_view pem) {
  Key key(PEM_read_bio_PrivateKey(Reading(pem).get(), nullptr, NoPassword, nullptr));
  ERR_clear_error();
  if (!key) return Invalid("it holds no unencrypted PEM private key");
  return key;
}

std::string Pem(X509* certificate) {
  return Written([&](BIO* sink) { return PEM_write_bio_X509(sink, certificate); });
}

std::string Fingerprint(X509* certificate) {
  return Hex(Sha256(Written([&](BIO* sink) { return i2d_X509_bio(sink, certificate); })));
}

}  // namespace berth::openssl
