#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/result.h"

namespace berth {

class Headers {
 public:
  using Entry = std::pair<std::string, std::string>;

  Headers() = default;
  Headers(std::initializer_list<Entry> entries) : entries_(entries) {}

  void Add(std::string name, std::string value);
  // Names are compared without regard to case. Get gives the first value, or "".
  std::string Get(std::string_view name) const;
  std::vector<std::string> GetAll(std::string_view name) const;
  const std::vector<Entry>& entries() const { return entries_; }
  // "Name: value\r\n" for each. A line break in a value becomes a space.
  std::string Text() const;

 private:
  std::vector<Entry> entries_;
};

struct HttpRequest {
  std::string method = "GET";
  std::string target;
  Headers headers;
  std::string body;

  std::string HeadText() const;
};

struct HttpResponse {
  int status = 200;
  Headers headers;
  std::string body;

  bool succeeded() const { return status >= 200 && status < 300; }
  std::string HeadText() const;
};

// Reads one HTTP/1.1 message, by Beast's parser, from bytes as they arrive.
class HttpParser {
 public:
  struct Message {
    std::string method;  // Of a request.
    std::string target;  // Of a request.
    int status = 0;      // Of a response.
    Headers headers;
    std::string body;  // What has arrived. The caller limits it, and may take it away in pieces.
  };

  static std::unique_ptr<HttpParser> ForRequest();
  static std::unique_ptr<HttpParser> ForResponse();
  virtual ~HttpParser() = default;

  // Consumes what it can from the front of `input`. It pauses once, just after the head.
  virtual Status Feed(std::string& input) = 0;
  // The stream has ended, which completes a body of no stated length and breaks any other.
  virtual Status FeedEnd() = 0;

  virtual bool has_head() const = 0;
  virtual bool complete() const = 0;
  virtual bool keeps_alive() const = 0;
  virtual size_t declared_length() const = 0;  // 0 if the head states none.

  Message message;
};

}  // namespace berth
