#pragma once

#include <string_view>

#include "common/base/result.h"

// Kubernetes' rules for names. Each error quotes the text and states the rule.
namespace berth {

Status CheckDnsLabel(std::string_view text);       // A namespace or a worker.
Status CheckHostLabel(std::string_view text);      // A Service, or a host under one.
Status CheckDnsSubdomain(std::string_view text);   // Most other objects.
Status CheckQualifiedName(std::string_view text);  // A label key, annotation key or resource.
Status CheckLabelValue(std::string_view text);

}  // namespace berth
