#include "hub/fleet/receipts.h"

#include "common/crypto/bytes.h"
#include "common/json/json.h"
#include "hub/manifests/stored.h"

namespace berth::hub {
namespace {

std::string Signature(const std::string& key, const std::string& worker, const AttemptId& id,
                      const ObjectRef& object, std::string_view admission) {
  const Json signed_parts = Json::Array({worker, id.job_uid, id.number, object.api_version,
                                         object.kind, object.ns, object.name, admission});
  return Base64Url(HmacSha256(key, signed_parts.Dump()));
}

}  // namespace

std::string SignReceipt(const std::string& key, const std::string& worker, const AttemptId& id,
                        const ObjectRef& object, const Admission& admission) {
  const std::string text = EncodeAdmission(admission);
  return Signature(key, worker, id, object, text) + ":" + text;
}

AdmissionPtr OpenReceipt(const std::string& key, const std::string& worker, const Report& report) {
  const std::string_view receipt = report.receipt;
  const size_t colon = receipt.find(':');
  if (colon == std::string_view::npos) return nullptr;
  const std::string_view text = receipt.substr(colon + 1);
  if (!SecretsEqual(receipt.substr(0, colon),
                    Signature(key, worker, report.id, report.object, text))) {
    return nullptr;
  }
  Result<AdmissionPtr> admission = DecodeAdmission(text);
  return admission ? *std::move(admission) : nullptr;
}

}  // namespace berth::hub
