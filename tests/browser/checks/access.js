// What holds for every view: no serious fault of accessibility, nothing cut off on a phone, and the keyboard is enough.

import assert from "node:assert/strict";
import axe from "axe-core";
import { focused } from "../figures.js";

/** @typedef {import("../visit.js").Visit} Visit */

/**
 * The views that each page is there for.
 * @type {Record<string, string[]>}
 */
const VIEWS = {
  model: ["overview", "timeline", "flame", "lines", "tables"],
  job: ["overview", "memory", "ranks"],
  hung: ["overview", "health"],
  source: ["lines"],
  stalled: ["stalls"],
  roofs: ["roofline"],
  changes: ["changes"],
};

/** @type {(visit: Visit, each: (view: string) => Promise<void>) => Promise<void>} */
async function inEachView(visit, each) {
  for (const view of VIEWS[visit.name]) {
    await visit.page.locator(`nav a[href="#view=${view}"]`).press("Enter");
    await visit.painted();
    assert(await visit.page.locator(`section#${view}`).isVisible(), view);
    await each(view);
  }
}

/** @type {(visit: Visit, options: axe.RunOptions) => Promise<string[]>} */
export const seriousFaults = (visit, options) =>
  visit.page.evaluate(async (options) => {
    const { violations } = await /** @type {{axe: typeof axe}} */ (/** @type {unknown} */ (window)).axe.run(options);
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    return serious.map(({ id, nodes }) => `${id} in ${nodes.length}: ${nodes[0].html} ${nodes[0].failureSummary}`);
  }, options);

/** @type {Check} */
async function noSeriousFaultInLightOrDark(visit) {
  await visit.page.evaluate(axe.source);
  const switchTheme = () => visit.page.locator("#theme").dispatchEvent("click");
  await inEachView(visit, async (view) => {
    assert.deepEqual(await seriousFaults(visit, { resultTypes: ["violations"] }), [], view);
    await switchTheme();
    const options = {
      resultTypes: /** @type {["violations"]} */ (["violations"]),
      runOnly: ["color-contrast", "link-in-text-block"],
    };
    assert.deepEqual(await seriousFaults(visit, options), [], `${view} in the dark`);
    await switchTheme();
  });
}
// The rules are about the page and not about the browser, and they take long.
export const onlyInChromium = [noSeriousFaultInLightOrDark];

/** @type {Check} */
async function nothingIsCutOnAPhone(visit) {
  await visit.resize(390);
  await inEachView(visit, async (view) => {
    const cut = await visit.page.evaluate(() => {
      const all = [...document.querySelectorAll("header *, section:not(#timeline) *")].filter((own) =>
        own.checkVisibility(),
      );
      const isCut = (/** @type {Element} */ own) => {
        const box = own.getBoundingClientRect();
        const frame = own instanceof SVGTextElement && own.ownerSVGElement?.getBoundingClientRect();
        if (frame) return box.left < frame.left - 1 || box.right > frame.right + 1;
        const isClipped = getComputedStyle(own).overflowX === "hidden" && own.scrollWidth > own.clientWidth + 1;
        // A frame is as wide as its weight, and its whole name is a tap away.
        return isClipped && own.role !== "treeitem";
      };
      const isWide = document.documentElement.scrollWidth > innerWidth;
      return [...all.filter(isCut).map((own) => own.textContent), ...(isWide ? ["the page"] : [])];
    });
    assert.deepEqual(cut, [], view);
  });
}

/** @type {Check} */
async function noButtonLosesTheFocus(visit) {
  await inEachView(visit, async (view) => {
    if (view === "timeline") return;
    // Each is pressed where the page is quickest, and Back returns from those that lead to another view.
    const lost = await visit.page.evaluate(async (view) => {
      const lost = [];
      const buttons = [...document.querySelectorAll(`#${view} :is(button, summary):not(th *)`)];
      for (const own of /** @type {HTMLElement[]} */ (buttons).slice(0, 14)) {
        if (!own.checkVisibility()) continue;
        own.focus();
        own.click();
        if (document.activeElement === document.body || !document.activeElement?.checkVisibility())
          lost.push(own.textContent);
        if (!document.getElementById(view)?.hidden) continue;
        await new Promise((done) => {
          addEventListener("popstate", done, { once: true });
          history.back();
        });
        if (document.activeElement !== own) lost.push(`${own.textContent}, after Back`);
      }
      return lost;
    }, view);
    assert.deepEqual(lost, [], view);
    await focused(visit);
  });
}

/** @type {Checks} */
export const checks = Object.fromEntries(
  Object.keys(VIEWS).map((page) => [page, [noSeriousFaultInLightOrDark, nothingIsCutOnAPhone]]),
);
for (const page of ["model", "job"]) checks[page].push(noButtonLosesTheFocus);
