#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

namespace berth {

// Where a server or a proxy is.
struct Url {
  std::string scheme;  // "http", "https" or "socks5".
  std::string host;    // An IPv6 address is without its brackets.
  uint16_t port = 0;   // The scheme's own, if the text gave none.
  std::string path;    // Still escaped, and without a final slash.
  std::string user;
  std::string password;

  // Text with no scheme gets `default_scheme`. Errors never quote a password.
  static Result<Url> Parse(std::string_view text, std::string_view default_scheme = "https");

  // HOST:PORT, or :PORT for every address.
  static Result<Url> ParseListenAddress(const std::string& text);

  std::string HostAndPort() const;
  std::string HostHeader() const;  // Leaves out the scheme's own port.
  std::string Text() const;        // Leaves out the user and password.
};

using Query = std::map<std::string, std::string, std::less<>>;

// The target of a request, unescaped.
struct Target {
  std::vector<std::string> segments;
  Query query;

  static Result<Target> Parse(std::string_view text);
};

// Escapes a path segment, or a key or value of a query.
std::string UrlEscape(std::string_view text);

// Adds the parameters that are not empty to `target`, which may have some already.
std::string WithQuery(std::string target, const Query& query);

}  // namespace berth
