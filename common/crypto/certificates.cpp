#include "common/crypto/certificates.h"

#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <array>
#include <ctime>

#include "common/base/text.h"
#include "common/crypto/bytes.h"
#include "common/crypto/openssl.h"

namespace berth {
namespace {

using openssl::Certificate;
using openssl::Key;
using openssl::Written;
using Request = openssl::Owned<X509_REQ, X509_REQ_free>;

constexpr Duration kBackdating = 1h;
constexpr int kSecurityBitsMin = 112;

std::string PublicPem(const EVP_PKEY* key) {
  return Written([&](BIO* sink) { return PEM_write_bio_PUBKEY(sink, key); });
}

std::string PrivatePem(const EVP_PKEY* key) {
  return Written([&](BIO* sink) {
    return PEM_write_bio_PrivateKey(sink, key, nullptr, nullptr, 0, nullptr, nullptr);
  });
}

std::string NamePart(const X509_NAME* name, int part) {
  std::array<char, 256> text{};
  return X509_NAME_get_text_by_NID(name, part, text.data(), text.size()) > 0 ? text.data() : "";
}

Instant ToInstant(const ASN1_TIME* time) {
  std::tm parts{};
  ASN1_TIME_to_tm(time, &parts);
  return Instant(timegm(&parts) * 1s);
}

bool AddNamePart(X509* certificate, const char* part, const std::string& text) {
  return text.empty() || X509_NAME_add_entry_by_txt(
                             X509_get_subject_name(certificate), part, MBSTRING_UTF8,
                             reinterpret_cast<const unsigned char*>(text.c_str()), -1, -1, 0) == 1;
}

std::string AlternativeNames(const std::vector<std::string>& hosts) {
  std::vector<std::string> names;
  for (const std::string& host : hosts) {
    const openssl::Owned<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free> ip(a2i_IPADDRESS(host.c_str()));
    names.push_back((ip ? "IP:" : "DNS:") + host);
  }
  return Join(names, ",");
}

struct Draft {
  const Subject& subject;
  EVP_PKEY* public_key;
  Instant now;
  Duration lifetime;
  std::vector<std::pair<int, std::string>> extensions;
};

// With no `issuer` the certificate signs itself.
Result<std::string> Signed(Draft draft, X509* issuer, EVP_PKEY* signing_key) {
  const Certificate owned(X509_new());
  X509* const made = owned.get();
  if (issuer == nullptr) issuer = made;
  X509_set_version(made, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), RandomSeed() >> 1 | 1);
  ASN1_TIME_set(X509_getm_notBefore(made), (draft.now - kBackdating).time_since_epoch() / 1s);
  ASN1_TIME_set(X509_getm_notAfter(made), (draft.now + draft.lifetime).time_since_epoch() / 1s);
  bool ok = AddNamePart(made, "O", draft.subject.organization) &&
            AddNamePart(made, "CN", draft.subject.common_name) &&
            X509_set_issuer_name(made, X509_get_subject_name(issuer)) == 1 &&
            X509_set_pubkey(made, draft.public_key) == 1;

  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, made, nullptr, nullptr, 0);
  draft.extensions.emplace_back(NID_subject_key_identifier, "hash");
  for (const auto& [id, value] : draft.extensions) {
    const openssl::Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()));
    ok = ok && extension && X509_add_ext(made, extension.get(), -1) == 1;
  }
  ok = ok && X509_sign(made, signing_key, EVP_sha256()) > 0;
  ERR_clear_error();
  if (!ok) return Invalid("cannot make a certificate for " + Quote(draft.subject.common_name));
  return openssl::Pem(made);
}

}  // namespace

std::string NewPrivateKey() {
  const Key key(EVP_EC_gen("P-256"));
  BERTH_CHECK(key != nullptr);
  return PrivatePem(key.get());
}

Result<std::string> PrivateKeyIn(std::string_view pem) {
  BERTH_ASSIGN(const Key key, openssl::ReadPrivateKey(pem));
  return PrivatePem(key.get());
}

Result<std::string> PublicKeyOf(std::string_view private_key) {
  BERTH_ASSIGN(const Key key, openssl::ReadPrivateKey(private_key));
  return PublicPem(key.get());
}

Result<std::string> NewSigningRequest(std::string_view private_key) {
  BERTH_ASSIGN(const Key key, openssl::ReadPrivateKey(private_key));
  const Request request(X509_REQ_new());
  if (X509_REQ_set_pubkey(request.get(), key.get()) != 1 ||
      X509_REQ_sign(request.get(), key.get(), EVP_sha256()) <= 0) {
    ERR_clear_error();
    return Invalid("cannot sign a request with this key");
  }
  return Written([&](BIO* sink) { return PEM_write_bio_X509_REQ(sink, request.get()); });
}

Result<std::string> VerifySigningRequest(std::string_view request) {
  const Request parsed(PEM_read_bio_X509_REQ(openssl::Reading(request).get(), nullptr, nullptr,
                                             const_cast<char*>("")));
  EVP_PKEY* const key = parsed ? X509_REQ_get0_pubkey(parsed.get()) : nullptr;
  const bool signed_by_key = key != nullptr && X509_REQ_verify(parsed.get(), key) == 1;
  ERR_clear_error();
  if (!signed_by_key) return Invalid("not a validly signed PEM certificate request");
  if (EVP_PKEY_get_security_bits(key) < kSecurityBitsMin) return Invalid("the key is too weak");
  return PublicPem(key);
}

Result<CertificateFacts> InspectCertificate(std::string_view pem) {
  BERTH_ASSIGN(const auto chain, openssl::ReadCertificates(pem));
  X509* const first = chain[0].get();
  const EVP_PKEY* const key = X509_get0_pubkey(first);
  if (key == nullptr) return Invalid("the certificate's key is of an unknown type");
  return CertificateFacts{
      .common_name = NamePart(X509_get_subject_name(first), NID_commonName),
      .organization = NamePart(X509_get_subject_name(first), NID_organizationName),
      .public_key = PublicPem(key),
      .fingerprint = openssl::Fingerprint(first),
      .issued_at = ToInstant(X509_get0_notBefore(first)) + kBackdating,
      .expires_at = ToInstant(X509_get0_notAfter(first)),
      .pem = openssl::Pem(first),
      .is_authority = X509_check_ca(first) == 1};
}

Authority Authority::Create(const std::string& name, Instant now, Duration lifetime) {
  Authority authority{.private_key = NewPrivateKey()};
  const Key key = *openssl::ReadPrivateKey(authority.private_key);
  const Subject subject{.common_name = name};
  Draft draft{subject, key.get(), now, lifetime};
  draft.extensions = {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                      {NID_key_usage, "critical,keyCertSign,cRLSign"}};
  authority.certificate = *Signed(std::move(draft), nullptr, key.get());
  return authority;
}

Status Authority::Verify(std::string_view pem, const std::vector<std::string>& hosts) const {
  BERTH_ASSIGN(const auto own, openssl::ReadCertificates(certificate));
  BERTH_ASSIGN(const auto chain, openssl::ReadCertificates(pem));
  X509* const first = chain[0].get();
  const openssl::Owned<X509_STORE, X509_STORE_free> store(X509_STORE_new());
  X509_STORE_set_flags(store.get(), X509_V_FLAG_PARTIAL_CHAIN);
  X509_STORE_add_cert(store.get(), own[0].get());
  const openssl::Owned<X509_STORE_CTX, X509_STORE_CTX_free> check(X509_STORE_CTX_new());
  const bool trusted = X509_STORE_CTX_init(check.get(), store.get(), first, nullptr) == 1 &&
                       X509_verify_cert(check.get()) == 1;
  ERR_clear_error();
  if (!trusted)
    return Invalid(X509_verify_cert_error_string(X509_STORE_CTX_get_error(check.get())));
  for (const std::string& host : hosts) {
    if (X509_check_ip_asc(first, host.c_str(), 0) != 1 &&
        X509_check_host(first, host.data(), host.size(), 0, nullptr) != 1)
      return Invalid("it is not for " + host);
  }
  return {};
}

Result<std::string> Authority::Issue(const Subject& subject, std::string_view public_key,
                                     Instant now, Duration lifetime) const {
  BERTH_ASSIGN(const auto issuer, openssl::ReadCertificates(certificate));
  BERTH_ASSIGN(const Key signing_key, openssl::ReadPrivateKey(private_key));
  const Key key(PEM_read_bio_PUBKEY(openssl::Reading(public_key).get(), nullptr, nullptr, nullptr));
  if (!key) return Invalid("not a PEM public key");
  Draft draft{subject, key.get(), now, lifetime};
  draft.extensions = {{NID_basic_constraints, "critical,CA:FALSE"},
                      {NID_key_usage, "critical,digitalSignature"},
                      {NID_ext_key_usage, subject.hosts.empty() ? "clientAuth" : "serverAuth"},
                      {NID_authority_key_identifier, "keyid,issuer"}};
  if (!subject.hosts.empty()) {
    draft.extensions.emplace_back(NID_subject_alt_name, AlternativeNames(subject.hosts));
  }
  return Signed(std::move(draft), issuer[0].get(), signing_key.get());
}

}  // namespace berth
