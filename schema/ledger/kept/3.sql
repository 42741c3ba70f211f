BEGIN TRANSACTION;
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
INSERT INTO "attempts" VALUES(6,1,'east','Kept','{"clusterQueue":"team","door":"direct","localQueue":"main","namespace":"ml","podSets":[{"count":1,"name":"main","usage":{"standard":{"cpu":"1"}}}]}',1798629416539,1798629417599,'','Started',1798629417582,'');
INSERT INTO "attempts" VALUES(7,1,'east','Gone','{"clusterQueue":"team","door":"direct","localQueue":"main","namespace":"ml","podSets":[{"count":1,"name":"main","usage":{"standard":{"cpu":"1"}}}]}',1798629417625,1798629417847,'it is deactivated','WaitForStart',1798629417625,'');
INSERT INTO "attempts" VALUES(8,1,'east','Gone','{"clusterQueue":"team","door":"direct","localQueue":"main","namespace":"ml","podSets":[{"count":1,"name":"main","usage":{"standard":{"cpu":"1"}}}]}',1798629417625,1798629417902,'','WaitForStart',1798629417625,'');
INSERT INTO "attempts" VALUES(9,1,'east','Running','{"clusterQueue":"team","door":"direct","localQueue":"main","namespace":"ml","podSets":[{"count":1,"name":"main","usage":{"standard":{"cpu":"2"}}}]}',1798629417847,NULL,'','Started',1798629418870,'');
CREATE TABLE consumptions (
  namespace TEXT NOT NULL,
  local_queue TEXT NOT NULL,
  amounts TEXT NOT NULL,  -- JSON.
  at INTEGER NOT NULL,
  PRIMARY KEY (namespace, local_queue)
) STRICT, WITHOUT ROWID;
CREATE TABLE events (
  object_id INTEGER NOT NULL REFERENCES objects ON DELETE CASCADE,
  number INTEGER NOT NULL,
  at INTEGER NOT NULL,
  warning INTEGER NOT NULL,
  reason TEXT NOT NULL,
  message TEXT NOT NULL,
  PRIMARY KEY (object_id, number)
) STRICT, WITHOUT ROWID;
INSERT INTO "events" VALUES(6,1,1798629416539,0,'Admitted','admitted by ClusterQueue "team", and sent to worker "east" as attempt 1');
INSERT INTO "events" VALUES(6,2,1798629416565,0,'Created','created on worker "east"');
INSERT INTO "events" VALUES(6,3,1798629417599,0,'Completed','completed on worker "east"');
INSERT INTO "events" VALUES(7,1,1798629417625,0,'Admitted','admitted by ClusterQueue "team", and sent to worker "east" as attempt 1');
INSERT INTO "events" VALUES(7,2,1798629417662,0,'Created','created on worker "east"');
INSERT INTO "events" VALUES(7,3,1798629417748,1,'Evicted','it is deactivated');
INSERT INTO "events" VALUES(8,1,1798629417625,0,'Admitted','admitted by ClusterQueue "team", and sent to worker "east" as attempt 1');
INSERT INTO "events" VALUES(8,2,1798629417658,0,'Created','created on worker "east"');
INSERT INTO "events" VALUES(9,1,1798629417847,0,'Admitted','admitted by ClusterQueue "team", and sent to worker "east" as attempt 1');
INSERT INTO "events" VALUES(9,2,1798629417855,0,'Created','created on worker "east"');
CREATE TABLE hub (
  id TEXT NOT NULL,
  cluster_uid TEXT NOT NULL DEFAULT '',  -- Of the management cluster, if it has had one.
  last_object_id INTEGER NOT NULL,
  revision INTEGER NOT NULL,           -- The last one given to a change.
  forgotten_revision INTEGER NOT NULL  -- A watch from before this may have missed a deletion.
, term INTEGER NOT NULL DEFAULT 0, workloads_version INTEGER NOT NULL DEFAULT 0) STRICT;
INSERT INTO "hub" VALUES('c2b9c8f6-1eba-48f5-9915-ec3b12226c0e','',10,57,0,0,0);
CREATE TABLE manifests (
  object_id INTEGER PRIMARY KEY REFERENCES objects ON DELETE CASCADE,
  body TEXT NOT NULL  -- JSON.
) STRICT;
INSERT INTO "manifests" VALUES(1,'{"apiVersion":"kueue.x-k8s.io/v1beta2","kind":"ResourceFlavor","metadata":{},"spec":{}}');
INSERT INTO "manifests" VALUES(2,'{"apiVersion":"kueue.x-k8s.io/v1beta2","kind":"ClusterQueue","metadata":{},"spec":{"namespaceSelector":{},"resourceGroups":[{"coveredResources":["cpu"],"flavors":[{"name":"standard","resources":[{"name":"cpu","nominalQuota":"3"}]}]}]}}');
INSERT INTO "manifests" VALUES(3,'{"apiVersion":"kueue.x-k8s.io/v1beta2","kind":"LocalQueue","metadata":{},"spec":{"clusterQueue":"team"}}');
INSERT INTO "manifests" VALUES(4,'{"apiVersion":"v1","data":{"a":"b"},"kind":"ConfigMap","metadata":{"labels":{"berth.dev/propagate":"true"}}}');
INSERT INTO "manifests" VALUES(5,'{"apiVersion":"berth.dev/v1","kind":"Worker","metadata":{}}');
INSERT INTO "manifests" VALUES(6,'{"apiVersion":"batch/v1","kind":"Job","metadata":{"labels":{"kueue.x-k8s.io/queue-name":"main"}},"spec":{"template":{"spec":{"containers":[{"command":["sh","-c","sleep 0"],"image":"busybox:1.37","name":"main","resources":{"requests":{"cpu":"1"}}}],"restartPolicy":"Never"}}}}');
INSERT INTO "manifests" VALUES(7,'{"apiVersion":"batch/v1","kind":"Job","metadata":{"annotations":{"berth.dev/active":"false"},"labels":{"kueue.x-k8s.io/queue-name":"main"}},"spec":{"template":{"spec":{"containers":[{"command":["sh","-c","sleep infinity"],"image":"busybox:1.37","name":"main","resources":{"requests":{"cpu":"1"}}}],"restartPolicy":"Never","volumes":[{"configMap":{"name":"settings"},"name":"settings"}]}}}}');
INSERT INTO "manifests" VALUES(8,'{"apiVersion":"batch/v1","kind":"Job","metadata":{"labels":{"kueue.x-k8s.io/queue-name":"main"}},"spec":{"template":{"spec":{"containers":[{"command":["sh","-c","sleep infinity"],"image":"busybox:1.37","name":"main","resources":{"requests":{"cpu":"1"}}}],"restartPolicy":"Never","volumes":[{"configMap":{"name":"settings"},"name":"settings"}]}}}}');
INSERT INTO "manifests" VALUES(9,'{"apiVersion":"batch/v1","kind":"Job","metadata":{"labels":{"kueue.x-k8s.io/queue-name":"main"}},"spec":{"template":{"spec":{"containers":[{"command":["sh","-c","sleep infinity"],"image":"busybox:1.37","name":"main","resources":{"requests":{"cpu":"2"}}}],"restartPolicy":"Never"}}}}');
INSERT INTO "manifests" VALUES(10,'{"apiVersion":"batch/v1","kind":"Job","metadata":{"labels":{"kueue.x-k8s.io/queue-name":"main"}},"spec":{"template":{"spec":{"containers":[{"command":["sh","-c","sleep infinity"],"image":"busybox:1.37","name":"main","resources":{"requests":{"cpu":"2"}}}],"restartPolicy":"Never"}}}}');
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
INSERT INTO "objects" VALUES(1,'ResourceFlavor',0,'','standard','a6c55b79-6338-4fdf-af8b-40808ace6b90','{}',1,-2548273434743941389,0,1798629416275,NULL,NULL,2,0,2);
INSERT INTO "objects" VALUES(2,'ClusterQueue',0,'','team','655f3924-d4bb-4eec-9b3f-311d20664e06','{}',1,-5917158955116441924,0,1798629416275,NULL,NULL,3,0,56);
INSERT INTO "objects" VALUES(3,'LocalQueue',0,'ml','main','0c87fe77-8140-40d5-810e-b1e0343235de','{}',1,-6542376199967291277,-3851946775853948371,1798629416275,NULL,NULL,4,0,57);
INSERT INTO "objects" VALUES(4,'ConfigMap',0,'ml','settings','0ee0492a-237a-42bd-a6ac-f312ec0d9c78','{"berth.dev/propagate":"true"}',1,-5820350926567843249,0,1798629416300,NULL,NULL,5,0,5);
INSERT INTO "objects" VALUES(5,'Worker',0,'','east','a7d1e018-b6a5-45a9-9353-0126bc3958cc','{}',1,3429302526914432391,0,1798629416356,NULL,NULL,7,0,53);
INSERT INTO "objects" VALUES(6,'Job',1,'ml','done','f263603a-ac98-4be4-a014-12735f95f1aa','{"kueue.x-k8s.io/queue-name":"main"}',1,-2335682064111687268,-7254213098517939421,1798629416539,NULL,NULL,14,0,21);
INSERT INTO "objects" VALUES(7,'Job',1,'ml','suspended','e89b7114-048d-450a-9d9c-c6073241c6f0','{"kueue.x-k8s.io/queue-name":"main"}',2,-3215151742154089757,-5059244497391575505,1798629417625,NULL,NULL,25,0,43);
INSERT INTO "objects" VALUES(8,'Job',1,'ml','deleted','88853922-ebd1-4bf3-9336-91a52e3c6501','{"kueue.x-k8s.io/queue-name":"main"}',1,5441586632801056614,-5059244497391575505,1798629417625,1798629417796,1798629417902,26,0,50);
INSERT INTO "objects" VALUES(9,'Job',1,'ml','runs','9c014a36-2e74-4636-9758-a684bd44e423','{"kueue.x-k8s.io/queue-name":"main"}',1,4513349580537265894,2516870579684840228,1798629417716,NULL,NULL,34,0,54);
INSERT INTO "objects" VALUES(10,'Job',1,'ml','waits','3a057d93-4a15-4ea5-84f5-f4c285a5f4b8','{"kueue.x-k8s.io/queue-name":"main"}',1,4513349580537265894,2516870579684840228,1798629418916,NULL,NULL,55,0,55);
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
INSERT INTO "remote_objects" VALUES(6,1,'batch/v1','Job','ml','done');
INSERT INTO "remote_objects" VALUES(9,1,'batch/v1','Job','ml','runs');
CREATE TABLE statuses (
  object_id INTEGER PRIMARY KEY REFERENCES objects ON DELETE CASCADE,
  attempt INTEGER NOT NULL,
  status TEXT NOT NULL  -- JSON, as the agent sent it.
) STRICT;
INSERT INTO "statuses" VALUES(6,1,'{"completionTime":"2026-12-30T11:16:57Z","conditions":[{"lastProbeTime":"2026-12-30T11:16:57Z","lastTransitionTime":"2026-12-30T11:16:57Z","message":"Reached expected number of succeeded pods","reason":"CompletionsReached","status":"True","type":"SuccessCriteriaMet"},{"lastProbeTime":"2026-12-30T11:16:57Z","lastTransitionTime":"2026-12-30T11:16:57Z","message":"Reached expected number of succeeded pods","reason":"CompletionsReached","status":"True","type":"Complete"}],"ready":0,"startTime":"2026-12-30T11:16:56Z","succeeded":1,"terminating":0}');
INSERT INTO "statuses" VALUES(7,1,'{"active":1,"ready":0,"startTime":"2026-12-30T11:16:57Z","terminating":0}');
INSERT INTO "statuses" VALUES(8,1,'{"active":1,"ready":0,"startTime":"2026-12-30T11:16:57Z","terminating":0}');
INSERT INTO "statuses" VALUES(9,1,'{"active":1,"ready":1,"startTime":"2026-12-30T11:16:57Z","terminating":0}');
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
CREATE TABLE tokens (
  name TEXT PRIMARY KEY,
  digest TEXT NOT NULL UNIQUE,
  role TEXT NOT NULL,
  namespaces TEXT NOT NULL,  -- Separated by commas; empty for all.
  created_at INTEGER NOT NULL,
  expires_at INTEGER
) STRICT;
INSERT INTO "tokens" VALUES('ci','33deabd4a7640eb03e5802e4896d9165c5e15d1971c04c1eee111a662a7e67e7','user','ml',1798629416326,NULL);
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
INSERT INTO "usage" VALUES(499619,'team','ml','main','standard','cpu',4.33055555555555559028e-04);
CREATE TABLE worker_credentials (
  object_id INTEGER PRIMARY KEY REFERENCES objects ON DELETE CASCADE,
  token_digest TEXT NOT NULL,
  token_expires_at INTEGER NOT NULL,
  token_spent INTEGER NOT NULL,
  key_digest TEXT NOT NULL,  -- Of the agent's public key; empty until it joins.
  cluster_marks TEXT NOT NULL  -- Where the worker's kubeconfig has led, if it has one.
) STRICT;
INSERT INTO "worker_credentials" VALUES(5,'66b492216a8c59c2965fb1063ccad066639607d99e9d8d1d8ff7f8ce1bfc6e49',1798633016356,1,'3bc65c065e6c43b0db677f67d2c384b833ebc4b0a1383eb12b86ae963679bf6a','');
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
INSERT INTO "workloads" VALUES(6,'direct','Worker','main','',0,0,'[{"count":1,"name":"main","requests":{"cpu":"1"}}]',NULL,NULL,1,'','','',0,0,0,'','',1,1,'{}','Succeeded',1798629417599,'','',0,0,'','');
INSERT INTO "workloads" VALUES(7,'direct','Worker','main','',0,0,'[{"count":1,"name":"main","requests":{"cpu":"1"}}]',NULL,NULL,0,'','','ConfigMap/settings',0,0,0,'','',1,0,'{}','',NULL,'','',123,0,'','{"counts":[{"cause":"","count":1,"reason":"Deactivated"}],"last":{"cause":"","reason":"Deactivated"},"message":"it is deactivated"}');
INSERT INTO "workloads" VALUES(8,'direct','Worker','main','',0,0,'[{"count":1,"name":"main","requests":{"cpu":"1"}}]',NULL,NULL,1,'','','ConfigMap/settings',0,0,0,'','',1,0,'{}','',NULL,'','',171,0,'','');
INSERT INTO "workloads" VALUES(9,'direct','Worker','main','',0,0,'[{"count":1,"name":"main","requests":{"cpu":"2"}}]',NULL,NULL,1,'','','',0,0,0,'','',1,0,'{}','',NULL,'','',0,0,'','');
INSERT INTO "workloads" VALUES(10,'direct','Worker','main','',0,0,'[{"count":1,"name":"main","requests":{"cpu":"2"}}]',NULL,NULL,1,'','','',0,0,0,'','',0,0,'{}','',NULL,'','',0,0,'','');
CREATE UNIQUE INDEX objects_by_name ON objects (kind, namespace, name) WHERE deleted_at IS NULL;
CREATE INDEX objects_by_revision ON objects (kind, revision);
CREATE INDEX deleted_config ON objects (deleted_at) WHERE deleted_at IS NOT NULL AND NOT queued;
CREATE INDEX attempts_with_quota ON attempts (object_id) WHERE ended_at IS NULL;
COMMIT;
PRAGMA application_id = 1112691784;
PRAGMA user_version = 3;
