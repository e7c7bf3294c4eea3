// What the tables must do.

import assert from "node:assert/strict";

const MARKUP = "</script><b>";

export const view = "tables";

/** @type {Check} */
async function sortAndSearchTables(visit) {
  assert.deepEqual(await visit.column(0), ["zoo::scale<float>", "tail", "small"]);
  await visit.press("Count");
  assert.deepEqual(await visit.column(3), ["3", "2", "1"]);
  // By their text, 900 us would come after 6.00 ms.
  await visit.press("Avg");
  await visit.press("Avg ↓");
  assert.deepEqual(await visit.column(4), ["100 us", "900 us", "6.00 ms"]);
  await visit.press("Name");
  assert.deepEqual(await visit.column(0), ["small", "tail", "zoo::scale<float>"]);
  await visit.page.fill("#table-search", "TAI");
  assert.deepEqual(await visit.column(0), ["tail"]);

  assert.match(await visit.text("#row .ticks"), /^800 us\s+900 us\s+1\.00 ms$/);
  await visit.page.locator("#row .bars > div").last().hover();
  assert.match(await visit.text("#tooltip"), /^1 launch\s/);
  await visit.page.locator("#row button").click();
  assert.match(await visit.text("#details"), /^tail\s+kernel\s+1\.00 ms/);
}

/** @type {Check} */
async function namesStayText(visit) {
  await visit.openTab("Ranges");
  const wanted = ["step", MARKUP, "<!--", String.raw`a\u{2028}b\u{202e}c`, "<img src=x>"];
  assert.deepEqual((await visit.column(0)).sort(), wanted.sort());
  await visit.page.fill("#timeline-search", MARKUP);
  await visit.page.press("#timeline-search", "Enter");
  assert.equal(await visit.text("#details .name"), MARKUP);
  assert.equal(await visit.page.locator("b, img").count(), 0);
}

/** @type {Check} */
async function countersOfLaunches(visit) {
  assert.equal(await visit.page.locator("#roofline circle").count(), 2);
  await visit.page.locator("#roofline circle.memory").hover();
  assert.match(await visit.text("#tooltip"), /^stream\s+Bound by\s+memory.*FLOP\/B\s+0\.25/s);
  assert.match(await visit.text("#table-notes"), /Times leave out 2 measured launches/);
  await visit.openTab("Ranges");
  assert.deepEqual(await visit.column(0), ["undisturbed"]);
  await visit.openTab("Counters");
  assert((await visit.column(3)).includes("arithmetic_intensity"));
}

/** @type {Checks} */
export const checks = {
  small: [sortAndSearchTables, namesStayText],
  measured: [countersOfLaunches],
};
