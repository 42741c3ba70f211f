#pragma once

#include <optional>

#include "common/net/event_loop.h"
#include "common/net/tls.h"
#include "common/net/url.h"

namespace berth {

// Everything needed to open a connection to one server.
struct Route {
  Url server;
  std::optional<Url> proxy;
  TlsContextPtr tls;        // Needed for an https server.
  std::string server_name;  // What its certificate must say, if not the URL's host.
};

// Connects, tunnels and shakes hands, within ten seconds. Calls `done` once, and never from inside
// this call. A server whose certificate is not trusted gives kUnauthorized.
void Dial(EventLoop& loop, const Route& route,
          std::move_only_function<void(Result<StreamPtr>)> done);

}  // namespace berth
