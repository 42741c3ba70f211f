#pragma once

#include "common/json/field.h"
#include "common/protocol/inquiry.h"

// What the files that encode and decode messages share.
namespace berth::protocol {

// messages.cpp
Json Identify(const AttemptId& id, const ObjectRef& object);
AttemptId ReadId(const Field& item);
ObjectRef ReadObject(const Field& item);
std::string Bounded(const Field& field, size_t bytes);

// inquiry.cpp
Json ToJson(const Inquiry& message);
Json ToJson(const AnswerPart& message);
Json ToJson(const PartNoted& message);
Inquiry ReadInquiry(const Field& root);
AnswerPart ReadAnswerPart(const Field& root);
PartNoted ReadPartNoted(const Field& root);

}  // namespace berth::protocol
