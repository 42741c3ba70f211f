#pragma once

#include <string>
#include <string_view>

#include "hub/model/workload.h"

// Parts of the model as JSON text. Ledgers and receipts hold this text, so every later release must
// be able to read it.
namespace berth::hub {

std::string EncodeShape(const Shape& shape);
Result<ShapePtr> DecodeShape(std::string_view text);

std::string EncodeAdmission(const Admission& admission);
Result<AdmissionPtr> DecodeAdmission(std::string_view text);

std::string EncodeEvictions(const Evictions& evictions);
Result<Evictions> DecodeEvictions(std::string_view text);

std::string EncodeVariants(const std::vector<Variant>& variants);
Result<std::vector<Variant>> DecodeVariants(std::string_view text);

}  // namespace berth::hub
