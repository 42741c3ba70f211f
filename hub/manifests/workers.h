#pragma once

#include "common/json/field.h"
#include "hub/model/worker.h"

// What operators and users say about workers.
namespace berth::hub {

Worker ReadWorker(const std::string& name, const Field& object);
// From its labels, and its annotation berth.dev/worker-spec.
WorkerSettings ReadSettingsOfMultiKueueCluster(const Field& object);
// A Worker's spec.
Json SpecOf(const WorkerSettings& settings);

// Each from an object's annotations.
WorkerLimit ReadWorkerLimit(const Field& annotations);
std::optional<LossPolicy> ReadLossPolicy(const Field& annotations);
Labels AnnotationsFor(const WorkerLimit& limit);

}  // namespace berth::hub
