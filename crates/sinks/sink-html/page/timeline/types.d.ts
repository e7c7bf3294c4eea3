// The timeline's part of the description, and what the page makes of it.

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
