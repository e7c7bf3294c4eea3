// Why the program is slow, and how each device spent its time.

import { byId, html, prose } from "./dom.js";
import { counted, duration, percent } from "./format.js";
import { instanceLink } from "./places.js";
import { withTooltip } from "./tooltip.js";

const LEAST_IDLE_SHARE = 0.0005;
/** The parts of a device's time: the style, the label and the field of each. */
const TIME_PARTS = /** @type {const} */ ([
  ["compute", "Compute", "compute_ns"],
  ["communication", "Exposed communication", "exposed_communication_ns"],
  ["copy", "Exposed copies", "exposed_copy_ns"],
  ["idle", "Idle", "idle_ns"],
]);

/** @param {Finding["sources"][number]} source */
function sourceItem({ file, line, function: name, share, via }) {
  const place = `${file.split("/").pop()}${line > 0 ? `:${line}` : ""}`;
  return html("li", { title: file }, [
    `${Math.round(100 * share)}% at `,
    html("code", {}, [place]),
    ` in ${name}`,
    via !== null && html("span", { class: "quiet" }, [`, via ${via}`]),
  ]);
}

/**
 * @param {Explanation} explanation
 * @param {(name: string) => string} shortName
 */
export function showFindings({ findings, devices, notes }, shortName) {
  /** @type {(finding: Finding, rank: number) => HTMLElement} */
  const card = (
    { title, subject, device, at_stake_ns, share, evidence, sources, threads, gaps, remedy, instance },
    rank,
  ) => {
    const summary = html("summary", {}, [
      html("strong", {}, [title]),
      html("span", { class: "subject quiet", title: subject ?? "" }, [
        subject && !title.includes(subject) && shortName(subject),
      ]),
      at_stake_ns > 0 && html("span", { class: "stake" }, [`${duration(at_stake_ns)} · ${Math.round(100 * share)}%`]),
    ]);
    return html("details", { class: "finding", ...(rank === 0 && { open: "" }) }, [
      summary,
      devices.length > 1 && html("p", { class: "quiet" }, [device]),
      prose(evidence),
      sources.length > 0 && html("ul", { class: "sources" }, sources.map(sourceItem)),
      ...(threads ?? []).map(({ thread, frames }) =>
        html("details", {}, [html("summary", {}, [`Where ${thread} was`]), html("pre", {}, [frames.join("\n")])]),
      ),
      gaps.length > 0 && prose(`Longest gaps: ${gaps.join("; ")}.`, "quiet"),
      prose(remedy, "remedy"),
      instanceLink({ instance }),
    ]);
  };
  byId("ranking").hidden = findings.length === 0;
  if (findings.length > 0) byId("findings").append(html("div", { class: "scrolls" }, findings.map(card)));
  else if (devices.length > 0) byId("findings").append(prose("None: no known fault costs much of the steady state."));
  byId("findings").append(...notes.map((note) => prose(note, "quiet")));
}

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
      hasStartup && html("td", { class: "quiet" }, [steady !== undefined && duration(steady)]),
    ]);
  const steadyIdle = device.idle.reduce((sum, cause) => sum + cause.steady_ns, 0);
  const parts = TIME_PARTS.filter(([, , field]) => device[field] > 0).map(([style, label, field]) => {
    const swatch = html("span", { class: `swatch ${style}` });
    return line("", [swatch, label], device[field], field === "idle_ns" ? steadyIdle : undefined);
  });
  const causes = device.idle
    .filter(({ ns }) => ns >= LEAST_IDLE_SHARE * device.span_ns)
    .map(({ label, ns, steady_ns, ranges: [range] }) => {
      const where = range?.ns > ns / 4 && `, ${Math.round((100 * range.ns) / ns)}% in ${range.name}`;
      return line("cause", [label, html("span", { class: "quiet", title: where || "" }, [where])], ns, steady_ns);
    });
  const startup = hasStartup && line("quiet", ["Of the whole, start-up"], device.startup_ns);
  const headings = ["", "Time", "Share", "After start-up"].map((label) => html("td", { class: "quiet" }, [label]));
  return html("table", {}, [html("tbody", {}, [hasStartup && html("tr", {}, headings), ...parts, ...causes, startup])]);
}

/** @param {DeviceTime[]} devices */
export function showTimeSplit(devices) {
  byId("split").hidden = devices.length === 0;
  const list = devices.map((device, at) => {
    const busy = `busy ${percent(device.busy_ns / (device.span_ns || 1))} of ${duration(device.span_ns)}`;
    const heading = [html("strong", { class: "subject" }, [device.name]), html("span", { class: "quiet" }, [busy])];
    const summary = html("summary", {}, [...heading, timeBar(device)]);
    return html("details", at === 0 ? { open: "" } : {}, [summary, timeTable(device)]);
  });
  byId("split").append(html("div", { class: "scrolls" }, list));
  if (devices.length > 1) byId("split").firstElementChild?.append(` on ${counted(devices.length, "device")}`);
}
