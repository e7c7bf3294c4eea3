// The interval that the timeline shows.

const NARROWEST_NANOS = 20;
const AROUND_A_MOMENT = 1e6;
/** Of its length, at each end of what is brought into view. */
const VIEW_MARGIN = 0.01;

export class Viewport {
  /**
   * @param {Span} extent
   * @param {() => void} onChange
   */
  constructor({ start: first, end: last }, onChange) {
    const margin = Math.max(NARROWEST_NANOS, VIEW_MARGIN * (last - first));
    this.extent = { start: first, end: last };
    this.earliest = first - margin;
    this.latest = last + margin;
    this.start = this.earliest;
    this.length = this.latest - this.earliest;
    /** In pixels. */
    this.width = 1;
    this.onChange = onChange;
  }

  get end() {
    return this.start + this.length;
  }

  get nanosPerPixel() {
    return this.length / this.width;
  }

  get isWhole() {
    return this.length >= this.latest - this.earliest;
  }

  /** @param {number} time */
  xOf(time) {
    return (time - this.start) / this.nanosPerPixel;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.start + x * this.nanosPerPixel;
  }

  /**
   * @param {number} time
   * @param {number} share How far from the left `time` is to be, from 0 to 1.
   * @param {number} length
   */
  place(time, share, length) {
    this.length = Math.min(Math.max(length, NARROWEST_NANOS), this.latest - this.earliest);
    this.start = Math.max(this.earliest, Math.min(time - share * this.length, this.latest - this.length));
    this.onChange();
  }

  /**
   * @param {number} factor Above 1 zooms in.
   * @param {number} x What is here stays here.
   */
  zoom(factor, x = this.width / 2) {
    this.place(this.timeAt(x), x / this.width, this.length / factor);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.place(this.timeAt(pixels), 0, this.length);
  }

  /**
   * @param {Span} span
   * @param {number} room The view is this many times as long.
   */
  frame({ start, end }, room = 1 + 4 * VIEW_MARGIN) {
    this.place((start + end) / 2, 0.5, end > start ? room * (end - start) : AROUND_A_MOMENT);
  }

  /**
   * Pans if the span is out of view, and zooms only if the span would be a sliver or would not fit.
   * @param {Span} span
   * @param {number} room
   */
  reach(span, room) {
    const length = span.end - span.start;
    const isSliver = length > 0 ? length < 8 * this.nanosPerPixel : this.length > AROUND_A_MOMENT;
    if (isSliver || length > this.length) this.frame(span, room);
    else if (span.start < this.start || span.end > this.end) this.place(span.start + length / 2, 0.5, this.length);
  }

  /** @param {Span} span */
  shows({ start, end }) {
    return start <= this.end && end >= this.start;
  }

  showAll() {
    this.place(this.earliest, 0, Infinity);
  }
}
