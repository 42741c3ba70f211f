// What must hold of admission on any tree. A failure names its seed. BERTH_SEEDS sets how many
// are tried.

#include <cstdlib>
#include <format>

#include "hub/core/random_site.h"
#include "hub/manifests/stored.h"

namespace berth::hub {
namespace {

using Used = RandomSite::Used;

template <typename Play>
void ForEachSeed(Play play) {
  const char* const given =
      std::getenv("BERTH_SEEDS");  // NOLINT(concurrency-mt-unsafe): one thread.
  const int64_t seeds = ParseInt(given != nullptr ? given : "").value_or(100);
  for (unsigned seed = 1; std::cmp_less_equal(seed, seeds) && !::testing::Test::HasFailure();
       ++seed) {
    SCOPED_TRACE(std::format("seed {}", seed));
    play(seed);
  }
}

bool IsStopping(const Workload& job) { return job.charged() != nullptr && job.wanted() == nullptr; }

// Something that a user or a controller does to a job. False if the core never comes to rest.
bool DisturbAJob(RandomSite& random) {
  TestSite& site = random.site;
  if (site.ids().empty() || random.OneIn(3)) return site.Submit(random.SomeJob());
  const std::string name = random.SomeKey(site.ids());
  const Workload* const job = site.core.FindJob(site.IdOf(name));
  if (job == nullptr || job->progress->finished()) return site.Step({});
  if (IsStopping(*job)) return site.Vacate(name);
  if (job->progress->deleting_since) return site.Step({});
  for (const Variant& variant : job->progress->variants) {
    if (!job->HoldsQuotaBy(variant) || variant.checks.empty() || random.OneIn(3)) continue;
    const CheckVerdict verdict =
        random.OneIn(4) ? (random.OneIn(3) ? CheckVerdict::kRejected : CheckVerdict::kRetry)
                        : CheckVerdict::kReady;
    return site.Say(name,
                    {.name = "check", .verdict = verdict, .retry_after = random.From(0, 3) * 1s},
                    std::string(variant.flavor));
  }
  WorkloadSpec spec = job->spec;
  Shape shape = *spec.shape;
  switch (random.From(0, 7)) {
    case 0:
      return site.SetActive(name, !spec.active);
    case 1:
      return site.Step({JobDeleted{spec.id, /*at_once=*/true}});
    case 2:
      spec.priority = random.From(0, 5);
      return site.Submit(spec);
    case 3:
      shape[0].reclaimable = std::min(shape[0].reclaimable + 1, shape[0].count - 1);
      spec.shape = std::make_shared<const Shape>(std::move(shape));
      return site.Submit(spec);
    case 4:
      site.now += random.From(1, 40) * 1s;
      return site.Step({});
    default:
      return site.Finish(name);
  }
}

// Cycles, deletions and stops included.
bool DisturbTheQueues(RandomSite& random) {
  TestSite& site = random.site;
  const std::string name = random.SomeKey(random.queues);
  switch (random.From(0, 6)) {
    case 0:
      return random.Put(random.SomeCohort(
          random.From(0, 4), random.OneIn(3) ? "" : std::format("c{}", random.From(0, 4))));
    case 1:
      return site.Step({ConfigDeleted{{Kind::kCohort, "", random.SomeKey(random.cohorts)}}});
    case 2:
      return site.core.queues().FindQueue(name) == nullptr ||
             site.Step({ConfigDeleted{{Kind::kClusterQueue, "", name}}});
    case 3:
      return site.Step({ConfigSet{LocalQueue{"ml", name + "a", random.SomeKey(random.queues),
                                             static_cast<StopPolicy>(random.From(0, 2))}}});
    case 4:
      return site.Step({ConfigDeleted{{Kind::kLocalQueue, "ml", name + "a"}},
                        ConfigSet{random.SomeQueue(name)}, JobSubmitted{random.SomeJob()}});
    default:
      ClusterQueue queue = random.SomeQueue(name);
      if (random.OneIn(4)) queue.stop = static_cast<StopPolicy>(random.From(1, 2));
      return random.Put(queue);
  }
}

void ExpectBooksToMatchJobs(const RandomSite& random) {
  Used books;
  for (const auto& [name, queue] : random.queues) {
    for (const auto& [what, amount] : random.site.Queue(name).usage) {
      if (!amount.is_zero()) books[name][what] = amount;
    }
  }
  EXPECT_TRUE(books == random.InUse());
}

void ExpectReservationsAndChecksToBeSaved(TestSite& site) {
  for (const auto& [name, id] : site.ids()) {
    const Workload* const job = site.core.FindJob(id);
    if (job == nullptr) continue;
    EXPECT_EQ(EncodeVariants(site.saved[id].variants), EncodeVariants(job->progress->variants))
        << name;
  }
}

void ExpectEveryWaitToHaveAReason(const TestSite& site) {
  for (const auto& [name, id] : site.ids()) {
    if (!site.core.IsWaiting(id)) continue;
    EXPECT_NE(site.Why(name).message, "") << name;
  }
}

void ExpectUsageToReturnToZero(RandomSite& random) {
  TestSite& site = random.site;
  site.victims_stop_at_once = true;
  for (const auto& [name, id] : site.ids()) {
    if (site.core.FindJob(id) != nullptr) site.Finish(name);
  }
  for (const auto& [name, queue] : random.queues)
    EXPECT_EQ(site.Queue(name).reserving + site.Queue(name).pending, 0);
  EXPECT_THAT(random.InUse(), IsEmpty());
  ExpectBooksToMatchJobs(random);
  for (const std::string& line : site.core.Dump()) {
    EXPECT_TRUE(!line.contains("planned") || line.contains("held 0, planned 0,")) << line;
  }
}

TEST(Properties, NoLimitIsPassedAndUsageReturnsToZero) {
  ForEachSeed([](unsigned seed) {
    RandomSite random(seed, /*extras=*/seed % 2 == 0);
    random.site.victims_stop_at_once = random.OneIn(2);
    for (int step = 0; step < 120; ++step) {
      ASSERT_TRUE(DisturbAJob(random)) << "it does not come to rest at step " << step;
      ASSERT_EQ(random.OverLimit(random.InUse()), "") << "step " << step;
      ExpectBooksToMatchJobs(random);
    }
    ExpectUsageToReturnToZero(random);
  });
}

TEST(Properties, TheBooksStayTrueWhileQueuesAreEditedUnderLoad) {
  ForEachSeed([](unsigned seed) {
    RandomSite random(seed, /*extras=*/true);
    random.site.victims_stop_at_once = random.OneIn(3);
    for (int step = 0; step < 150; ++step) {
      ASSERT_TRUE(random.OneIn(6) ? DisturbTheQueues(random) : DisturbAJob(random))
          << "step " << step;
      ExpectBooksToMatchJobs(random);
      ExpectEveryWaitToHaveAReason(random.site);
      if (step % 10 == 0) ExpectReservationsAndChecksToBeSaved(random.site);
    }
    ExpectUsageToReturnToZero(random);
  });
}

// Would the job fit one flavor as it is? Only for one of a single pod set.
bool HasRoom(const RandomSite& random, const Workload& job) {
  const ClusterQueue& queue = *random.site.core.queues().ClusterQueueOf("ml", job.spec.queue);
  const PodSet& pods = job.spec.shape->at(0);
  return std::ranges::any_of(queue.groups[0].flavors, [&](const FlavorQuota& quota) {
    Used used = random.InUse();
    for (const auto& [resource, each] : pods.requests) {
      used[queue.name][{quota.flavor, resource}] +=
          each.Times(std::min(pods.needed(), pods.min_count.value_or(pods.count))).value();
    }
    return random.OverLimit(used).empty();
  });
}

TEST(Properties, AtRestNoJobWaitsThatHasRoom) {
  ForEachSeed([](unsigned seed) {
    RandomSite random(seed, /*extras=*/false);
    for (auto [name, queue] : random.queues) {
      queue.strategy = QueueingStrategy::kBestEffortFifo;
      random.Put(queue);
    }
    for (int step = 0; step < 60; ++step) {
      ASSERT_TRUE(DisturbAJob(random));
      for (const auto& [name, id] : random.site.ids()) {
        if (!random.site.core.IsWaiting(id) || random.site.Job(name).spec.shape->size() > 1)
          continue;
        ASSERT_FALSE(HasRoom(random, random.site.Job(name))) << name << " at step " << step;
      }
    }
  });
}

// Does the job fit beside `rest` with this admission, and would it not if any victim were spared?
bool NeedsEveryVictim(const RandomSite& random, Used rest, const Admission& admission,
                      const std::vector<AdmissionPtr>& victims) {
  RandomSite::Add(rest, admission);
  const ClusterQueue& queue = random.queues.at(admission.cluster_queue);
  const auto borrows = [&](const Used& used) {
    return std::ranges::any_of(admission.usage, [&](const auto& entry) {
      const auto& [flavor, resource] = entry.first;
      return used.at(queue.name).at(entry.first) >
             std::ranges::find(queue.groups[0].flavors, flavor, &FlavorQuota::flavor)
                 ->nominal.at(resource);
    });
  };
  const auto is_needed = [&](const AdmissionPtr& victim) {
    Used spared = rest;
    RandomSite::Add(spared, *victim);
    // A queue that may reclaim only what is its own must end up borrowing nothing.
    return !random.OverLimit(spared).empty() || (borrows(spared) && !borrows(rest));
  };
  return random.OverLimit(rest).empty() && std::ranges::all_of(victims, is_needed);
}

// One for each choice of flavors and of size.
std::vector<Admission> EveryAdmissionOf(const Shape& shape, const ClusterQueue& queue) {
  std::vector<Admission> all{{.cluster_queue = queue.name}};
  for (const PodSet& pods : shape) {
    std::vector<Admission> longer;
    for (const FlavorQuota& quota : queue.groups[0].flavors) {
      for (int32_t count = pods.min_count.value_or(pods.count); count <= pods.count; ++count) {
        PodSetAssignment assignment{.name = pods.name, .count = count};
        for (const auto& [resource, each] : pods.requests) {
          assignment.flavors[resource] = quota.flavor;
          assignment.usage[resource] = each.Times(count).value();
        }
        for (const Admission& start : all) {
          longer.emplace_back(start).pod_sets.push_back(assignment);
          longer.back().SumUsage();
        }
      }
    }
    all = std::move(longer);
  }
  return all;
}

// Victims are chosen for one size and one choice of flavors. The room that they leave may then draw
// the preemptor to another, as the trace fungibility-00647f requires.
bool MayChangeItsPlan(const Shape& shape, const std::vector<AdmissionPtr>& victims) {
  const auto spans_flavors = [](const AdmissionPtr& victim) {
    return victim->usage.begin()->first.flavor != victim->usage.rbegin()->first.flavor;
  };
  return shape.size() > 1 || shape[0].min_count || std::ranges::any_of(victims, spans_flavors);
}

// Gives the number of victims that it could judge: all, if the new job alone has preempted.
size_t SubmitAndJudgeTheVictims(RandomSite& random) {
  TestSite& site = random.site;
  const WorkloadSpec preemptor = random.SomeJob();
  const std::vector<std::string> running = Split(site.Running(), ' ');
  site.victims_stop_at_once = false;
  site.Submit(preemptor);
  site.victims_stop_at_once = true;
  std::vector<AdmissionPtr> victims;
  std::vector<Event> stops;
  Used rest;
  bool alone = true;
  for (const auto& [name, id] : site.ids()) {
    const Workload& job = site.Job(name);
    if (job.charged() == nullptr) continue;
    alone = alone && std::ranges::count(running, name) > 0;
    if (!IsStopping(job)) {
      RandomSite::Add(rest, *job.charged()->admission);
      continue;
    }
    alone = alone && job.progress->evictions->message.contains("(UID " + preemptor.uid + ")");
    victims.push_back(job.charged()->admission);
    stops.emplace_back(AttemptVacated{id, job.charged()->number});
  }
  site.core.Step(site.now, stops);
  const Attempt* const attempt = site.Job(preemptor.uid).charged();
  const AdmissionPtr granted = attempt != nullptr ? attempt->admission : nullptr;
  std::vector<Event> again;
  for (const auto& [name, id] : site.ids()) again.emplace_back(JobSubmitted{site.Job(name).spec});
  site.Step(again);
  if (!alone || victims.empty()) return 0;

  EXPECT_NE(granted, nullptr) << preemptor.uid << " did not get the room that it had made";
  if (granted == nullptr) return 0;
  const std::vector<Admission> plans =
      MayChangeItsPlan(*preemptor.shape, victims)
          ? EveryAdmissionOf(*preemptor.shape, random.queues.at(granted->cluster_queue))
          : std::vector{*granted};
  EXPECT_TRUE(std::ranges::any_of(plans, [&](const Admission& plan) {
    return NeedsEveryVictim(random, rest, plan, victims);
  })) << preemptor.uid;
  return victims.size();
}

TEST(Properties, AskingWhatWouldHappenChangesNothing) {
  ForEachSeed([](unsigned seed) {
    RandomSite asked(seed, /*extras=*/true);
    RandomSite left_alone(seed, /*extras=*/true);
    for (int step = 0; step < 30; ++step) {
      for (RandomSite* random : {&asked, &left_alone}) {
        random->site.victims_stop_at_once = seed % 2 == 0;
        ASSERT_TRUE(random->OneIn(8) ? DisturbTheQueues(*random) : DisturbAJob(*random));
        const std::vector<WorkloadSpec> jobs = {random->SomeJob(), random->SomeJob()};
        if (random == &asked) random->site.core.Foresee(jobs);
        for (const WorkloadSpec& job : jobs) random->site.Submit(job);
      }
      ASSERT_EQ(asked.site.core.Dump(), left_alone.site.core.Dump()) << "step " << step;
    }
  });
}

// Gives the number of victims that were foretold.
size_t SubmitAndJudgeTheForecast(RandomSite& random) {
  TestSite& site = random.site;
  const WorkloadSpec job = random.SomeJob();
  const Prospect foretold = site.core.Foresee({job}).at(0).prospect;
  site.core.Step(site.now, {JobSubmitted{job}});
  std::vector<ObjectId> victims;
  std::vector<Event> again;
  for (const auto& [name, id] : site.ids()) {
    const Workload& other = site.Job(name);
    if (IsStopping(other) && other.progress->evictions->message.contains("(UID " + job.uid + ")"))
      victims.push_back(id);
    again.emplace_back(JobSubmitted{other.spec});
  }
  EXPECT_THAT(victims, testing::UnorderedElementsAreArray(foretold.victims)) << job.uid;
  if (const Attempt* const attempt = site.Job(job.uid).charged(); victims.empty()) {
    EXPECT_EQ(attempt != nullptr, foretold.admission != nullptr) << job.uid;
    EXPECT_TRUE(attempt == nullptr || foretold.admission == nullptr ||
                attempt->admission->usage == foretold.admission->usage);
  }
  site.Step(again);
  return foretold.victims.size();
}

TEST(Properties, AForecastComesTrue) {
  size_t victims = 0;
  ForEachSeed([&](unsigned seed) {
    RandomSite random(seed, /*extras=*/false);
    for (int step = 0; step < 30; ++step) victims += SubmitAndJudgeTheForecast(random);
  });
  EXPECT_GT(victims, 100);
}

void ExpectTheListToMatchEachPosition(const QueueSet& queues, const ObjectKey& key) {
  const std::vector<PendingEntry> all = queues.PendingIn(key, 0, 1000).value();
  for (size_t i = 0; i < all.size(); ++i) {
    const Position own = queues.PositionOf(all[i].job).value();
    EXPECT_EQ(key.kind == Kind::kClusterQueue ? own.in_cluster_queue : own.in_local_queue, i);
    EXPECT_EQ(all[i].position.in_cluster_queue, own.in_cluster_queue);
    EXPECT_EQ(all[i].position.in_local_queue, own.in_local_queue);
    EXPECT_EQ(queues.PendingIn(key, i, 1).value().at(0).job, all[i].job);
  }
}

TEST(Properties, TheListOfWhatWaitsAgreesWithEachJobsPosition) {
  ForEachSeed([](unsigned seed) {
    RandomSite random(seed, /*extras=*/false);
    for (int step = 0; step < 80; ++step) ASSERT_TRUE(DisturbAJob(random));
    const QueueSet& queues = random.site.core.queues();
    for (const auto& [name, queue] : random.queues) {
      ExpectTheListToMatchEachPosition(queues, {Kind::kClusterQueue, "", name});
      ExpectTheListToMatchEachPosition(queues, {Kind::kLocalQueue, "ml", name + "a"});
    }
  });
}

TEST(Properties, NoVictimIsNeedless) {
  size_t judged = 0;
  ForEachSeed([&](unsigned seed) {
    RandomSite random(seed, /*extras=*/false);
    for (int step = 0; step < 30; ++step) judged += SubmitAndJudgeTheVictims(random);
  });
  EXPECT_GT(judged, 100);
}

}  // namespace
}  // namespace berth::hub
