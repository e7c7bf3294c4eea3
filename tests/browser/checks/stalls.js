// What the listing of a kernel's stalls must show.

import assert from "node:assert/strict";

export const view = "stalls";

/** @type {Check} */
async function listingWithoutSource(visit) {
  await visit.page.selectOption("#listed-kernel", "lopsided");
  assert.match(await visit.text("#listing"), /%\s+barrier\s+barrier at line 36\s+32/);
  assert.match(await visit.text("#stalls"), /view --source/);
  assert.doesNotMatch(await visit.text("main"), /__syncthreads|round </);
  await visit.openTab("Stalls");
  assert.match(await visit.text("#table"), /stalls\.cu:25/);
}

/** @type {Check} */
async function listingWithSource(visit) {
  await visit.page.selectOption("#listed-kernel", "lopsided");
  assert.match(await visit.text("#listing"), /32\s+for \(int round = 0; round < 16;.*36\s+__syncthreads/s);
}

/** @type {Checks} */
export const checks = {
  stalls: [listingWithoutSource],
  quoted: [listingWithSource],
};
