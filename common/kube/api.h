#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/base/result.h"
#include "common/base/time.h"
#include "common/json/json.h"

namespace berth {

struct ApiRequest {
  std::string method = "GET";
  std::string target;
  std::string body;         // JSON.
  Duration deadline = 30s;  // For the whole call, retries included.
  std::string content_type = "application/json";
  std::string authorization;  // In place of the client's own Authorization header.
};

// A JSON merge patch. With metadata.resourceVersion in it, it applies only to that version.
ApiRequest MergePatch(std::string target, const Json& patch);

// A JSON patch, which applies whole or not at all. Each operation is a verb, a path and a value.
struct PatchOperation {
  std::string_view op;
  std::string path;
  Json value;
};
ApiRequest JsonPatch(std::string target, std::initializer_list<PatchOperation> operations);

// A server-side apply, which takes the fields over from any other manager.
ApiRequest ServerSideApply(const std::string& target, const Json& object, std::string_view manager);

struct ApiResponse {
  int status = 0;
  Json body;  // Text, if the server did not send JSON.
  std::vector<std::string> warnings;

  static ApiResponse Parse(int status, const std::string& body);

  bool succeeded() const { return status >= 200 && status < 300; }
  // A refusal, in the server's own words.
  Error AsError() const;
};

// An error means that no answer came, so a write may or may not have happened.
using ApiDone = std::move_only_function<void(Result<ApiResponse>)>;

// The body of a successful answer; any other outcome as an error.
Result<Json> SuccessOf(Result<ApiResponse> outcome);

// Errors as Kubernetes' Status objects, which the hub's API sends too.
int HttpStatusOf(Code code);
Json StatusObjectOf(const Error& error);

}  // namespace berth
