#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Randomness, digests and encodings, from OpenSSL.
namespace berth {

std::string RandomBytes(size_t count);
uint64_t RandomSeed();
std::string RandomUuid();

// These give raw bytes. SHA-1 is only for names that must match those of other programs.
std::string Sha1(std::string_view bytes);
std::string Sha256(std::string_view bytes);
std::string HmacSha256(std::string_view key, std::string_view bytes);

// The first 64 bits of the SHA-256, for noticing that content changed.
uint64_t Digest(std::string_view bytes);

// Takes the same time wherever the two differ.
bool SecretsEqual(std::string_view a, std::string_view b);

std::string Hex(std::string_view bytes);
std::string Base64(std::string_view bytes);
std::string Base64Url(std::string_view bytes);  // Without padding.
// Takes either alphabet, with or without padding and line breaks.
std::optional<std::string> DecodeBase64(std::string_view text);

}  // namespace berth
