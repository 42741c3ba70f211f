#pragma once

#include "common/net/http_server.h"
#include "common/net/url.h"

namespace berth::agent {

// Serves /healthz and /readyz, for a kubelet. Its certificate is made up on the spot, as a kubelet
// checks none.
Result<std::unique_ptr<HttpServer>> ServeProbes(EventLoop& loop, const Url& address,
                                                std::function<Status()> readiness);

}  // namespace berth::agent
