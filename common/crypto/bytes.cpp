#include "common/crypto/bytes.h"

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>

#include "common/base/check.h"
#include "common/crypto/openssl.h"

namespace berth {
namespace {

unsigned char* Writable(std::string& bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

const unsigned char* Readable(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

uint64_t First64Bits(std::string_view bytes) {
  uint64_t value = 0;
  for (const char byte : bytes.substr(0, 8)) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

// Looking an algorithm up takes longer than a short text's digest, so each is looked up once.
openssl::Owned<EVP_MAC_CTX, EVP_MAC_CTX_free> NewHmacSha256() {
  const openssl::Owned<EVP_MAC, EVP_MAC_free> hmac(EVP_MAC_fetch(nullptr, "HMAC", nullptr));
  openssl::Owned<EVP_MAC_CTX, EVP_MAC_CTX_free> context(EVP_MAC_CTX_new(hmac.get()));
  std::string digest = "SHA256";
  const OSSL_PARAM settings[] = {
      OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
      OSSL_PARAM_construct_end()};
  BERTH_CHECK(context && EVP_MAC_CTX_set_params(context.get(), settings) == 1);
  return context;
}

}  // namespace

uint64_t RandomSeed() { return First64Bits(RandomBytes(8)); }

std::string RandomUuid() {
  std::string bytes = RandomBytes(16);
  bytes[6] = static_cast<char>((bytes[6] & 0x0f) | 0x40);  // Version 4.
  bytes[8] = static_cast<char>((bytes[8] & 0x3f) | 0x80);  // The RFC 4122 variant.
  std::string uuid = Hex(bytes);
  for (const size_t dash : {8, 13, 18, 23}) uuid.insert(dash, 1, '-');
  return uuid;
}

std::string Sha1(std::string_view bytes) {
  std::string digest(SHA_DIGEST_LENGTH, '\0');
  BERTH_CHECK(SHA1(Readable(bytes), bytes.size(), Writable(digest)) != nullptr);
  return digest;
}

std::string Sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  BERTH_CHECK(EVP_Digest(bytes.data(), bytes.size(), Writable(digest), nullptr, sha256, nullptr) ==
              1);
  return digest;
}

std::string HmacSha256(std::string_view key, std::string_view bytes) {
  std::string mac(SHA256_DIGEST_LENGTH, '\0');
  thread_local const auto context = NewHmacSha256();
  size_t size = 0;
  // A null key would mean the last one again.
  BERTH_CHECK(EVP_MAC_init(context.get(), Readable(key.empty() ? "" : key), key.size(), nullptr) ==
                  1 &&
              EVP_MAC_update(context.get(), Readable(bytes), bytes.size()) == 1 &&
              EVP_MAC_final(context.get(), Writable(mac), &size, mac.size()) == 1);
  return mac;
}

uint64_t Digest(std::string_view bytes) { return First64Bits(Sha256(bytes)); }

bool SecretsEqual(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string Hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  hex.reserve(bytes.size() * 2);
  for (const char byte : bytes) {
    hex += kDigits[static_cast<unsigned char>(byte) >> 4];
    hex += kDigits[byte & 0x0f];
  }
  return hex;
}

std::string Base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(Writable(text), Readable(bytes), static_cast<int>(bytes.size())));
  return text;
}

std::string Base64Url(std::string_view bytes) {
  std::string text = Base64(bytes);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

std::optional<std::string> DecodeBase64(std::string_view text) {
  std::string plain(text);
  std::erase_if(plain, [](char c) { return c == '\n' || c == '\r' || c == ' '; });
  plain.erase(plain.find_last_not_of('=') + 1);
  if (plain.size() % 4 == 1 || plain.contains('=')) return std::nullopt;
  std::ranges::replace(plain, '-', '+');
  std::ranges::replace(plain, '_', '/');
  const size_t size = plain.size() * 3 / 4;
  plain.append((4 - plain.size() % 4) % 4, '=');
  std::string bytes(plain.size(), '\0');
  if (EVP_DecodeBlock(Writable(bytes), Readable(plain), static_cast<int>(plain.size())) < 0) {
    return std::nullopt;
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace berth
