// The timeline from the keyboard alone, and on a phone.

import assert from "node:assert/strict";
import axe from "axe-core";
import { rowsOf } from "../figures.js";
import { goTo, listed, selected, selectedTimes, shown } from "../plot.js";
import { seriousFaults } from "./access.js";

export const view = "timeline";

/** @type {Check} */
async function theKeyboardIsEnough(visit) {
  const { page } = visit;
  const focused = () => page.evaluate(() => document.activeElement?.id || document.activeElement?.textContent);
  const step = listed(visit, "-r steps")[5];
  const work = listed(visit, "-r gpu_trace").map(({ start, end }) => ({ start, end }));
  await goTo(visit, `from=${step.start}&to=${step.end}`);
  await page.keyboard.press("/");
  for (let presses = 0; (await focused()) !== "plot"; presses++) {
    assert(presses < 12);
    await page.keyboard.press("Tab");
  }
  /** @param {string} key */
  const press = (key) => page.keyboard.press(key).then(() => selectedTimes(visit));
  const first = await press("ArrowRight");
  const at = work.findIndex(({ start }) => start === first.start);
  assert.deepEqual([await press("ArrowRight"), await press("ArrowLeft")], [work[at + 1], work[at]]);
  await press("l");
  assert.match(await visit.text("#launch"), /^Launched (?!by)/);
  assert.deepEqual(await press("l"), work[at]);
  await press("ArrowUp");
  assert.match((await selected(visit)).on, /ranges$/);
  const below = await press("ArrowDown");
  const next = work[work.findIndex(({ start }) => start === below.start) + 1];
  assert.deepEqual(await press("Shift+ArrowRight"), { start: below.start, end: next.end });

  const gaps = work.slice(1).map((own, before) => ({ start: work[before].end, end: own.start }));
  const inView = gaps.filter(({ start }) => step.start <= start && start < step.end);
  inView.sort((one, other) => other.end - other.start - (one.end - one.start));
  assert.deepEqual([await press("g"), await press("g")], inView.slice(0, 2));
  await press("f");
  assert((await shown(visit)).length < 2 * (inView[1].end - inView[1].start));

  // A link in the details is gone once it has been followed, and a heading is made anew when it is folded.
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  assert.match(`${await focused()}`, /pid 1073/);
  await page.keyboard.press("Enter");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  assert.deepEqual([await focused(), (await selectedTimes(visit)).end], ["plot", inView[1].start]);

  await page.keyboard.press("0");
  await press("i");
  await page.focus("#ran tbody tr");
  await page.keyboard.press("ArrowDown");
  const [, second] = await rowsOf(visit, "ran");
  await page.keyboard.press("Enter");
  assert.equal(await focused(), "plot");
  assert((await selected(visit)).name.includes(second.Name.split(/[<(]/)[0]));
}

/** @type {Check} */
async function noLabelIsCutOnAPhone(visit) {
  await visit.resize(390);
  await visit.page.locator(".landmarks button").first().click();
  await visit.painted();
  const { cut, labels, widths } = await visit.page.evaluate(() => {
    const all = [...document.querySelectorAll("#labels > *, #details :is(td, th, dd, li)")];
    return {
      cut: all.filter((own) => own.scrollWidth > own.clientWidth).map((own) => own.textContent),
      labels: all.length,
      widths: [document.documentElement.scrollWidth, document.getElementById("plot")?.clientWidth ?? 0],
    };
  });
  assert.deepEqual(cut, []);
  assert(labels > 40 && widths[0] <= 390 && widths[1] > 320, `${labels} labels, and widths of ${widths}`);
}

/** @type {Check} */
async function theDetailsHaveNoSeriousFault(visit) {
  await visit.page.evaluate(axe.source);
  await visit.page.locator(".landmarks button").first().click();
  // A step, a gap and a kernel.
  for (const key of ["f", "g", "ArrowRight"]) {
    await visit.page.press("#plot", key);
    for (const theme of ["light", "dark"]) {
      assert.deepEqual(await seriousFaults(visit, { resultTypes: ["violations"] }), [], `${key} in the ${theme}`);
      await visit.page.locator("#theme").dispatchEvent("click");
    }
  }
}

export const onlyInChromium = [theDetailsHaveNoSeriousFault];

/** @type {Checks} */
export const checks = {
  train: [theKeyboardIsEnough],
  garbage: [theDetailsHaveNoSeriousFault],
  late: [noLabelIsCutOnAPhone],
};
