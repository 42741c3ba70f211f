#include "common/net/url.h"

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <boost/url/url_view.hpp>

#include <format>

#include "common/base/text.h"

namespace berth {
namespace {

namespace urls = boost::urls;

uint16_t PortOf(std::string_view scheme) {
  if (scheme == "https") return 443;
  if (scheme == "http") return 80;
  return scheme == "socks5" ? 1080 : 0;
}

std::string Bracketed(const std::string& host) {
  return host.contains(":") ? "[" + host + "]" : host;
}

// In a query, a plus sign stands for a space.
std::string Unescape(urls::pct_string_view text) {
  urls::encoding_opts options;
  options.space_as_plus = true;
  return text.decode(options);
}

}  // namespace

Result<Url> Url::Parse(std::string_view text, std::string_view default_scheme) {
  text = Trim(text);
  const std::string whole =
      text.contains("://") ? std::string(text) : std::format("{}://{}", default_scheme, text);
  const std::string shown = text.contains("@") ? "the URL" : Quote(text);
  const auto parsed = urls::parse_uri(whole);
  // Boost 1.81 lets a port past 65535 wrap.
  if (!parsed || parsed->encoded_host().empty() || parsed->has_query() || parsed->has_fragment() ||
      (parsed->has_port() && ParseInt(std::string(parsed->port())) != parsed->port_number())) {
    return Invalid(shown + " is not a URL like https://host:port");
  }
  Url url{.scheme = Lower(std::string(parsed->scheme())),
          .host = parsed->host_address(),
          .path = std::string(parsed->encoded_path()),
          .user = parsed->user(),
          .password = parsed->password()};
  if (url.scheme == "socks5h") url.scheme = "socks5";
  if (PortOf(url.scheme) == 0) return Invalid(shown + " must start with https, http or socks5");
  url.port = parsed->has_port() ? parsed->port_number() : PortOf(url.scheme);
  url.path.erase(url.path.find_last_not_of('/') + 1);
  return url;
}

Result<Url> Url::ParseListenAddress(const std::string& text) {
  Result<Url> address = Parse(text.starts_with(':') ? "0.0.0.0" + text : text);
  if (address && text.ends_with(std::format(":{}", address->port))) return address;
  return Invalid(std::format("must be HOST:PORT, not {}", Quote(text)));
}

std::string Url::HostAndPort() const { return std::format("{}:{}", Bracketed(host), port); }

std::string Url::HostHeader() const {
  return port == PortOf(scheme) ? Bracketed(host) : HostAndPort();
}

std::string Url::Text() const { return std::format("{}://{}{}", scheme, HostHeader(), path); }

Result<Target> Target::Parse(std::string_view text) {
  const auto parsed = urls::parse_origin_form({text.data(), text.size()});
  if (!parsed) return Invalid(Quote(text) + " is not a valid path and query; escape it");
  Target target;
  for (std::string segment : parsed->segments()) target.segments.push_back(std::move(segment));
  for (const auto& parameter : parsed->encoded_params()) {
    if (!parameter.key.empty()) target.query[Unescape(parameter.key)] = Unescape(parameter.value);
  }
  return target;
}

std::string UrlEscape(std::string_view text) {
  return urls::encode({text.data(), text.size()}, urls::unreserved_chars);
}

std::string WithQuery(std::string target, const Query& query) {
  for (const auto& [key, value] : query) {
    if (value.empty()) continue;
    target += std::format("{}{}={}", target.contains("?") ? '&' : '?', key, UrlEscape(value));
  }
  return target;
}

}  // namespace berth
