// The user's lines with their figures and, if the page has it, the source around the chosen one.

import { navigate } from "../address.js";
import { button, fill, html, prose } from "../dom.js";
import { bytes, duration, formatNumber, placeOf } from "../format.js";
import { chosen, followKeys, segments } from "../widgets/choice.js";
import { Table, tableAt } from "../widgets/table.js";

const STAGES = [
  { id: "whole", label: "Whole run" },
  { id: "steady", label: "After start-up" },
];

/** @param {Place} place */
const idOf = ({ file, line, function: name }) => `${file}:${line}:${name}`;

/** 0 for the whole run, and 1 for what follows start-up. */
export const stage = () => STAGES.indexOf(chosen("stage", STAGES));

/** @param {Description} description */
export const stageChoice = ({ explanation }) =>
  explanation.devices.some((own) => own.startup_ns > 0) &&
  segments("stage", "Part of the run", STAGES, { frame: null });

/**
 * What shows that line in this view, if it has figures.
 * @param {Description} description
 * @param {{file: string, line: number}} place
 */
export function lineOpener({ lines: { lines } }, { file, line }) {
  const own = lines.find((own) => own.file === file && own.line === line);
  return own && (() => navigate({ view: "lines", ...tableAt("line", idOf(own)) }));
}

/**
 * @param {SourceLine[]} lines
 * @returns {Column<SourceLine>[]}
 */
function figureColumns(lines) {
  const at = stage();
  /** @type {[string, (line: SourceLine) => number, (value: number) => string][]} */
  const figures = [
    ["GPU time", (own) => own.times[at][0], duration],
    ["GPU idle", (own) => own.times[at][1], duration],
    ["CPU wait", (own) => own.times[at][2], duration],
    ["GPU ops", (own) => own.times[at][3], formatNumber],
    ["Memory at peak", (own) => own.bytes, bytes],
  ];
  return figures.map(([label, of, spell]) => {
    const most = Math.max(1, ...lines.map(of));
    return { label, cell: (own) => [of(own) ? spell(of(own)) : "", of(own)], share: (own) => of(own) / most };
  });
}

/**
 * What is quoted of the file of `line`, in the order of the file.
 * @param {SourceLine[]} lines
 * @param {SourceLine} line
 */
function listing(lines, line) {
  const ofFile = lines.filter((own) => own.file === line.file);
  const texts = [...new Map(ofFile.flatMap((own) => own.quoted))].sort(([one], [other]) => one - other);
  const figures = figureColumns(lines).slice(0, 2);
  const rows = texts.map(([number, text], at) => {
    const own = number === line.line ? line : ofFile.find((own) => own.line === number);
    const cells = figures.map(({ cell, share }) =>
      html("td", { class: "share", style: `--share: ${own ? 100 * Number(share?.(own)) : 0}%` }, [
        own ? cell(own)[0] : "",
      ]),
    );
    const style = `${own === line ? "chosen" : ""} ${at > 0 && texts[at - 1][0] + 1 < number ? "after-gap" : ""}`;
    const source = html("td", { class: "names source" }, [text]);
    return html("tr", { class: style }, [...cells, html("td", { class: "quiet" }, [`${number}`]), source]);
  });
  const labels = [...figures.map(({ label }) => label), "Line", "Source"];
  const head = html(
    "tr",
    {},
    labels.map((label) => html("th", { class: label === "Source" ? "names" : "" }, [label])),
  );
  return html("table", {}, [html("thead", {}, [head]), html("tbody", {}, rows)]);
}

/** @param {Description} description */
export function linesView(description) {
  const { lines, notes } = description.lines;
  const path = html("p", { class: "name" });
  const source = html("div", { id: "source", class: "listing", tabindex: 0, role: "group", "aria-label": "Source" });
  /** @type {SourceLine | undefined} */
  let current;
  const showCallers = () => current && navigate({ view: "flame", frame: null, "flame-search": placeOf(current) });
  const callers = button("Show in the flame graph", showCallers);
  /** @type {Table<SourceLine>} */
  const table = new Table("line", "your lines", {
    idOf: (/** @type {SourceLine} */ line) => idOf(line),
    open: showCallers,
    chose(line) {
      current = line;
      callers.hidden = !line || !description.flame;
      path.textContent = line ? `${line.file}${line.line > 0 ? `:${line.line}` : ""} in ${line.function}` : "";
      source.hidden = !line?.quoted.length;
      if (!line || source.hidden) return;
      const row = /** @type {HTMLElement | null} */ (fill(source, [listing(lines, line)]).querySelector(".chosen"));
      requestAnimationFrame(() => source.scrollTo({ top: (row?.offsetTop ?? 0) - source.clientHeight / 2 }));
    },
  });
  followKeys(["stage"], () => {
    const weight = (/** @type {SourceLine} */ own) => own.times[stage()][0] + own.times[stage()][1];
    const rows = lines.toSorted((one, other) => weight(other) - weight(one));
    table.show(
      [
        { label: "Line", holdsNames: true, cell: (own) => [placeOf(own), `${own.file}:${own.line}`] },
        ...figureColumns(lines),
        { label: "Function", holdsNames: true, cell: (own) => [own.function, null] },
      ],
      rows,
    );
  });
  const meaning =
    "GPU time is that of the work which a line launched. GPU idle is how long the GPU waited while the host was there.";
  return [
    html("div", { class: "panel" }, [
      html("div", { class: "toolbar" }, [html("h2", {}, ["Your lines"]), stageChoice(description), table.controls]),
      table.element,
      html("div", { class: "toolbar chosen-row" }, [path, callers]),
      source,
      ...[meaning, ...notes].map((note) => prose(note, "quiet")),
    ]),
  ];
}
