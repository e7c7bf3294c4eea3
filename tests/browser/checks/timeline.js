// Moving about in the timeline, and selecting in it.

import assert from "node:assert/strict";
import { commandSays } from "../commands.js";
import { assertFigure, rowsOf } from "../figures.js";
import { clickAt, goTo, inkAt, listed, nanosOf, pointAt, selected, selectedTimes, shown } from "../plot.js";

const MS = 1e6;

export const view = "timeline";

/** @type {Check} */
async function zoomAndPan(visit) {
  const { mouse, keyboard } = visit.page;
  const whole = await shown(visit);
  const point = await pointAt(visit, "stream 7", 5 * MS);
  await mouse.wheel(0, -400);
  await visit.page.waitForFunction(() => /^\d\.\d+ ms/.test(document.getElementById("window")?.textContent ?? ""));
  const near = await shown(visit);
  assert(near.length < whole.length / 5);
  assert(Math.abs((await pointAt(visit, "stream 7", 5 * MS)).x - point.x) < 15, "the time under the pointer stays");

  await keyboard.down("Shift");
  await mouse.down();
  await mouse.move(point.x - 200, point.y, { steps: 3 });
  await mouse.up();
  await keyboard.up("Shift");
  const dragged = await shown(visit);
  assert(dragged.length === near.length && dragged.end > near.end);
  await keyboard.press("a");
  assert((await shown(visit)).end < dragged.end);
  await keyboard.press("w");
  assert((await shown(visit)).length < near.length);
  await visit.press("Zoom out");
  assert.equal((await shown(visit)).length, near.length);
  await visit.press("All");
  assert.deepEqual(await shown(visit), whole);
  assert.equal(await visit.text("#summarised"), "");
}

/** @type {Check} */
async function hoverAndLaunch(visit) {
  const gap = await pointAt(visit, "stream 7", 1.2 * MS);
  assert.equal(await inkAt(visit, gap), 0);
  assert.match(await visit.text("#tooltip"), /^Gap of 2\.0\d ms/);
  const kernel = await pointAt(visit, "stream 7", 5.5 * MS);
  assert.equal(await inkAt(visit, kernel), 255);
  assert.match(await visit.text("#tooltip"), /^zoo::scale<float>\s+kernel\s+6\.00 ms.*grid\s+8x2x1/s);
  await visit.page.mouse.click(kernel.x, kernel.y);
  assert.equal((await selected(visit)).name, "void zoo::scale<float>(float*, float)");
  assert.equal(await visit.text("#in-ranges"), "In ranges step › </script><b>");
  await visit.press("mockLaunchKernel");
  assert.match(await visit.text("#launch"), /^Launched zoo::scale<float>\./);
  assert((await shown(visit)).length < 10_000);
}

/** @type {Check} */
async function aDragSelectsWhatStatsAddsUp(visit) {
  const step = listed(visit, "-r steps")[5];
  await goTo(visit, `from=${step.start}&to=${step.end}`);
  const [from, to] = [0.2, 0.7].map((share) => step.start + share * (step.end - step.start));
  await pointAt(visit, "stream 7", to, step);
  await visit.page.mouse.down();
  await pointAt(visit, "stream 7", from, step);
  await visit.page.mouse.up();
  const { start, end } = await selectedTimes(visit);
  assert(Math.max(Math.abs(start - from), Math.abs(end - to)) < (step.end - step.start) / 500);
  assertFigure((await selected(visit)).name.replace("Interval of ", ""), end - start);

  const command = (await visit.text("#command")).replace("gpu-prof ", "");
  assert.equal(command, `stats --from ${start}ns --to ${end}ns`);
  await visit.page.selectOption("#on-the-host select", "Kind");
  await visit.page.fill("#on-the-host input", "call");
  for (const [table, report, count] of [
    ["ran", "kernels", "Instances"],
    ["did", "api", "Num Calls"],
  ]) {
    /** @type {Record<string, number>[]} */
    const rows = commandSays(visit, `${command} -r ${report}`);
    const own = (await rowsOf(visit, table)).filter(({ Name }) => !/^Mem(cpy|set)/.test(Name));
    own.sort((one, other) => nanosOf(other.Total) - nanosOf(one.Total));
    assert(rows.length > 3 && own.length === rows.length);
    for (const [at, row] of rows.entries()) assertFigure(own[at].Total, row["Total Time (ns)"]);
    assert.deepEqual(own.map((row) => Number(row.Count)).sort(), rows.map((row) => row[count]).sort());
  }
  const work = listed(visit, `--from ${start}ns --to ${end}ns -r gpu_trace`);
  const busy = work.reduce((sum, own) => sum + Math.min(own.end, end) - Math.max(own.start, start), 0);
  assertFigure((await visit.text("#on-the-gpu")).match(/was busy for ([^,]+)/)?.[1] ?? "", busy);
}

/** @type {Check} */
async function aGapSaysWhatTheHostDid(visit) {
  const [gap] = commandSays(visit, "explain").findings[0].gaps;
  const middle = gap.start_ns + gap.ns / 2;
  const work = listed(visit, "-r gpu_trace");
  const next = work.findIndex((own) => own.start > middle);
  await clickAt(visit, "stream 7", middle);
  assert.deepEqual(await selectedTimes(visit), { start: work[next - 1].end, end: work[next].start });
  assert.match((await selected(visit)).name, /^Gap of 24\d ms$/);
  assert.match(await visit.text("#on-the-host"), /was outside any GPU call for 24\d ms/);
  const [{ Name, Line }] = (await rowsOf(visit, "did")).filter(({ Kind }) => Kind === "Python");
  assert.deepEqual([Name, Line], ["collecting garbage", "garbage.py:22"]);
  assert.match(
    await visit.text("#on-the-gpu"),
    /Ran next\s+sm80_xmma_gemm.*Where the host was\s+garbage\.py:22 in <module>/s,
  );
}

/** @type {Check} */
async function detailsHaveTheEndTheRankAndTheStack(visit) {
  const kernel = listed(visit, "-r gpu_trace --rank 3 --steps 10").findLast((own) => /nccl/.test(`${own.Name}`));
  assert(kernel);
  await goTo(visit, `event=${kernel.start}_${kernel.end}`);
  assert.deepEqual(
    [await selectedTimes(visit), (await selected(visit)).rank],
    [{ start: kernel.start, end: kernel.end }, "3"],
  );
  assert.match(await visit.text("#details .stack strong"), /^\w+\.py:\d+ in /);
}

/** @type {Check} */
async function aClickPicksWhatIsSeen(visit) {
  const { page } = visit;
  const wide = { start: 0, end: 40 * MS };
  await page.fill("#timeline-search", "wide");
  await page.press("#timeline-search", "Enter");
  const kernel = await selectedTimes(visit);
  await goTo(visit, `from=${wide.start}&to=${wide.end}`);
  // The kernel is five pixels wide, and each memset a fiftieth of one.
  const { x, y } = await pointAt(visit, "stream 7", kernel.start, wide);
  const picked = [];
  for (let offset = -3; offset < 8; offset++) {
    await page.mouse.move(x + offset, y);
    picked.push((await visit.text("#tooltip strong")).split(" ")[0]);
  }
  assert.match(picked.join(" "), /^(Gap )*(wide ){5,}(Gap ?)*$/);
  await page.mouse.click(x, y);
  assert.equal((await selected(visit)).name, "wide");
  const near = { start: kernel.start - 5000, end: kernel.start + 5000 };
  await goTo(visit, `from=${near.start}&to=${near.end}`);
  await clickAt(visit, "stream 7", kernel.start - 350, near);
  assert.equal((await selected(visit)).memset, "700 ns");
}

/** @type {Check} */
async function backwardKernelsAreInTheRangeAroundBackward(visit) {
  const work = listed(visit, "-r gpu_trace --range backward/5");
  const [first, last] = [work[0], work[work.length - 1]];
  for (const { start, end } of [work[work.length >> 1], last]) {
    await goTo(visit, `event=${start}_${end}`);
    assert.equal(await visit.text("#in-ranges"), "In ranges step › backward");
  }
  await goTo(visit, `from=${first.start}&to=${last.end}`);
  const { x, y } = await pointAt(visit, "ranges", (first.start + last.end) / 2);
  await visit.page.mouse.click(x, y + 18);
  assert.deepEqual(
    [(await selected(visit)).name, await selectedTimes(visit)],
    ["backward", { start: first.start, end: last.end }],
  );
}

/** @type {Check} */
async function saysThatItIsFiltered(visit) {
  assert((await shown(visit)).length < 50 * MS);
  assert.match(await visit.text("#title"), /\(filtered\)$/);
  await visit.show("Overview");
  assert.match(await visit.text("#facts"), /only what passed the filters/);
}

/** @type {Check} */
async function counterTracks(visit) {
  const [idle, busy] = [
    await pointAt(visit, "dram_read_bytes", MS / 4),
    await pointAt(visit, "dram_read_bytes", 1.5 * MS),
  ];
  assert.match(await visit.text("#tooltip"), /value\s+1\.50 kB/);
  assert((await inkAt(visit, busy)) > 50 && (await inkAt(visit, { x: idle.x, y: idle.y + 20 })) === 0);
  await visit.openTab("Samples");
  assert.deepEqual(await visit.column(0), ["GPU 0", "k"]);
}

/** @type {Check} */
async function markersAlone(visit) {
  await pointAt(visit, "thread", MS);
  assert.match(await visit.text("#tooltip"), /^alone\s+range\s+2\.00 ms/);
  await visit.show("Tables");
  assert.deepEqual(await visit.column(0), ["alone"]);
  await visit.show("Overview");
  assert.match(await visit.text("#findings"), /no GPU work/);
}

/** @type {Check} */
async function nothingAtAll(visit) {
  assert.match(await visit.text("#timeline"), /no events/);
  await visit.show("Health");
  assert.notEqual(await visit.text("#health .notice"), "");
}

/** @type {Check} */
async function aClickPicksARealKernelBesideItsMemset(visit) {
  const work = listed(visit, "-r gpu_trace");
  const isKernel = (/** @type {number} */ at) => !`${work[at].Name}`.startsWith("[");
  const afterMemsets = [...work.keys()].filter(
    (at) => at > 0 && isKernel(at) && `${work[at - 1].Name}`.includes("memset"),
  );
  const apart = (/** @type {number} */ at) => (work[at].start - work[at - 1].end) / (work[at].end - work[at].start);
  const nearest = afterMemsets.reduce((best, at) => (apart(at) < apart(best) ? at : best));
  assert(apart(nearest) < 1, "the memset is within a few pixels");
  // The kernel is about five pixels wide.
  const { start, end } = work[nearest];
  const view = { start: start - 100 * (end - start), end: end + 100 * (end - start) };
  await goTo(visit, `from=${view.start}&to=${view.end}`);
  await clickAt(visit, "stream 7", start + (end - start) / 4, view);
  assert.deepEqual(await selectedTimes(visit), { start, end });
}

/** @type {Checks} */
export const checks = {
  small: [zoomAndPan, hoverAndLaunch],
  train: [
    aDragSelectsWhatStatsAddsUp,
    backwardKernelsAreInTheRangeAroundBackward,
    aClickPicksARealKernelBesideItsMemset,
  ],
  garbage: [aGapSaysWhatTheHostDid],
  late: [detailsHaveTheEndTheRankAndTheStack],
  ties: [aClickPicksWhatIsSeen],
  step: [saysThatItIsFiltered],
  sampled: [counterTracks],
  markers: [markersAlone],
  empty: [nothingAtAll],
};
