// Why the program failed or is slow, with its lines.

import { navigate } from "../address.js";
import { button, html, prose } from "../dom.js";
import { duration, placeOf, wholePercent } from "../format.js";
import { instanceLink } from "../places.js";
import { lineOpener } from "./lines.js";

const KINDS_OF_REPORT = ["gpu_fault", "crash", "hang", "out_of_memory", "collective_mismatch"];
/** The others are folded, though their first line shows. */
const MOST_OPEN = 2;

/** @param {Finding} finding */
const isReport = (finding) => finding.is_fatal || KINDS_OF_REPORT.includes(finding.kind);

/**
 * @param {Finding["sources"][number]} source
 * @param {Description} description
 */
function sourceItem(source, description) {
  const [open, place] = [lineOpener(description, source), placeOf(source)];
  return html("li", { title: source.file }, [
    `${wholePercent(source.share)} at `,
    open ? button(place, open, { class: "link place" }) : html("code", {}, [place]),
    ` in ${source.function}`,
    source.via !== null && html("span", { class: "quiet" }, [`, via ${source.via}`]),
    source.text !== null && html("code", { class: "quoted" }, [source.text]),
  ]);
}

/**
 * A button for the view that has more on it, if there is one.
 * @param {Finding} finding
 * @param {Description} description
 */
function viewLink({ kind, device, subject }, { memory, steps, listings }) {
  const holder = memory.devices.findIndex(({ title }) => title === device);
  const kernel = listings.kernels.findIndex((own) => own.kernel === subject);
  if (["out_of_memory", "memory_growth"].includes(kind) && memory.devices.length > 0) {
    return button("Show the memory", () => navigate({ view: "memory", holder: Math.max(0, holder), moment: null }));
  }
  if (kind === "late_rank" && steps.loops.length > 1)
    return button("Show the ranks", () => navigate({ view: "ranks" }));
  return kernel >= 0 && button("Show its stalls", () => navigate({ view: "stalls", kernel }));
}

/**
 * @param {Finding} finding
 * @param {Description} description
 */
function findingBody(finding, description) {
  const { device, evidence, sources, threads, gaps, stake, remedy, remedy_label } = finding;
  const advice = prose(remedy, "remedy");
  advice.prepend(html("span", { class: "lead" }, [remedy_label]), " ");
  const items = sources.map((source) => sourceItem(source, description));
  const where = description.explanation.devices.length > 1 && device && `On ${device}.`;
  return [
    prose(evidence),
    items.length > 0 && html("ul", { class: "sources" }, items),
    ...(threads ?? []).map(({ thread, frames }, at) =>
      html("details", at === 0 ? { open: "" } : {}, [
        html("summary", {}, [`Where ${thread} was`]),
        html("pre", {}, [frames.join("\n")]),
      ]),
    ),
    advice,
    !!(stake || where) && prose([stake, where].filter(Boolean).join(" "), "quiet"),
    html("div", { class: "links" }, [instanceLink(finding), viewLink(finding, description)]),
    gaps.length > 0 &&
      html("details", { class: "quiet" }, [
        html("summary", {}, ["The longest gaps"]),
        ...gaps.map((gap) => html("p", {}, [gap])),
      ]),
  ];
}

/**
 * Those of a crash, a hang or a lack of memory.
 * @param {Description} description
 */
export function reports(description) {
  return description.explanation.findings.filter(isReport).map((finding) => {
    const style = `panel report ${finding.is_fatal ? "bad" : ""}`;
    return html("div", { class: style }, [html("h2", {}, [finding.title]), ...findingBody(finding, description)]);
  });
}

/** @param {import("../trace.js").Trace} trace */
export function findingsPanel({ description, shortNames }) {
  const { findings, remark, notes } = description.explanation;
  const others = findings.filter((finding) => !isReport(finding));
  const cards = others.map((finding, rank) => {
    const { title, subject, at_stake_ns, share, stake, sources } = finding;
    const name = subject && shortNames.get(subject);
    const summary = html("summary", {}, [
      html("span", { class: "headline" }, [
        html("strong", {}, [title]),
        !!name && !title.includes(name.slice(0, 12)) && html("span", { class: "quiet" }, [` ${name}`]),
        sources.length > 0 && html("code", { class: "when-folded" }, [placeOf(sources[0])]),
      ]),
      stake !== null &&
        html("span", { class: "stake", title: stake }, [`${duration(at_stake_ns)} · ${wholePercent(share)}`]),
    ]);
    const attributes = { class: "finding", ...(rank < MOST_OPEN && { open: "" }) };
    return html("details", attributes, [summary, ...findingBody(finding, description)]);
  });
  const last = [
    remark !== null && prose(remark, cards.length > 0 ? "quiet" : ""),
    ...notes.map((note) => prose(note, "quiet")),
  ];
  if (cards.length === 0 && !last.some(Boolean)) return null;
  const heading = html("h2", {}, [others.length < findings.length ? "Other findings" : "Findings"]);
  return html("div", { id: "findings", class: "panel" }, [heading, ...cards, ...last]);
}
