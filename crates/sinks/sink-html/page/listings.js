// The source of a kernel, with each line's share of its samples and why its warps stall there.

import { byId, fill, html, prose } from "./dom.js";
import { counted, duration, percent } from "./format.js";

/** A line with less has only its share, and a reason with less is not named. */
const LEAST_STALL_SHARE = 0.01;

/**
 * @param {ListedLine} line
 * @param {boolean} isAddress
 * @param {boolean} followsGap
 */
function listedRow({ number, share, inlined_share, reason, cause, text }, isAddress, followsGap) {
  const isLarge = share >= LEAST_STALL_SHARE;
  const inlined = inlined_share >= LEAST_STALL_SHARE && `${percent(inlined_share)} in inlined code`;
  return html("tr", { class: followsGap ? "after-gap" : "" }, [
    html("td", { class: "share", style: `--share: ${100 * share}%` }, [share >= 0.0005 && percent(share)]),
    html("td", { class: "names" }, [isLarge && reason]),
    html("td", { class: "names quiet" }, [isLarge && [cause, inlined].filter(Boolean).join("; ")]),
    html("td", { class: "quiet" }, [isAddress ? `0x${number.toString(16).padStart(4, "0")}` : String(number)]),
    html("td", { class: "names source" }, [text]),
  ]);
}

/** @param {KernelListing["files"][number]} file */
function listedFile({ path, lines }) {
  const labels = ["Share", "Stall reason", "Instruction", path === null ? "Address" : "Line", path ?? ""];
  const head = labels.map((label, at) => html("th", { class: at % 3 ? "names" : "" }, [label]));
  const rows = lines.map((line, at) =>
    listedRow(line, path === null, at > 0 && line.text !== null && lines[at - 1].number + 1 < line.number),
  );
  return html("table", {}, [html("thead", {}, [html("tr", {}, head)]), html("tbody", {}, rows)]);
}

/** @param {KernelListing} listing */
function listedKernel({ gpu_ns, launches, samples, reasons, files }) {
  const time = launches > 0 ? `${duration(gpu_ns)} in ${counted(launches, "launch", "launches")}, ` : "";
  const items = reasons
    .filter(({ share }) => share >= LEAST_STALL_SHARE)
    .map(({ name, share, meaning }) =>
      html("li", {}, [`${percent(share)} `, html("code", {}, [name]), meaning !== null && `: ${meaning}`]),
    );
  return [
    html("p", { class: "quiet" }, [time + counted(samples, "sample")]),
    html("ul", { class: "sources" }, items),
    html("div", { class: "listed-files" }, files.map(listedFile)),
  ];
}

/** @param {Description["listings"]} listings */
export function showListings({ kernels, notes }) {
  byId("stalls").hidden = byId("stalls-link").hidden = kernels.length === 0;
  if (kernels.length === 0) return;
  const choice = /** @type {HTMLSelectElement} */ (byId("listed-kernel"));
  const options = kernels.map(({ kernel, short }) => html("option", { title: kernel }, [short]));
  const show = () => fill(byId("listing"), listedKernel(kernels[choice.selectedIndex]));
  fill(choice, options).addEventListener("change", show);
  show();
  byId("stalls").append(...notes.map((note) => prose(note, "quiet")));
}
