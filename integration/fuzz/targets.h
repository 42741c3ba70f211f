#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace berth::fuzz {

// Each takes any bytes, as the hub or an agent would from a stranger. It aborts if what was
// accepted does not keep its meaning when it is written out and read again.
using Target = std::function<void(std::string_view)>;
const std::map<std::string, Target>& Targets();

// These two run against a hub.
void HearAgent(std::string_view lines);
void AnswerWebhook(std::string_view review);

}  // namespace berth::fuzz
