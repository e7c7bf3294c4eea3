// What the timeline must do.

import assert from "node:assert/strict";

const MS = 1e6;

export const view = "timeline";

/** @type {Check} */
async function zoomAndPan(visit) {
  const { mouse, keyboard } = visit.page;
  const whole = await visit.window();
  const point = await visit.pointAt("stream 7", 5 * MS);
  await mouse.wheel(0, -400);
  await visit.page.waitForFunction(() => /^\d\.\d+ ms/.test(document.getElementById("window")?.textContent ?? ""));
  const near = await visit.window();
  assert(near.length < whole.length / 5);
  assert(Math.abs((await visit.pointAt("stream 7", 5 * MS)).x - point.x) < 15, "the time under the pointer stays");

  await mouse.down();
  await mouse.move(point.x - 200, point.y, { steps: 3 });
  await mouse.up();
  const dragged = await visit.window();
  assert(dragged.length === near.length && dragged.end > near.end);
  await keyboard.press("a");
  assert((await visit.window()).end < dragged.end);
  await keyboard.press("w");
  assert((await visit.window()).length < near.length);
  await visit.press("Zoom out");
  assert.equal((await visit.window()).length, near.length);
  await visit.press("All");
  assert.deepEqual(await visit.window(), whole);
  assert.equal(await visit.text("#summarised"), "");
}

/** @type {Check} */
async function hoverAndLaunch(visit) {
  const gap = await visit.pointAt("stream 7", 1.2 * MS);
  assert.deepEqual([await visit.inkAt(gap), await visit.text("#tooltip")], [0, ""]);
  const kernel = await visit.pointAt("stream 7", 5.5 * MS);
  assert.equal(await visit.inkAt(kernel), 255);
  assert.match(await visit.text("#tooltip"), /^zoo::scale<float>\s+kernel\s+6\.00 ms.*grid\s+8x2x1/s);
  await visit.page.mouse.click(kernel.x, kernel.y);
  assert.match(await visit.text("#details"), /^void zoo::scale<float>\(float\*, float\)/);
  assert.match(await visit.text("#launch"), /^Launched by mockLaunchKernel .* in step › <\/script><b>\./);
  await visit.press("mockLaunchKernel");
  assert.match(await visit.text("#launch"), /^Launched zoo::scale<float>\./);
  assert((await visit.window()).length < 10_000);
}

/** @type {Check} */
async function searchTheTimeline(visit) {
  const other = await visit.pointAt("stream 7", 5.5 * MS);
  await visit.page.fill("#timeline-search", "SMALL");
  assert((await visit.inkAt(other)) < 60, "what does not match is dimmed");
  const found = [];
  for (let press = 0; press < 4; press++) {
    await visit.page.press("#timeline-search", "Enter");
    found.push(await visit.text("#details"));
  }
  assert(found.every((details) => details.startsWith("small")));
  assert.deepEqual([new Set(found).size, found[3]], [3, found[0]]);
}

/** @type {Check} */
async function saysThatItIsFiltered(visit) {
  assert.match(await visit.text("#facts"), /only what passed the filters/);
  assert((await visit.window()).length < 50 * MS);
}

/** @type {Check} */
async function counterTracks(visit) {
  const [idle, busy] = [
    await visit.pointAt("dram_read_bytes", MS / 4),
    await visit.pointAt("dram_read_bytes", 1.5 * MS),
  ];
  assert.match(await visit.text("#tooltip"), /value\s+1\.50 kB/);
  assert((await visit.inkAt(busy)) > 50 && (await visit.inkAt({ x: idle.x, y: idle.y + 20 })) === 0);
  await visit.openTab("Samples");
  assert.deepEqual(await visit.column(0), ["GPU 0", "k"]);
}

/** @type {Check} */
async function summaries(visit) {
  assert.match(await visit.text("#summarised"), /^This trace is large.*--from and --to/);
  assert.deepEqual(await visit.column(3), ["260,000", "1"]);
  await visit.pointAt("stream 7", 500 * MS);
  assert.match(await visit.text("#tooltip"), /^Summary of [\d,]+ events.*busy\s+\d\d\.\d%\s+longest\s+tiny/s);
  for (let zoom = 0; zoom < 20; zoom++) await visit.page.keyboard.press("w");
  assert.match(await visit.text("#summarised"), /^Detail is left out.*--from [\d.]+ms --to [\d.]+ms$/);
  await visit.page.fill("#timeline-search", "long");
  await visit.page.press("#timeline-search", "Enter");
  assert.match(await visit.text("#details"), /^long\s+kernel\s+50\.0 ms/);
}

/** @type {Check} */
async function markersAlone(visit) {
  assert.deepEqual(await visit.column(0), ["alone"]);
  assert.match(await visit.text("#findings"), /no GPU work/);
  await visit.pointAt("thread", MS);
  assert.match(await visit.text("#tooltip"), /^alone\s+range\s+2\.00 ms/);
}

/** @type {Check} */
async function nothingAtAll(visit) {
  assert.match(await visit.text("#timeline"), /no events/);
  assert.notEqual(await visit.text("#health .notice"), "");
}

/** @type {Checks} */
export const checks = {
  small: [zoomAndPan, hoverAndLaunch, searchTheTimeline],
  step: [saysThatItIsFiltered],
  sampled: [counterTracks],
  large: [summaries],
  markers: [markersAlone],
  empty: [nothingAtAll],
};
