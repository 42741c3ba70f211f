#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/enum_names.h"
#include "common/base/selector.h"
#include "common/base/time.h"

// What the hub and an agent say about one attempt to run a job. Plain data, which the core uses
// too.
namespace berth {

struct AttemptId {
  std::string job_uid;
  int32_t number = 0;  // From 1.

  auto operator<=>(const AttemptId&) const = default;
};

// An object in a cluster.
struct ObjectRef {
  std::string api_version;
  std::string kind;
  std::string ns;
  std::string name;

  // It is ordered and reported as an attempt is, under an id of its own.
  bool is_provisioning_request() const { return kind == "ProvisioningRequest"; }
  auto operator<=>(const ObjectRef&) const = default;
};

inline constexpr std::string_view kAutoscalingApi = "autoscaling.x-k8s.io/v1";
inline constexpr std::string_view kDevicesApi = "resource.k8s.io/v1";

// An object that a job needs beside it, in its namespace.
struct Reference {
  enum class Kind { kConfigMap, kSecret, kVolumeClaim, kPodTemplate, kClaimTemplate };

  Kind kind = Kind::kConfigMap;
  std::string name;

  auto operator<=>(const Reference&) const = default;
};
inline constexpr auto kReferenceKindNames = NamesOf<Reference::Kind>(
    "ConfigMap", "Secret", "PersistentVolumeClaim", "PodTemplate", "ResourceClaimTemplate");

// "ConfigMap/a,Secret/b". Reading leaves out what is not of that form.
std::string ListOf(const std::vector<Reference>& references);
std::vector<Reference> ReferencesIn(std::string_view list);

struct Companion {
  Reference object;
  // JSON text, if the agent is to make a copy. The orders of a burst share it.
  std::shared_ptr<const std::string> manifest;
  bool required = false;   // With no copy, the cluster must have its own.
  bool too_large = false;  // Or it would have a copy.

  bool operator==(const Companion&) const = default;
};

// How a job reached the hub.
enum class Door : uint8_t { kDirect, kCluster };
inline constexpr auto kDoorNames = NamesOf<Door>("direct", "cluster");

enum class Outcome { kNone, kSucceeded, kFailed };
inline constexpr auto kOutcomeNames = NamesOf<Outcome>("", "Succeeded", "Failed");

enum class Presence {
  kCreating,  // The object is not there yet.
  kPresent,
  kRefused,   // The cluster will not take the object, or its pods.
  kVanished,  // It was there, and someone else deleted it. Its pods may live on.
  kGone,      // After an order to remove it: neither it nor any of its pods exists.
  kLacking,   // It was not made, because the cluster lacks something that it needs.
  kFenced,    // The agent has removed it, or is doing so, having lost the hub.
};
inline constexpr auto kPresenceNames =
    NamesOf<Presence>("Creating", "Present", "Refused", "Vanished", "Gone", "Lacking", "Fenced");

// How far a job's pods have got.
struct PodTally {
  bool ready = false;  // All that should run now are ready, or have succeeded.
  // For each pod set, how many can still run at once. Empty unless that has become fewer.
  std::vector<int32_t> left;

  bool operator==(const PodTally&) const = default;
};

// What an autoscaler says of a ProvisioningRequest.
struct Provision {
  enum class State { kPending, kProvisioned, kBookingExpired, kCapacityRevoked, kFailed };

  State state = State::kPending;
  std::string message;
  Labels details;

  bool operator==(const Provision&) const = default;
};
// But for the first, these are the request's conditions. A later one outweighs an earlier.
inline constexpr auto kProvisionStateNames = NamesOf<Provision::State>(
    "Pending", "Provisioned", "BookingExpired", "CapacityRevoked", "Failed");

// All that an agent knows about an attempt. Each report replaces the last.
struct Report {
  AttemptId id;
  ObjectRef object;
  Presence presence = Presence::kCreating;
  Outcome outcome = Outcome::kNone;
  bool pods_ended = false;    // It has an outcome, and none of its pods still runs.
  int32_t succeeded = 0;      // Pods.
  std::string status;         // The object's status, as JSON text.
  std::string message;        // Why it was refused or is delayed, or what the cluster warned of.
  std::string receipt;        // As it came in the order.
  std::string removal_error;  // Why an order to remove it is failing.
  PodTally pods;
  Provision provision;

  bool operator==(const Report&) const = default;
};

// What should be true of an attempt. Repeating an order is harmless.
struct Order {
  enum class Action { kRun, kRemove };

  Action action = Action::kRun;
  AttemptId id;
  ObjectRef object;
  // The rest is for kRun.
  Door door = Door::kDirect;
  std::string manifest;  // JSON text.
  // The hub's signed note of the admission. It is kept on the object, for a hub that has lost its
  // ledger to read back.
  std::string receipt;
  Duration fence_after{};  // If it is not zero: stop it once the hub has missed the worker so long.
  // For kRemove too, which takes with it the copies that no other attempt needs.
  std::vector<Companion> companions;

  bool operator==(const Order&) const = default;
};
inline constexpr auto kActionNames = NamesOf<Order::Action>("Run", "Remove");

}  // namespace berth
