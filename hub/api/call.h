#pragma once

#include <string>

#include "common/json/json.h"
#include "common/net/http_server.h"
#include "common/net/url.h"
#include "hub/api/caller.h"
#include "hub/manifests/kinds.h"

namespace berth::hub {

HttpResponse JsonResponse(const Json& body, int status = 200);
HttpResponse ErrorResponse(const Error& error);

// A request whose route is known, and whose caller may use it.
struct Call {
  ExchangePtr exchange;
  Caller caller;
  Query query;
  const KindInfo* kind = nullptr;  // If the path has one.
  std::string name;                // If the path has one.
  std::string ns;                  // Likewise.

  std::string Text(std::string_view parameter) const;
  Result<bool> Flag(std::string_view parameter) const;
  Result<int64_t> Number(std::string_view parameter, int64_t least, int64_t absent) const;
  Result<std::optional<Instant>> Time(std::string_view parameter) const;
  // The path's, or the `namespace` parameter, or "default".
  std::string Namespace() const;
  ObjectKey Key() const { return {kind->kind, kind->namespaced ? Namespace() : "", name}; }

  void Reply(const Result<Json>& answer) const;
};

Status SayOk(const Call& call);

}  // namespace berth::hub
