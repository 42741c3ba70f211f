#pragma once

#include <prometheus/metric_family.h>

#include "hub/metrics/scrape.h"

namespace berth::hub {

using Tags = std::vector<prometheus::ClientMetric::Label>;

inline Tags With(Tags labels, const Tags& more) {
  labels.insert(labels.end(), more.begin(), more.end());
  return labels;
}

// Gathers samples into families. The first sample of a name gives its type and help.
class Exposition {
 public:
  void Gauge(const std::string& name, std::string_view help, Tags labels, double value);
  void Gauge(const std::string& name, std::string_view help, Tags labels, int64_t value) {
    Gauge(name, help, std::move(labels), static_cast<double>(value));
  }
  void Flag(const std::string& name, std::string_view help, Tags labels, bool value) {
    Gauge(name, help, std::move(labels), value ? 1.0 : 0.0);
  }
  void Counter(const std::string& name, std::string_view help, Tags labels, uint64_t value);
  // `bounds` may be only the first of those that it was counted by.
  void Times(const std::string& name, std::string_view help, Tags labels,
             const Histogram& histogram, std::span<const double> bounds);

  std::string Text() &&;

 private:
  prometheus::ClientMetric& Add(const std::string& name, std::string_view help,
                                prometheus::MetricType type, Tags labels);

  // Samples take many times the memory of their text, so they are turned into it a few at a time.
  struct Family {
    void WriteSamples();

    prometheus::MetricFamily unwritten;
    std::string text;
  };

  std::map<std::string, Family> families_;
};

// queue_metrics.cpp: those that have Kueue's names.
void ExposeQueues(const Scrape& scrape, Exposition& out);
// fleet_metrics.cpp: Berth's own.
void ExposeFleet(const Scrape& scrape, Exposition& out);

}  // namespace berth::hub
