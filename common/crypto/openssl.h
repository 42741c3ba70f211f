#pragma once

#include <openssl/evp.h>
#include <openssl/x509.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

// OpenSSL's own objects, for the few files that handle them: those here, and net/tls.cpp.
namespace berth::openssl {

template <auto Free>
struct Deleter {
  void operator()(auto* object) const { Free(object); }
};

template <typename T, auto Free>
using Owned = std::unique_ptr<T, Deleter<Free>>;

using Bio = Owned<BIO, BIO_free>;
using Certificate = Owned<X509, X509_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;

// A source that reads `text`, which must outlive it.
Bio Reading(std::string_view text);

// At least one certificate, in the order of the text.
Result<std::vector<Certificate>> ReadCertificates(std::string_view pem);
Result<Key> ReadPrivateKey(std::string_view pem);

std::string Pem(X509* certificate);
std::string Fingerprint(X509* certificate);  // The SHA-256 of its DER form, in hex.

// What a function of OpenSSL's wrote to the sink that it was given.
template <typename Write>
std::string Written(Write write) {
  const Bio sink(BIO_new(BIO_s_mem()));
  BERTH_CHECK(write(sink.get()) == 1);
  char* data = nullptr;
  const long size = BIO_get_mem_data(sink.get(), &data);
  return {data, static_cast<size_t>(size)};
}

}  // namespace berth::openssl
