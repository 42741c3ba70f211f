#include "common/crypto/sealed_box.h"

#include "common/crypto/bytes.h"
#include "common/crypto/openssl.h"

namespace berth {
namespace {

constexpr size_t kNonceBytes = 12;
constexpr size_t kTagBytes = 16;

// In place. It writes `tag` when it seals, and checks it when it opens.
bool Transform(bool seals, std::string_view key, std::string_view nonce, std::string& text,
               std::string& tag) {
  BERTH_CHECK(key.size() == 32);
  const auto raw = [](std::string_view s) { return reinterpret_cast<const uint8_t*>(s.data()); };
  const openssl::Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> owned(EVP_CIPHER_CTX_new());
  EVP_CIPHER_CTX* const cipher = owned.get();
  auto* const bytes = reinterpret_cast<uint8_t*>(text.data());
  int size = 0;
  return EVP_CipherInit(cipher, EVP_aes_256_gcm(), raw(key), raw(nonce), seals ? 1 : 0) == 1 &&
         EVP_CipherUpdate(cipher, bytes, &size, bytes, static_cast<int>(text.size())) == 1 &&
         (seals || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, kTagBytes, tag.data()) == 1) &&
         EVP_CipherFinal_ex(cipher, bytes + size, &size) == 1 &&
         (!seals || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, kTagBytes, tag.data()) == 1);
}

}  // namespace

std::string SealBox(std::string_view key, std::string_view content) {
  const std::string nonce = RandomBytes(kNonceBytes);
  std::string text(content);
  std::string tag(kTagBytes, '\0');
  BERTH_CHECK(Transform(/*seals=*/true, key, nonce, text, tag));
  return nonce + tag + text;
}

std::optional<std::string> OpenBox(std::string_view key, std::string_view box) {
  if (box.size() < kNonceBytes + kTagBytes) return std::nullopt;
  std::string tag(box.substr(kNonceBytes, kTagBytes));
  std::string text(box.substr(kNonceBytes + kTagBytes));
  if (!Transform(/*seals=*/false, key, box.substr(0, kNonceBytes), text, tag)) return std::nullopt;
  return text;
}

}  // namespace berth
