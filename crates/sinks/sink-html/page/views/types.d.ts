// What the views beside the timeline are made from. Times are nanoseconds on the run's axis.

interface Description {
  steps: Steps;
  flame: Flame | null;
  lines: { lines: SourceLine[]; notes: string[] };
  memory: { devices: MemoryHistory[]; note: string | null };
}

interface Explanation {
  steps: StepTime[];
  flop_utilization: { flop_per_second: number; share: number | null; is_complete: boolean } | null;
  memory: { device: string; bytes: number; reserved_bytes: number | null; size_bytes: number | null }[];
  energy?: { joules: number; watts: number; joules_per_step: number | null };
  whole_run?: { steps: number; ns: number; longest_ns: number };
  remark: string | null;
}

interface DeviceTime {
  classes: { class: string; ns: number }[];
}

interface Finding {
  kind: string;
  is_fatal: boolean;
  stake: string | null;
  remedy_label: string;
}

interface StepTime {
  kind: string;
  processes: number;
  count: number;
  startup: number;
  slow: number;
  median_ns: number | null;
  p95_ns: number | null;
  gpu_busy: number | null;
}

interface Steps {
  loops: { process: number; title: string; kinds: string[]; steps: PackedStep[] }[];
  /** Of so many steps, only the slowest is here. */
  stride: number;
  notes: string[];
}

type Phase = "start-up" | "typical" | "pause" | "drift" | "interrupted";

type PackedStep = [
  number: number,
  count: number,
  start: number,
  duration: number,
  gpu: number,
  kind: number,
  phase: Phase,
  because: string | null,
  waiting: number | null,
  late: number | null,
];

interface Flame {
  frames: [kind: "user" | "library" | "label" | "work", name: string, file: string, line: number][];
  /** The root is the first. The weights are `Weights` of `src/flame.rs`. */
  nodes: [parent: number, frame: number, weights: number[]][];
  note: string | null;
}

interface Place {
  file: string;
  line: number;
  function: string;
}

interface SourceLine extends Place {
  /** Of the whole run, and after start-up. */
  times: [gpu: number, idle: number, wait: number, operations: number][];
  bytes: number;
  /** It and its neighbours. */
  quoted: [number: number, text: string][];
}

interface MemoryHistory {
  title: string;
  process: number;
  device: number | null;
  size: number | null;
  /** The time of the last allocation that failed. */
  failure: number | null;
  moments: [time: number, inUse: number, reserved: number][];
  /** The changes are the index of a moment, the bytes from then on, and so on. */
  lines: (Place & { via: string | null; changes: number[] })[];
  hasAllLines: boolean;
}

type Heading = Pick<Description, "title" | "isPartial" | "facts" | "warnings">;

/** The description in the page of `gpu-prof diff`. */
interface Comparison extends Heading {
  conclusions: string[];
  regressions: string[];
  sections: Report[];
  sides: Steps[];
}
