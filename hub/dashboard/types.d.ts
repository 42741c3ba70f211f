/** What an element can hold. */
type Content = Node | string | number | false | null | undefined | Content[];

// What the page reads of the hub's answers. schema/openapi.yaml has the whole of each.

interface Amount {
  text: string;
  value: number;
}

/** Amounts by flavor, then by resource. */
type Usage = Record<string, Record<string, string>>;

interface Headcount {
  pending: number;
  reserving: number;
  admitted: number;
}

interface QueueName {
  kind: string;
  name: string;
}

interface JobName {
  kind?: string;
  resource: string;
  namespace: string;
  name: string;
}

interface Self {
  user: string;
  version: string;
  time: string;
  hasManagementCluster: boolean;
  namespaces?: string[];
}

interface Quota {
  flavor: string;
  resource: string;
  nominal: Amount;
  used: Amount;
  borrowed: Amount;
  limit: Amount;
}

interface QuotaNode extends QueueName, Headcount {
  depth: number;
  hasChildren: boolean;
  parent?: QueueName;
  status: string;
  message?: string;
  quota: Quota[];
  localQueues: (Headcount & { namespace: string; name: string; stopped: boolean; usage: Usage })[];
}

interface Capacity {
  resource: string;
  total: Amount;
  used: Amount;
}

interface FleetWorker {
  name: string;
  status: string;
  since: string;
  message: string;
  cordoned: boolean;
  draining: boolean;
  jobs: number;
  pods: number;
  nodes?: number;
  labels: Record<string, string>;
  capacity: Capacity[];
}

/** A part that the user may not see is left out. */
interface Overview {
  queues?: QuotaNode[];
  workers?: FleetWorker[];
}

interface TrendPoint {
  at: number;
  pending: number;
  reserving: number;
  used: number[];
  nominal: number[];
}

interface Trend {
  now: number;
  quota: { flavor: string; resource: string }[];
  points: TrendPoint[];
}

interface RosterRow extends JobName {
  queue: string;
  state: string;
  worker: string;
  priority: number;
  pods: number;
  creationTimestamp: string;
  reason: string;
}

interface Roster {
  items: RosterRow[];
  continue?: string;
  counts?: Record<string, number>;
}

interface Explanation {
  state: string;
  reason: string;
  creationTimestamp: string;
  cause?: string;
  worker?: string;
  priority?: number;
  priorityClass?: string;
  localQueue?: string;
  queue?: QueueName;
  position?: { inClusterQueue: number };
  pending?: number;
  ahead: { job?: JobName; priority: number }[];
  quota: {
    flavor: string;
    resource: string;
    needed: string;
    free: string;
    limit: string;
    short: string;
    unsuitable?: string;
  }[];
  heldByQueues: { queue: QueueName; jobs: number; usage: Usage; borrowed: Usage }[];
  heldByJobs: { job?: JobName; queue: QueueName; priority: number; since: string; usage: Usage }[];
  workers: { name: string; fit: string; message: string }[];
  remedies: { text: string; command?: string }[];
}

interface Attempt {
  number: number;
  worker: string;
  state: string;
  startTime: string;
  endTime?: string;
  usage: Usage;
  note?: string;
}

interface JobHistory {
  attempts: Attempt[];
  events: { time: string; type: string; reason: string; message: string }[];
}

interface Container {
  name: string;
  init: boolean;
  state: string;
  ready: boolean;
  restarts: number;
}

interface Pod {
  name: string;
  phase: string;
  status: string;
  node?: string;
  creationTimestamp: string;
  containers: Container[];
  defaultContainer: string;
}

interface Pods {
  items: Pod[];
  warnings: { object: string; reason: string; message: string; count: number }[];
  truncated?: boolean;
  message?: string;
}

interface FlowStep {
  name: string;
  dependsOn?: { targets?: string[] };
}

interface Flow {
  metadata: {
    name: string;
    namespace: string;
    creationTimestamp: string;
    annotations: Record<string, string>;
  };
  spec: { flows: FlowStep[] };
  status?: { jobStatusList?: { name: string; state: string; worker?: string }[] };
}

interface FlowList {
  items: Flow[];
  metadata: { continue?: string };
}
