// The timeline's part of the description, and what the page makes of it.

interface Description {
  tracks: Track[];
  /** A block's descriptor counts from 1 through the names, and on through the variants. */
  names: [name: string, short: string | null, events: number][];
  variants: [name: number, parameters: SliceDescriptor["parameters"]][];
  /** A stack counts from 1 through these. */
  frames: string[];
  /** Where no event is merged into a summary. */
  detailed: (Span & { process: number })[];
  landmarks: Landmark[];
  timelineNotes: string[];
}

interface Finding {
  instance: Instance | null;
}

/** Where a finding is at its worst. */
interface Instance {
  what: "gap" | "work" | "step" | "delay" | "call" | "moment" | "interval";
  start_ns: number;
  ns: number;
  step: number | null;
  process: number;
  rank: number | null;
  device: number | null;
}

interface Span {
  start: number;
  end: number;
}

/** A typical step, or one of the slowest. */
interface Landmark extends Span {
  isTypical: boolean;
  number: number;
  /** Of a very long run, neighbouring steps are held as one. */
  count: number;
  process: number;
  rank: number | null;
}

interface Track {
  kind: "thread" | "python" | "ranges" | "stream" | "measured" | "counter";
  process: number;
  processName: string;
  rank: number | null;
  device: number | null;
  deviceName: string | null;
  name: string;
  /** Only a counter has one. */
  unit: string | null;
  rows: Row[];
}

/** Where some blocks are among the bytes. */
type Packed = [offset: number, length: number];

interface Row extends Span {
  /** Events shorter than this may be merged. 0 where none is. */
  grain: number;
  place: Packed;
  /** Where there are summaries, the events of each name by themselves. */
  index: [descriptor: number, place: Packed][];
}

/** One array for each field. The value of a slice is its duration. */
type Blocks = Record<
  "start" | "end" | "count" | "sum" | "least" | "most" | "category" | "descriptor" | "firstArrow" | "arrows",
  Float64Array
>;

interface SliceDescriptor {
  name: string;
  short: string;
  /** Of this name, in the whole trace. */
  events: number;
  /** A list is a stack. */
  parameters: [string, string | number | number[]][];
  hue: number;
}

/** A row, with its own blocks or a list of its index. */
interface Lane {
  track: Track;
  row: Row;
  blocks: Blocks;
}

/** One block, and where it is. */
interface Spot extends Lane {
  index: number;
}

/** Of one process or all, and of one device or all. */
interface Interval extends Span {
  process: number | null;
  device: number | null;
}

/** An event with the other ends of its arrows, or an interval. */
type Choice = { spot: Spot; counterparts: Spot[]; interval?: undefined } | { interval: Interval; spot?: undefined };
