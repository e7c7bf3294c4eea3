// The description of a trace, as the crate writes it. Times are nanoseconds on the run's axis.

interface Description {
  title: string;
  isPartial: boolean;
  facts: [label: string, text: string][];
  warnings: string[];
  explanation: Explanation;
  tables: Report[];
  tableNotes: string[];
  listings: { kernels: KernelListing[]; notes: string[] };
}

interface Explanation {
  devices: DeviceTime[];
  findings: Finding[];
  rooflines: Roofline[];
  notes: string[];
}

interface DeviceTime {
  name: string;
  start_ns: number;
  span_ns: number;
  busy_ns: number;
  compute_ns: number;
  exposed_communication_ns: number;
  exposed_copy_ns: number;
  idle_ns: number;
  startup_ns: number;
  idle: { label: string; ns: number; steady_ns: number; ranges: { name: string; ns: number }[] }[];
}

interface Finding {
  at_stake_ns: number;
  share: number;
  title: string;
  subject: string | null;
  device: string;
  evidence: string;
  sources: { file: string; line: number; function: string; share: number; via: string | null; text: string | null }[];
  threads?: { thread: string; frames: string[] }[];
  gaps: string[];
  remedy: string;
}

interface Roofline {
  kernel: string;
  device: string;
  bound: "memory" | "compute";
  share: number;
  total_ns: number;
  flop_per_byte: number | null;
  flop_per_second: number | null;
  roof_flop_per_second: number | null;
  roof_bytes_per_second: number | null;
}

interface KernelListing {
  kernel: string;
  short: string;
  gpu_ns: number;
  launches: number;
  samples: number;
  reasons: { name: string; share: number; meaning: string | null }[];
  /** Code with no line table has no path, and addresses for lines. */
  files: { path: string | null; lines: ListedLine[] }[];
}

interface ListedLine {
  number: number;
  share: number;
  inlined_share: number;
  reason: string | null;
  cause: string | null;
  text: string | null;
}

interface Report {
  /** As `stats -r` takes it. */
  name: string;
  tab: string;
  title: string;
  columns: [label: string, holdsNames: boolean][];
  rows: ReportRow[];
  note: string | null;
}

interface ReportRow {
  /** The value is the number behind a figure, or a kernel's whole name. */
  cells: [text: string, value: number | string | null][];
  histogram: Histogram | null;
}

interface Histogram {
  edges: number[];
  counts: number[];
  isLogarithmic: boolean;
}
