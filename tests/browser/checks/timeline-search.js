// Searching the timeline, and what a large trace keeps.

import assert from "node:assert/strict";
import { commandSays } from "../commands.js";
import { rowsOf } from "../figures.js";
import { goTo, inkAt, isInView, listed, pointAt, selected, selectedTimes, shown } from "../plot.js";

export const view = "timeline";

/** @type {(visit: import("../visit.js").Visit, key?: string) => Promise<string>} */
async function step(visit, key = "Enter") {
  await visit.page.keyboard.press(key);
  return visit.text("#matches");
}

/** @type {Check} */
async function matchesThatStartTogetherAreAllFound(visit) {
  const other = await pointAt(visit, "stream 7", 22.1e6);
  await visit.page.fill("#timeline-search", "TWIN");
  assert.equal(await visit.text("#matches"), "10 matches");
  assert((await inkAt(visit, other)) < 60, "what does not match is dimmed");
  const starts = [];
  for (let place = 1; place <= 10; place++) {
    assert.equal(await step(visit), `${place} of 10`);
    starts.push((await selected(visit)).start);
  }
  assert(new Set(starts).size < 10, "some start together");
  assert.deepEqual([await step(visit), await step(visit, "Shift+Enter")], ["1 of 10", "10 of 10"]);
  await visit.page.fill("#timeline-search", "nowhere");
  assert.equal(await step(visit), "No match");
}

/** @type {Check} */
async function searchGoesBothWaysFromTheView(visit) {
  const all = listed(visit, "-r gpu_trace").filter((own) => `${own.Name}`.includes("multi_tensor_apply"));
  const middle = all.findIndex((own, at) => at > all.length / 2 && own.start - all[at - 1].end > 1e6);
  const from = all[middle - 1].end + 1000;
  for (const [key, at] of /** @type {const} */ ([
    ["Enter", middle],
    ["Shift+Enter", middle - 1],
  ])) {
    await goTo(visit, `from=${from}&to=${from + 1000}&find=multi_tensor_apply`);
    assert.equal(await visit.text("#matches"), `${all.length} matches`);
    await visit.page.focus("#timeline-search");
    assert.equal(await step(visit, key), `${at + 1} of ${all.length}`);
    const [{ start, end }, view] = [all[at], await shown(visit)];
    assert.deepEqual(await selectedTimes(visit), { start, end });
    assert(view.start < start && end < view.end && view.length < 100 * (end - start));
  }
}

/** @type {Check} */
async function aMatchIsUnfoldedAndScrolledTo(visit) {
  await visit.resize(1280, 600);
  const { start } =
    listed(visit, "-r gpu_trace --rank 3 --steps 10").findLast((own) => /nccl/.test(`${own.Name}`)) ?? assert.fail();
  await goTo(visit, `from=${start}&to=${start + 1000}&find=ncclDevKernel&fold=0_1_2_3`);
  await visit.page.focus("#timeline-search");
  await step(visit);
  const { rank, on } = await selected(visit);
  assert(rank === "3" && (await isInView(visit, "rank 3", on.split(", ")[1])));
}

/** @type {Check} */
async function aLargeTraceIsSearchedWhole(visit) {
  assert.match(await visit.text("#summarised"), /^This trace is large.*--from and --to/);
  await pointAt(visit, "stream 7", 100e6);
  assert.match(await visit.text("#tooltip"), /^Summary of [\d,]+ events.*busy\s+\d+\.\d%\s+longest\s+rare/s);
  const rare = listed(visit, "-r gpu_trace --kernels rare");
  const count = rare.length.toLocaleString("en-US");
  await visit.page.fill("#timeline-search", "rare");
  assert.equal(await visit.text("#matches"), `${count} matches`);
  assert.equal(await step(visit, "Shift+Enter"), `${count} of ${count}`);
  await goTo(visit, `from=${rare[5000].start - 1}&to=${rare[5000].end + 1e5}&find=rare`);
  assert.match(await visit.text("#summarised"), /^Detail is left out.*--from [\d.]+ms --to [\d.]+ms$/);
  for (const at of [5000, 5001]) {
    assert.equal(await step(visit), `5,00${at - 4999} of ${count}`);
    assert.deepEqual(await selectedTimes(visit), { start: rare[at].start, end: rare[at].end });
  }
  const tiny = commandSays(visit, "stats -r kernels --kernels tiny")[0].Instances.toLocaleString("en-US");
  await visit.page.fill("#timeline-search", "tiny");
  assert.match(await step(visit), new RegExp(`^[\\d,]+( to [\\d,]+)? of ${tiny}$`));
}

/** @type {Check} */
async function aLargeTraceKeepsItsStepsAndInstances(visit) {
  const steps = await visit.page.locator(".landmarks button").all();
  assert.match(await visit.text(".landmarks"), /^Typical step\s+\d+ .*Slowest\s+400 /s);
  for (const step of steps.slice(0, 2)) {
    await step.click();
    const command = (await visit.text("#command")).replace("gpu-prof ", "");
    /** @type {{Name: string, Instances: number}[]} */
    const rows = commandSays(visit, `${command} -r kernels`);
    assert.deepEqual(
      (await rowsOf(visit, "ran")).map(({ Name, Count }) => `${Name} ${Count}`).sort(),
      rows.map((row) => `${row.Name} ${row.Instances}`).sort(),
    );
    assert.doesNotMatch(await visit.text("#details"), /summaries/);
  }
  /** @type {{findings: {instance: Instance}[]}} */
  const { findings } = commandSays(visit, "explain");
  const { start_ns, ns } = findings.find(({ instance }) => instance.what === "work")?.instance ?? assert.fail();
  await goTo(visit, `event=${start_ns}_${start_ns + ns}`);
  assert.match(await visit.text("#launch"), /^Launched by mockLaunchKernel/);
  assert.equal(await visit.text("#summarised"), "This trace is large, but every event in view is drawn.");
}

/** @type {Checks} */
export const checks = {
  ties: [matchesThatStartTogetherAreAllFound],
  train: [searchGoesBothWaysFromTheView],
  late: [aMatchIsUnfoldedAndScrolledTo],
  large: [aLargeTraceIsSearchedWhole, aLargeTraceKeepsItsStepsAndInstances],
};
