// What the roofline must show.

import assert from "node:assert/strict";
import { commandSays } from "../commands.js";
import { assertFigure, rowsOf } from "../figures.js";

export const view = "roofline";

/** @type {Check} */
async function theLargestKernelsAreLabelled(visit) {
  /** @type {Roofline[]} */
  const kernels = commandSays(visit, "explain").rooflines;
  const rows = await rowsOf(visit, "roofline0");
  assert.equal(rows.length, kernels.length);
  for (const [at, { bound, share, total_ns, flop_per_byte }] of kernels.entries()) {
    assert.equal(rows[at]["Bound by"], bound);
    assertFigure(rows[at]["Of the roof"], share);
    assertFigure(rows[at].Time, total_ns);
    assertFigure(rows[at]["FLOP/B"], flop_per_byte ?? 0);
  }
  const placed = rows.filter((_, at) => kernels[at].flop_per_byte && kernels[at].flop_per_second);
  assert(placed.length > 1);
  for (const width of [1280, 390]) {
    await visit.resize(width);
    await visit.painted();
    const labels = await visit.page
      .locator(".kernel-label")
      .evaluateAll((all) => all.map((own) => ({ text: own.textContent, ...own.getBoundingClientRect().toJSON() })));
    assert.deepEqual(
      labels.map(({ text }) => text),
      placed.slice(0, 6).map((row) => row.Kernel),
    );
    for (const [at, one] of labels.entries()) {
      const isApart = (/** @type {DOMRect} */ other) =>
        Math.abs(one.top - other.top) > 11 || one.right <= other.left || other.right <= one.left;
      assert(labels.slice(at + 1).every(isApart) && one.right <= width, one.text);
    }
  }
  assert.equal(await visit.page.locator("#roofline circle").count(), placed.length);
}

/** @type {Checks} */
export const checks = { roofs: [theLargestKernelsAreLabelled] };
