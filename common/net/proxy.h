#pragma once

#include <optional>
#include <string_view>

#include "common/net/stream.h"
#include "common/net/url.h"

namespace berth {

// The proxy for `server` by Go's rules: HTTPS_PROXY or HTTP_PROXY, in either case, unless NO_PROXY
// exempts it. Loopback is never proxied.
Result<std::optional<Url>> ProxyFromEnvironment(const Url& server);

// `no_proxy` lists domains, addresses and CIDR ranges, the first two with an optional port; or "*".
bool IsExemptFromProxy(const Url& server, std::string_view no_proxy);

// Asks `proxy`, at the other end of `stream`, for a tunnel to `server`: by CONNECT or by SOCKS5.
void OpenTunnel(const StreamPtr& stream, const Url& proxy, const Url& server, Stream::Done done);

}  // namespace berth
