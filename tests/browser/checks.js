// What each page must do. The scenarios behind them are in `tests/e2e/view.rs`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

/** @typedef {(visit: import("./visit.js").Visit) => Promise<void>} Check */

const MS = 1e6;
const MARKUP = "</script><b>";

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
  assert.match(await visit.text("#details"), /^tail\s+kernel\s+800 us/);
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
async function noticesAndThemes(visit) {
  assert.match(await visit.text("#simulated"), /^SIMULATED/);
  assert.match(await visit.text("#health"), /5 records/);
  assert.equal(await visit.text("#roofline"), "");
  const isDark = async () => {
    await visit.painted();
    return visit.page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)) < 128);
  };
  assert(!(await isDark()));
  await visit.page.emulateMedia({ colorScheme: "dark" });
  assert(await isDark());
  await visit.press("Light");
  assert(!(await isDark()));
  await visit.page.setViewportSize({ width: 380, height: 700 });
  await visit.painted();
  assert.equal(await visit.page.evaluate(() => document.documentElement.scrollWidth), 380);
}

/** @type {Check} */
async function agreesWithTheCommands(visit) {
  const { findings, devices } = JSON.parse(readFileSync("training.json", "utf8"));
  const titles = findings.map((/** @type {{title: string}} */ finding) => finding.title);
  assert(titles.length > 0);
  assert.equal(await visit.text(".finding strong"), titles.join("\n"));
  assert(
    (await visit.text("#split")).includes(`busy ${((100 * devices[0].busy_ns) / devices[0].span_ns).toFixed(1)}%`),
  );
  const lines = readFileSync("training.txt", "utf8").trim().split("\n").slice(2);
  const totals = lines.map((line) => line.trim().split(/ {2,}/)[1]);
  assert.deepEqual(await visit.column(2), totals);
  assert.deepEqual([await visit.text("#simulated"), await visit.text("#health p")], ["", "All in order."]);
  assert.doesNotMatch(await visit.text("#facts"), /filters/);
}

/** @type {Check} */
async function saysThatItIsFiltered(visit) {
  assert.match(await visit.text("#facts"), /only what passed the filters/);
  assert((await visit.window()).length < 50 * MS);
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

/** @type {Check} */
async function findingsHaveTheirLines(visit) {
  assert.match(await visit.text(".finding .sources"), /^100% at garbage\.py:22 in <module>/);
  await visit.page.getByText("Lines", { exact: true }).click();
  assert.match(await visit.text("#tables"), /garbage\.py:22/);
}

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

/** @type {Record<string, Check[]>} */
export const CHECKS = {
  small: [zoomAndPan, hoverAndLaunch, searchTheTimeline, sortAndSearchTables, namesStayText, noticesAndThemes],
  training: [agreesWithTheCommands],
  step: [saysThatItIsFiltered],
  measured: [countersOfLaunches],
  sampled: [counterTracks],
  large: [summaries],
  lines: [findingsHaveTheirLines],
  stalls: [listingWithoutSource],
  quoted: [listingWithSource],
  markers: [markersAlone],
  empty: [nothingAtAll],
};
