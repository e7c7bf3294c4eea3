// How each device spent its time.

import { html } from "../dom.js";
import { counted, duration, percent, wholePercent } from "../format.js";
import { withTooltip } from "../tooltip.js";

const LEAST_IDLE_SHARE = 0.0005;
/** The parts of a device's time: the style, the label and the field of each. */
const TIME_PARTS = /** @type {const} */ ([
  ["compute", "Compute", "compute_ns"],
  ["communication", "Exposed communication", "exposed_communication_ns"],
  ["copy", "Exposed copies", "exposed_copy_ns"],
  ["idle", "Idle", "idle_ns"],
]);

/** @param {DeviceTime} device */
function timeBar(device) {
  const parts = TIME_PARTS.filter(([, , field]) => device[field] > 0).map(([style, label, field]) =>
    withTooltip(html("span", { class: style, style: `flex-grow: ${device[field] / device.span_ns}` }), label, [
      ["time", duration(device[field])],
      ["share", percent(device[field] / device.span_ns)],
    ]),
  );
  return html("span", { class: "time-bar" }, parts);
}

/** @param {DeviceTime} device */
function timeTable(device) {
  const hasStartup = device.startup_ns > 0;
  /** @type {(style: string, label: (Node | string)[], nanos: number, steady?: number) => HTMLElement} */
  const line = (style, label, nanos, steady) =>
    html("tr", { class: style }, [
      html("td", { class: "names" }, label),
      html("td", {}, [duration(nanos)]),
      html("td", {}, [percent(nanos / (device.span_ns || 1))]),
      hasStartup && html("td", {}, [steady !== undefined && duration(steady)]),
    ]);
  const steadyIdle = device.idle.reduce((sum, cause) => sum + cause.steady_ns, 0);
  const parts = TIME_PARTS.filter(([, , field]) => device[field] > 0).map(([style, label, field]) => {
    const swatch = html("span", { class: `swatch ${style}` });
    return line("", [swatch, label], device[field], field === "idle_ns" ? steadyIdle : undefined);
  });
  const causes = device.idle
    .filter(({ ns }) => ns >= LEAST_IDLE_SHARE * device.span_ns)
    .map(({ label, ns, steady_ns, ranges: [range] }) => {
      const where = range?.ns > ns / 4 && `, ${wholePercent(range.ns / ns)} in ${range.name}`;
      return line("cause", [label, html("span", { class: "quiet", title: where || "" }, [where])], ns, steady_ns);
    });
  const startup = hasStartup && line("quiet", ["Of the whole, start-up"], device.startup_ns);
  const headings = ["", "Time", "Share", "After start\u2011up"].map((label) => html("td", { class: "quiet" }, [label]));
  return html("table", {}, [html("tbody", {}, [hasStartup && html("tr", {}, headings), ...parts, ...causes, startup])]);
}

/** @param {DeviceTime} device */
function classesOf({ classes }) {
  const whole = classes.reduce((sum, own) => sum + own.ns, 0);
  const large = classes.filter(({ ns }) => ns >= 0.005 * whole);
  const words = large.map((own) => `${wholePercent(own.ns / whole)} ${own.class}`).join(", ");
  return large.some((own) => own.class !== "other") && html("p", {}, [`In the steady state, its work is ${words}.`]);
}

/** @param {DeviceTime[]} devices */
export function splitPanel(devices) {
  if (devices.length === 0) return null;
  const list = devices.map((device, at) => {
    const busy = `busy ${percent(device.busy_ns / (device.span_ns || 1))} of ${duration(device.span_ns)}${device.startup_ns > 0 ? ", with start-up" : ""}`;
    const heading = [html("strong", { class: "headline" }, [device.name]), html("span", { class: "quiet" }, [busy])];
    const summary = html("summary", {}, [...heading, timeBar(device)]);
    return html("details", at === 0 ? { open: "" } : {}, [summary, timeTable(device), classesOf(device)]);
  });
  const heading = `Where the time went${devices.length > 1 ? ` on ${counted(devices.length, "device")}` : ""}`;
  return html("div", { id: "split", class: "panel" }, [
    html("h2", {}, [heading]),
    html("div", { class: "scrolls" }, list),
  ]);
}
