# Prometheus alerting rules for a hub whose scrape job is called berth-hub.
groups:
  - name: berth
    rules:
      - alert: BerthHubDown
        expr: max(up{job="berth-hub"}) == 0 or absent(up{job="berth-hub"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The hub cannot be scraped. Running jobs go on, but if it is down nothing is admitted.
      - alert: BerthNoLeader
        expr: max(berth_leader) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No replica of the hub leads, so nothing is admitted. Read their logs.
      - alert: BerthCertificateExpiring
        expr: berth_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The hub's {{ $labels.certificate }} certificate expires within a week. Run `berthctl doctor`.
      - alert: BerthManagementClusterUnreachable
        expr: berth_management_cluster_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The hub cannot reach its management cluster. Run `berthctl doctor`.
      - alert: BerthWorkerAway
        expr: berth_worker_status{status=~"Disconnected|ClusterUnreachable"} == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.worker }} is {{ $labels.status }}. Its jobs still hold their quota.
      - alert: BerthWorkerLost
        expr: berth_worker_status{status="Lost"} == 1
        labels: {severity: critical}
        annotations:
          summary: Worker {{ $labels.worker }} is lost. Run `berthctl doctor`.
      - alert: BerthUnknownJobs
        expr: berth_worker_unknown_jobs > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.worker }} has jobs that the ledger does not know. `berthctl describe worker` lists them.
      - alert: BerthQueueInactive
        expr: >
          sum by (cluster_queue) (kueue_pending_workloads) > 0
          and on (cluster_queue) kueue_cluster_queue_status{status="pending"} == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Jobs wait in {{ $labels.cluster_queue }}, which is held or misconfigured.
      - alert: BerthQueueStalled
        expr: >
          sum by (cluster_queue) (kueue_pending_workloads) > 0
          and on (cluster_queue) kueue_reserving_active_workloads == 0
          and on (cluster_queue) kueue_cluster_queue_status{status="active"} == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Jobs wait in {{ $labels.cluster_queue }}, and none runs. Run `berthctl explain` on one.
      - alert: BerthDispatchSlow
        expr: histogram_quantile(0.9, rate(berth_worker_dispatch_duration_seconds_bucket[5m])) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.worker }} takes over 10 s to create a tenth of its jobs.
      - alert: BerthRemovalStuck
        expr: >
          sum by (worker) (berth_gc_objects{state="Removing"}) > 0
          and on (worker) increase(berth_gc_removal_duration_seconds_count[10m]) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.worker }} has jobs to remove, and removes none. Look for finalizers there.
      - alert: BerthLedgerSlow
        expr: histogram_quantile(0.9, rate(berth_ledger_commit_duration_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The ledger's disk takes over 0.5 s for a tenth of its commits, and every decision waits for one.
      - alert: BerthLedgerDiskLow
        expr: berth_ledger_disk_free_bytes < clamp_min(berth_ledger_size_bytes, 2 ^ 30)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The ledger's disk is nearly full. The hub stops when it cannot write.
