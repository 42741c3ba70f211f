#pragma once

#include "hub/cli/hub_client.h"
#include "hub/cli/options.h"

// berthctl's commands. Each prints its results, and gives an error for main to print. As kubectl
// does, one that is given several objects goes on past a missing one, and fails at the end.
namespace berth::cli {

Status Apply(HubClient& hub, const Options& options);
Status Get(HubClient& hub, const Options& options);
Status Describe(HubClient& hub, const Options& options);
Status Delete(HubClient& hub, const Options& options);
Status Wait(HubClient& hub, const Options& options);
Status Explain(HubClient& hub, const Options& options);
Status Logs(HubClient& hub, const Options& options);
Status Suspend(HubClient& hub, const Options& options);
Status Resume(HubClient& hub, const Options& options);
Status Hold(HubClient& hub, const Options& options);
Status DrainQueues(HubClient& hub, const Options& options);
Status SetPriority(HubClient& hub, const Options& options);
Status Top(HubClient& hub, const Options& options);
Status Usage(HubClient& hub, const Options& options);
Status OpenDashboard(HubClient& hub, const Options& options);
Status AddWorker(HubClient& hub, const Options& options);
Status RemoveWorker(HubClient& hub, const Options& options);
Status CordonWorkers(HubClient& hub, const Options& options);
Status UncordonWorkers(HubClient& hub, const Options& options);
Status DrainWorkers(HubClient& hub, const Options& options);
Status LabelWorker(HubClient& hub, const Options& options);
Status SetWorker(HubClient& hub, const Options& options);
Status Release(HubClient& hub, const Options& options);
Status CreateToken(HubClient& hub, const Options& options);
Status ListTokens(HubClient& hub, const Options& options);
Status RevokeToken(HubClient& hub, const Options& options);
Status Backup(HubClient& hub, const Options& options);
Status ShowAuthority(HubClient& hub, const Options& options);
Status RotateAuthority(HubClient& hub, const Options& options);
Status FinishRotation(HubClient& hub, const Options& options);

// These give the exit code. Doctor finds the hub itself, as that is its first check.
Result<int> Run(HubClient& hub, const Options& options);
Result<int> Doctor(const Options& options);

}  // namespace berth::cli
