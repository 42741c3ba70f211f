-- Times are milliseconds since 1970, in UTC.

-- One row.
CREATE TABLE hub (
  id TEXT NOT NULL,
  cluster_uid TEXT NOT NULL DEFAULT '',  -- Of the management cluster, if it has had one.
  last_object_id INTEGER NOT NULL,
  revision INTEGER NOT NULL,            -- The last one given to a change.
  forgotten_revision INTEGER NOT NULL,  -- A watch from before this may have missed a deletion.
  -- The term in which this ledger last led; 0 if its hub has never been elected.
  term INTEGER NOT NULL DEFAULT 0,
  -- The resourceVersion of the last recorded change to the management cluster's Workloads, or 0.
  workloads_version INTEGER NOT NULL DEFAULT 0
) STRICT;

-- Objects of every kind. A deleted one stays for a while, so that watches can see it go.
CREATE TABLE objects (
  id INTEGER PRIMARY KEY,
  kind TEXT NOT NULL,
  queued INTEGER NOT NULL,  -- It is a job or a Workload, not configuration.
  namespace TEXT NOT NULL,
  name TEXT NOT NULL,
  uid TEXT NOT NULL,
  labels TEXT NOT NULL,  -- JSON.
  generation INTEGER NOT NULL,
  digest INTEGER NOT NULL,
  fixed_digest INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  deleting_since INTEGER,
  deleted_at INTEGER,
  created_revision INTEGER NOT NULL,
  labels_revision INTEGER NOT NULL,
  revision INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX objects_by_name ON objects (kind, namespace, name) WHERE deleted_at IS NULL;
CREATE INDEX objects_by_revision ON objects (kind, revision);
CREATE INDEX deleted_config ON objects (deleted_at) WHERE deleted_at IS NOT NULL AND NOT queued;

-- Apart from objects, whose rows change often and are scanned by lists.
CREATE TABLE manifests (
  object_id INTEGER PRIMARY KEY REFERENCES objects ON DELETE CASCADE,
  body TEXT NOT NULL  -- JSON.
) STRICT;

CREATE TABLE workloads (
  object_id INTEGER PRIMARY KEY REFERENCES objects ON DELETE CASCADE,
  door TEXT NOT NULL,
  venue TEXT NOT NULL,
  queue TEXT NOT NULL,
  priority_class TEXT NOT NULL,
  priority INTEGER NOT NULL,
  priority_is_fixed INTEGER NOT NULL,  -- The class only says where it came from.
  shape TEXT NOT NULL,  -- JSON.
  ttl_after_finished INTEGER,
  max_execution_time INTEGER,
  active INTEGER NOT NULL,
  obstacle TEXT NOT NULL,
  on_worker_lost TEXT NOT NULL,  -- Empty for its queue's policy.
  companions TEXT NOT NULL,  -- What may be copied to its worker, as in ConfigMap/a,Secret/b.
  in_volcano_queue INTEGER NOT NULL,  -- Otherwise its queue is a LocalQueue.
  ends_if_evicted INTEGER NOT NULL,
  owns_volumes INTEGER NOT NULL,
  predecessors TEXT NOT NULL,  -- The jobs that it comes after, separated by commas.
  followed TEXT NOT NULL DEFAULT '',  -- Those of them that have succeeded.
  attempts_made INTEGER NOT NULL DEFAULT 0,
  succeeded INTEGER NOT NULL DEFAULT 0,
  refusals TEXT NOT NULL DEFAULT '{}',  -- JSON: each worker's words.
  outcome TEXT NOT NULL DEFAULT '',
  finished_at INTEGER,
  failure_reason TEXT NOT NULL DEFAULT '',
  failure TEXT NOT NULL DEFAULT '',
  ran_for INTEGER NOT NULL DEFAULT 0,
  deactivated INTEGER NOT NULL DEFAULT 0,
  variants TEXT NOT NULL DEFAULT '',  -- JSON, if it has any: its reservations and checks.
  evictions TEXT NOT NULL DEFAULT ''  -- JSON, from the first.
) STRICT;

-- Every attempt that is not gone, and the latest few that are.
CREATE TABLE attempts (
  object_id INTEGER NOT NULL REFERENCES objects ON DELETE CASCADE,
  number INTEGER NOT NULL,
  worker TEXT NOT NULL,  -- Empty for one in place.
  state TEXT NOT NULL,
  admission TEXT NOT NULL,  -- JSON.
  started_at INTEGER NOT NULL,
  ended_at INTEGER,
  note TEXT NOT NULL,
  readiness TEXT NOT NULL,
  unready_since INTEGER NOT NULL,
  pods_charged TEXT NOT NULL,  -- For each pod set, separated by commas; empty for all.
  PRIMARY KEY (object_id, number)
) STRICT, WITHOUT ROWID;
CREATE INDEX attempts_with_quota ON attempts (object_id) WHERE ended_at IS NULL;

-- What may exist on a worker: from before it is created until it is seen gone. It has no ON DELETE
-- rule, so nothing can forget a job that still has one.
CREATE TABLE remote_objects (
  object_id INTEGER NOT NULL,
  attempt INTEGER NOT NULL,
  api_version TEXT NOT NULL,
  kind TEXT NOT NULL,
  namespace TEXT NOT NULL,
  name TEXT NOT NULL,
  PRIMARY KEY (object_id, attempt, api_version, kind, namespace, name),
  FOREIGN KEY (object_id, attempt) REFERENCES attempts
) STRICT, WITHOUT ROWID;

-- The status last mirrored from a worker; or, with an attempt of 0, a JobFlow's.
CREATE TABLE statuses (
  object_id INTEGER PRIMARY KEY REFERENCES objects ON DELETE CASCADE,
  attempt INTEGER NOT NULL,
  status TEXT NOT NULL  -- JSON, as the agent sent it.
) STRICT;

-- The latest events of each job.
CREATE TABLE events (
  object_id INTEGER NOT NULL REFERENCES objects ON DELETE CASCADE,
  number INTEGER NOT NULL,
  at INTEGER NOT NULL,
  warning INTEGER NOT NULL,
  reason TEXT NOT NULL,
  message TEXT NOT NULL,
  PRIMARY KEY (object_id, number)
) STRICT, WITHOUT ROWID;

-- Jobs that this hub once sent out, and that the tables above do not know.
CREATE TABLE strays (
  worker TEXT NOT NULL,
  job_uid TEXT NOT NULL,
  attempt INTEGER NOT NULL,
  api_version TEXT NOT NULL,
  kind TEXT NOT NULL,
  namespace TEXT NOT NULL,
  name TEXT NOT NULL,
  admission TEXT NOT NULL,  -- JSON.
  holds_quota INTEGER NOT NULL,
  PRIMARY KEY (worker, job_uid, attempt)
) STRICT, WITHOUT ROWID;

-- What each LocalQueue has used of late, where its ClusterQueue is shared by usage.
CREATE TABLE consumptions (
  namespace TEXT NOT NULL,
  local_queue TEXT NOT NULL,
  amounts TEXT NOT NULL,  -- JSON.
  at INTEGER NOT NULL,
  PRIMARY KEY (namespace, local_queue)
) STRICT, WITHOUT ROWID;

-- The quota that admitted jobs held in each hour. A pod is entered when it gives its quota back.
CREATE TABLE usage (
  hour INTEGER NOT NULL,  -- Since 1970.
  cluster_queue TEXT NOT NULL,
  namespace TEXT NOT NULL,
  local_queue TEXT NOT NULL,
  flavor TEXT NOT NULL,
  resource TEXT NOT NULL,
  amount_hours REAL NOT NULL,
  PRIMARY KEY (hour, cluster_queue, namespace, local_queue, flavor, resource)
) STRICT, WITHOUT ROWID;

-- Digests are SHA-256, in hex.
CREATE TABLE worker_credentials (
  object_id INTEGER PRIMARY KEY REFERENCES objects ON DELETE CASCADE,
  token_digest TEXT NOT NULL,
  token_expires_at INTEGER NOT NULL,
  token_spent INTEGER NOT NULL,
  key_digest TEXT NOT NULL,  -- Of the agent's public key; empty until it joins.
  cluster_marks TEXT NOT NULL  -- Where the worker's kubeconfig has led, if it has one.
) STRICT;

-- Users' tokens, for a hub with no management cluster.
CREATE TABLE tokens (
  name TEXT PRIMARY KEY,
  digest TEXT NOT NULL UNIQUE,
  role TEXT NOT NULL,
  namespaces TEXT NOT NULL,  -- Separated by commas; empty for all.
  created_at INTEGER NOT NULL,
  expires_at INTEGER
) STRICT;
