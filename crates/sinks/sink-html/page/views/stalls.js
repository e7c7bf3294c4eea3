// The source of a kernel, with each line's share of its samples and why its warps stall there.

import { fill, html, prose } from "../dom.js";
import { counted, duration, percent } from "../format.js";
import { chosen, followKeys, menu } from "../widgets/choice.js";
import { Table, tableAt } from "../widgets/table.js";

/** A line with less has only its share, and a reason with less is not named. */
const LEAST_STALL_SHARE = 0.01;

/** @typedef {ListedLine & {path: string | null}} StalledLine */

/** @param {StalledLine} line */
function instruction({ cause, inlined_share }) {
  const inlined = inlined_share >= LEAST_STALL_SHARE && `${percent(inlined_share)} in inlined code`;
  return [cause, inlined].filter(Boolean).join("; ");
}

/** @param {StalledLine} line */
const placeIn = ({ path, number }) =>
  path === null ? `0x${number.toString(16).padStart(4, "0")}` : `${path.split("/").pop()}:${number}`;

/** @type {Column<StalledLine>[]} */
const COLUMNS = [
  { label: "Line", holdsNames: true, cell: (own) => [placeIn(own), own.path], style: () => "brief" },
  { label: "Share", cell: ({ share }) => [share >= 0.0005 ? percent(share) : "", share], share: ({ share }) => share },
  {
    label: "Stall reason",
    holdsNames: true,
    cell: (own) => [own.share >= LEAST_STALL_SHARE ? (own.reason ?? "") : "", null],
  },
  {
    label: "Instruction",
    holdsNames: true,
    cell: (own) => [own.share >= LEAST_STALL_SHARE ? instruction(own) : "", null],
  },
  { label: "Source", holdsNames: true, cell: (own) => [own.text ?? "", null], style: () => "source" },
];

/** @param {KernelListing} listing */
function reasonsOf({ gpu_ns, launches, samples, reasons }) {
  const time = launches > 0 ? `${duration(gpu_ns)} in ${counted(launches, "launch", "launches")}, ` : "";
  const large = reasons.filter(({ share }) => share >= LEAST_STALL_SHARE);
  const style = (/** @type {number} */ at) => (at < 7 ? `band${at}` : "rest");
  const bar = reasons.map(({ share }, at) =>
    html("span", { class: at < large.length ? style(at) : "rest", style: `flex-grow: ${share}` }),
  );
  const items = large.map(({ name, share, meaning }, at) =>
    html("li", {}, [
      html("span", { class: `swatch ${style(at)}` }),
      `${percent(share)} `,
      html("code", {}, [name]),
      meaning !== null && `: ${meaning}`,
    ]),
  );
  return [
    html("p", { class: "quiet" }, [time + counted(samples, "sample")]),
    html("span", { class: "time-bar" }, bar),
    html("ul", { class: "sources" }, items),
  ];
}

/** @param {Description["listings"]} listings It has kernels. */
export function stallsView({ kernels, notes }) {
  const options = kernels.map((listing, at) => ({ id: String(at), label: listing.short, listing }));
  const reasons = html("div", { id: "reasons" });
  /** @type {Table<StalledLine>} */
  const table = new Table("stall", "the kernel's lines");
  followKeys(["kernel"], () => {
    const { listing } = chosen("kernel", options);
    fill(reasons, reasonsOf(listing));
    table.show(
      COLUMNS,
      listing.files.flatMap(({ path, lines }) => lines.map((line) => ({ ...line, path }))),
    );
  });
  const toolbar = [html("h2", {}, ["Stalls"]), menu("kernel", "Kernel", options, tableAt("stall")), table.controls];
  const last = notes.map((note) => prose(note, "quiet"));
  return [
    html("div", { class: "panel" }, [html("div", { class: "toolbar" }, toolbar), reasons, table.element, ...last]),
  ];
}
