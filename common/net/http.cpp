#include "common/net/http.h"

#include <algorithm>
#include <boost/beast/core/string.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <format>
#include <limits>

#include "common/base/text.h"

namespace berth {
namespace {

namespace beast = boost::beast;
namespace http = beast::http;
using beast::error_code;
using beast::string_view;

constexpr uint32_t kHeadBytesMax = 64 * 1024;

bool SameName(std::string_view a, std::string_view b) {
  return beast::iequals({a.data(), a.size()}, {b.data(), b.size()});
}

template <bool IsRequest>
class BeastParser final : public HttpParser, http::basic_parser<IsRequest> {
 public:
  BeastParser() {
    this->header_limit(kHeadBytesMax);
    this->body_limit(std::numeric_limits<uint64_t>::max());
  }

  Status Feed(std::string& input) override {
    const bool had_head = has_head();
    size_t used = 0;
    error_code error;
    while (!error && used < input.size() && !complete() && has_head() == had_head) {
      used += this->put(boost::asio::const_buffer(input.data() + used, input.size() - used), error);
    }
    input.erase(0, used);
    // Beast sets no limit on a chunk's header or the trailer.
    if (error == http::error::need_more && input.size() <= kHeadBytesMax) return {};
    return Outcome(error == http::error::need_more ? http::error::header_limit : error);
  }

  Status FeedEnd() override {
    error_code error = http::error::partial_message;
    if (has_head()) this->put_eof(error);
    if (error) return Unavailable("the connection was closed");
    return {};
  }

  bool has_head() const override { return this->is_header_done(); }
  bool complete() const override { return this->is_done(); }
  bool keeps_alive() const override { return this->keep_alive(); }
  size_t declared_length() const override { return this->content_length().value_or(0); }

 private:
  static Status Outcome(error_code error) {
    if (!error) return {};
    return Error{error == http::error::header_limit ? Code::kTooLarge : Code::kInvalid,
                 "malformed HTTP: " + error.message()};
  }

  size_t Append(string_view part) {
    message.body.append(part.data(), part.size());
    return part.size();
  }

  void on_request_impl(http::verb, string_view method, string_view target, int,
                       error_code&) override {
    message.method = std::string(method);
    message.target = std::string(target);
  }
  void on_response_impl(int status, string_view, int, error_code&) override {
    message.status = status;
  }
  void on_field_impl(http::field, string_view name, string_view value, error_code&) override {
    if (!has_head()) message.headers.Add(std::string(name), std::string(value));
  }
  size_t on_body_impl(string_view part, error_code&) override { return Append(part); }
  size_t on_chunk_body_impl(uint64_t, string_view part, error_code&) override {
    return Append(part);
  }
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(uint64_t, string_view, error_code&) override {}
  void on_finish_impl(error_code&) override {}
};

}  // namespace

void Headers::Add(std::string name, std::string value) {
  entries_.emplace_back(std::move(name), std::move(value));
}

std::string Headers::Get(std::string_view name) const {
  for (const auto& [key, value] : entries_) {
    if (SameName(key, name)) return value;
  }
  return {};
}

std::vector<std::string> Headers::GetAll(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& [key, value] : entries_) {
    if (SameName(key, name)) values.push_back(value);
  }
  return values;
}

std::string Headers::Text() const {
  std::string text;
  for (const auto& [name, value] : entries_) {
    std::string line = std::format("{}: {}", name, value);
    std::ranges::replace_if(line, [](char c) { return c == '\r' || c == '\n'; }, ' ');
    text.append(line).append("\r\n");
  }
  return text;
}

std::string HttpRequest::HeadText() const {
  return std::format("{} {} HTTP/1.1\r\n{}\r\n", method, target, headers.Text());
}

std::string HttpResponse::HeadText() const {
  return std::format("HTTP/1.1 {} {}\r\n{}\r\n", status,
                     std::string(http::obsolete_reason(http::int_to_status(status))),
                     headers.Text());
}

std::unique_ptr<HttpParser> HttpParser::ForRequest() {
  return std::make_unique<BeastParser<true>>();
}

std::unique_ptr<HttpParser> HttpParser::ForResponse() {
  return std::make_unique<BeastParser<false>>();
}

}  // namespace berth
