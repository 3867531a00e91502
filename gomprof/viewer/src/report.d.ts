// The parts of src/report.rs that the pages show. docs/report-json.md describes each field.

/** Seconds, by the key of a term. */
export type Books = Record<string, number>;

export interface Report {
  devices: Device[];
  file: string;
  command: string[];
  host: string;
  rank: number | null;
  scheduler: string;
  notices: string[];
  elapsed_seconds: number;
  threads: number;
  sequential_seconds: number | null;
  sequential_source: Source | null;
  sequential_is_estimate: boolean;
  process_speedup: number | null;
  parallel_seconds: number;
  parallel_source: Source;
  serial_seconds: number;
  speedup: number | null;
  unrecorded_speedup: number | null;
  recording: { thread_seconds: number };
  cutoff_rate: number | null;
  average_task_seconds: number | null;
  task_overhead: number | null;
  extra_parallel_computation: number | null;
  sync_overhead: Record<string, number>;
  tasks: TaskCounts;
  thread_seconds: number;
  books: Books;
  lanes: { books: Books }[];
  region_count: number;
  regions: Region[];
  work_seconds: number;
  span_seconds: number;
  parallelism: number | null;
  parallelism_is_lower_bound: boolean;
  predictions: Prediction[];
  cpu: { extra_off_cpu_seconds: number | null };
  samples: { seconds: number; runtime_seconds: number } | null;
  functions: SampledFunction[];
  processes: Process[];
  sites: Site[];
  findings: Finding[];
  verdict: Verdict;
  finished: boolean;
  unfinished: Unfinished[];
  deadlock: number[];
}

export interface SampledFunction {
  name: string;
  file: string | null;
  module: string | null;
  self_seconds: number;
  total_seconds: number;
  idle_caused_seconds: number;
  total_idle_caused_seconds: number;
  lines: { line: number; self_seconds: number; total_seconds: number }[];
}

export interface Process {
  pid: number;
  command: string[];
  end: string;
  start_seconds: number;
  elapsed_seconds: number;
  threads: number;
  region_count: number;
  work_seconds: number;
  first_lane: number;
  lane_count: number;
}

export interface Latency {
  count: number;
  median_seconds: number;
  p90_seconds: number;
  p99_seconds: number;
  max_seconds: number;
}

export interface Prediction {
  threads: number;
  seconds: number;
  calibrated_speedup: number;
  is_lower_bound: boolean;
}

export interface Verdict {
  message: string;
  is_unexplained: boolean;
}

export type Source = "marks" | "regions" | "baseline";

export interface TaskCounts {
  created: number;
  enqueued: number;
  immediate: number;
  folded: number;
  total_seconds: number;
}

export interface Region {
  site: number;
  threads: number;
  start_seconds: number;
  end_seconds: number;
  elapsed_seconds: number;
}

export interface Site {
  id: number;
  kind: string;
  name: string;
  file: string | null;
  line: number | null;
  first_line: number | null;
  count: number;
  work_seconds: number;
  wait_seconds: number;
  start_wait_seconds: number;
  idle_caused_seconds: number;
  span_seconds: number;
  functions: { function: number; line: number | null; share: number }[];
  kernel: { blocked_seconds: number } | null;
  blocked_at: { file: string; line: number } | null;
  latency: Latency | null;
  dynamic: DynamicSite | null;
  tasks: TaskSite | null;
  loop: LoopSite | null;
  lock: LockSite | null;
  target: TargetSite | null;
}

export interface DynamicSite {
  requested_threads: number;
  is_measured: boolean;
  sizes: { threads: number; count: number; elapsed_seconds: number }[];
}

export interface DeviceWork {
  kernels: number;
  kernel_seconds: number;
  launch_seconds: number;
  to_device: Copies;
  from_device: Copies;
  on_device: Copies;
}

export interface Copies {
  bytes: number;
  seconds: number;
}

export interface Device extends DeviceWork {
  number: number;
  name: string;
  span_seconds: number;
  idle_seconds: number;
}

export interface TargetSite extends DeviceWork {
  fastest_on: string | null;
  hybrid: { cpu_regions: number; device_regions: number; ratio: number | null } | null;
}

export interface TaskTimes extends TaskCounts {
  cutoff_rate: number;
  median_seconds: number | null;
  p90_seconds: number | null;
  p99_seconds: number | null;
  max_seconds: number | null;
}

export interface TaskSite extends TaskTimes {
  histogram: Bucket[];
  by_depth: (TaskTimes & { depth: number })[];
  created_by: Edge[];
  depends_on: Edge[];
}

export interface Bucket {
  from_seconds: number;
  to_seconds: number;
  count: number;
}

export interface Edge {
  site: number;
  count: number;
}

export interface LoopSite {
  schedule: string;
  executions: number;
  chunks: number | null;
  imbalance: number;
  imbalance_seconds: number;
}

export interface LockSite {
  kind: string;
  contended: number;
  hold_seconds: number;
  wait_caused_seconds: number;
}

export interface Finding {
  kind: string;
  site: number;
  file: string | null;
  line: number | null;
  gain_seconds: number;
  message: string;
  from_seconds: number;
  to_seconds: number;
  sites: { site: number; gain_seconds: number }[];
}

export interface Unfinished {
  lane: number;
  event: string;
  site: number;
  since_seconds: number;
  thread_num: number | null;
  task_site: number | null;
  awaits: string | null;
  awaited_lanes: number[];
  holder_lane: number | null;
  holder_site: number | null;
}

export interface Scale {
  command: string[];
  rows: ScaleRow[];
  growing_loss: string | null;
  verdict: Verdict;
  findings: Finding[];
  notices: string[];
}

export interface ScaleRow {
  threads: number;
  seconds: number;
  speedup: number;
  predicted_speedup: number | null;
  prediction_is_lower_bound: boolean;
  books: Books;
  extra_computation_seconds: number;
}

/** Before, then after. */
export type Pair<T> = [T, T];

export interface Diff {
  files: Pair<string>;
  threads: Pair<number>;
  seconds: Pair<number>;
  books: Pair<Books>;
  sites: SiteDiff[];
  finished: Pair<boolean>;
  notices: string[];
}

export interface SiteDiff {
  kind: string;
  name: string;
  count: Pair<number>;
  work_seconds: Pair<number>;
  wait_seconds: Pair<number>;
  idle_caused_seconds: Pair<number>;
}

/** From src/job/report.rs. */
export interface JobReport {
  folder: string;
  command: string[];
  notices: string[];
  size: number;
  parallel_seconds: number;
  threads: number;
  efficiency: Efficiency | null;
  ranks: Rank[];
  sites: JobSite[];
  findings: Advice[];
}

/** What every kind of finding has. */
export type Advice = Pick<Finding, "kind" | "file" | "line" | "gain_seconds" | "message">;

export interface Efficiency {
  parallel: number;
  load_balance: number;
  communication: number;
  openmp: number;
  openmp_serial: number;
  openmp_balance: number;
  openmp_scheduling: number;
}

export interface Rank {
  file: string;
  rank: number;
  host: string;
  cpus: number[];
  threads: number;
  seconds: number;
  mpi_seconds: number;
  work_seconds: number;
  mpi_calls: number;
  sent_bytes: number;
}

export interface JobSite {
  kind: string;
  name: string;
  seconds: number;
  max_seconds: number;
  max_rank: number;
  calls: number;
  bytes: number;
}
