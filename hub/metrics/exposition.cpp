#include "hub/metrics/exposition.h"

#include <prometheus/text_serializer.h>

namespace berth::hub {

prometheus::ClientMetric& Exposition::Add(const std::string& name, std::string_view help,
                                          prometheus::MetricType type, Tags labels) {
  constexpr size_t kUnwrittenMax = 64;
  const auto [entry, is_new] = families_.try_emplace(name);
  Family& family = entry->second;
  if (is_new) family.unwritten = {name, std::string(help), type};
  if (family.unwritten.metric.size() == kUnwrittenMax) family.WriteSamples();
  // As Kueue, in its usual set-up, labels those of the process that decides.
  if (!name.starts_with("berth_")) labels.push_back({"replica_role", "leader"});
  return family.unwritten.metric.emplace_back(prometheus::ClientMetric{std::move(labels)});
}

void Exposition::Gauge(const std::string& name, std::string_view help, Tags labels, double value) {
  Add(name, help, prometheus::MetricType::Gauge, std::move(labels)).gauge.value = value;
}

void Exposition::Counter(const std::string& name, std::string_view help, Tags labels,
                         uint64_t value) {
  Add(name, help, prometheus::MetricType::Counter, std::move(labels)).counter.value =
      static_cast<double>(value);
}

void Exposition::Times(const std::string& name, std::string_view help, Tags labels,
                       const Histogram& histogram, std::span<const double> bounds) {
  auto& sample = Add(name, help, prometheus::MetricType::Histogram, std::move(labels)).histogram;
  sample = {histogram.count, histogram.sum};
  uint64_t so_far = 0;
  for (size_t i = 0; i < bounds.size(); ++i)
    sample.bucket.push_back({so_far += histogram.buckets.at(i), bounds[i]});
  sample.bucket.push_back({histogram.count, std::numeric_limits<double>::infinity()});
}

std::string Exposition::Text() && {
  size_t bytes = 1024;  // For the head that it is sent with.
  for (auto& [name, family] : families_) {
    family.WriteSamples();
    bytes += family.text.size();
  }
  std::string text;
  text.reserve(bytes);
  for (const auto& [name, family] : families_) text += family.text;
  return text;
}

void Exposition::Family::WriteSamples() {
  std::vector<prometheus::MetricFamily> part(1, {unwritten.name, unwritten.help, unwritten.type});
  part[0].metric.swap(unwritten.metric);
  const std::string lines = prometheus::TextSerializer().Serialize(part);
  size_t start = 0;
  // Its help and type come only once.
  while (!text.empty() && lines[start] == '#') start = lines.find('\n', start) + 1;
  text.append(lines, start);
}

std::string Scrape::Text() const {
  Exposition out;
  ExposeQueues(*this, out);
  ExposeFleet(*this, out);
  return std::move(out).Text();
}

}  // namespace berth::hub
