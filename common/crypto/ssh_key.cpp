#include "common/crypto/ssh_key.h"

#include <openssl/core_names.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include "common/crypto/bytes.h"
#include "common/crypto/openssl.h"

namespace berth {
namespace {

// RFC 4251's string: its length, and then its bytes.
std::string Counted(const std::string& bytes) {
  std::string counted;
  for (int shift = 24; shift >= 0; shift -= 8) counted += static_cast<char>(bytes.size() >> shift);
  return counted + bytes;
}

// RFC 4251's mpint, whose first bit is its sign.
std::string NumberOf(const EVP_PKEY* key, const char* name) {
  BIGNUM* got = nullptr;
  BERTH_CHECK(EVP_PKEY_get_bn_param(key, name, &got) == 1);
  const openssl::Owned<BIGNUM, BN_free> number(got);
  const int size = BN_num_bits(got) / 8 + 1;
  std::string bytes(size, '\0');
  BERTH_CHECK(BN_bn2binpad(got, reinterpret_cast<unsigned char*>(bytes.data()), size) == size);
  return Counted(bytes);
}

}  // namespace

SshKey NewSshKey() {
  const openssl::Key key(EVP_RSA_gen(2048));
  BERTH_CHECK(key != nullptr);
  const std::string blob = Counted("ssh-rsa") + NumberOf(key.get(), OSSL_PKEY_PARAM_RSA_E) +
                           NumberOf(key.get(), OSSL_PKEY_PARAM_RSA_N);
  return {openssl::Written([&](BIO* sink) {
            return PEM_write_bio_PrivateKey_traditional(sink, key.get(), nullptr, nullptr, 0,
                                                        nullptr, nullptr);
          }),
          "ssh-rsa " + Base64(blob) + "\n"};
}

}  // namespace berth
