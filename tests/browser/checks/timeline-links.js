// The ways into the timeline: from a finding, and by the address.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { commandSays } from "../commands.js";
import { clickAt, goTo, isInView, selected, selectedTimes, shown } from "../plot.js";

/** @type {Check} */
async function everyFindingLeadsToItsInstance(visit) {
  const { page } = visit;
  await visit.resize(1280, 700);
  /** @type {{findings: {title: string, instance: Instance}[]}} */
  const { findings } = commandSays(visit, "explain");
  assert(findings.length > 0 && (await page.locator(".instance button").count()) === findings.length);
  for (const [at, { title, instance }] of findings.entries()) {
    const link = page.locator(".instance button").nth(at);
    await link.evaluate((own) => own.closest("details")?.setAttribute("open", ""));
    await link.click();
    const [start, end, view] = [instance.start_ns, instance.start_ns + instance.ns, await shown(visit)];
    assert.deepEqual(await selectedTimes(visit), { start, end });
    assert(view.start < start && end < view.end && view.length < 100 * instance.ns, title);
    assert((await visit.text("#details .found")).includes(title));
    assert.equal((await selected(visit)).rank, instance.rank?.toString());
    if (instance.rank !== null) assert(await isInView(visit, `rank ${instance.rank}`, "GPU"), title);
    assert.equal(await page.evaluate(() => document.activeElement?.id), "plot");
    await page.evaluate(() => history.back());
    await page.waitForFunction(() => !location.hash.includes("timeline"));
  }
}

/** @type {Check} */
async function reloadBackAndAPastedLink(visit) {
  const { page } = visit;
  const state = async () => ({
    view: await visit.text("#window"),
    details: await visit.text("#details"),
    search: await page.inputValue("#timeline-search"),
    tracks: await visit.text("#labels"),
  });
  const address = async () => {
    await page.waitForFunction(() => ["event=", "find=gemm", "gpu=1"].every((own) => location.hash.includes(own)));
    return page.evaluate(() => location.hash.slice(1));
  };
  await goTo(visit, "");
  await page.check("#gpu-only");
  await page.fill("#timeline-search", "gemm");
  await page.press("#timeline-search", "Enter");
  const [first, link] = [await state(), await address()];
  assert.match(first.details, /^void cutlass::Kernel2<cutlass_80_simt_sgemm/);

  await page.locator(".landmarks button").nth(1).click();
  await clickAt(visit, "stream 7", (await shown(visit)).end - 100e6);
  const gap = await state();
  assert.match(gap.details, /Gap of/);
  await page.reload();
  await visit.usable();
  assert.deepEqual(await state(), gap);
  await page.evaluate(() => history.go(-2));
  await address();
  assert.deepEqual(await state(), first);
  await visit.open(visit.name, link);
  assert.deepEqual(await state(), first);

  for (const nonsense of ["from=9&to=x&event=1_2_99_-5&process=7&fold=a", "interval=5_1&scroll=-1&exact=1&find=%00"]) {
    await goTo(visit, nonsense);
    await visit.press("All");
    assert((await shown(visit)).length > 1e9);
  }
}

/** @type {Check} */
async function aFileThatWasCutShortSaysSo(visit) {
  const whole = readFileSync(`${visit.name}.html`, "latin1");
  const places = ["<style>", '"importmap"', 'id="blocks"'].map((sign) => whole.indexOf(sign) + 500);
  for (const length of places) {
    writeFileSync("cut.html", whole.slice(0, length), "latin1");
    await visit.page.goto(`${pathToFileURL("cut.html")}?${length}`);
    assert.match(await visit.text("body"), /^This file was cut short.* again\.$/s);
  }
  // The browser may say what it makes of the stump.
  visit.complaints = [];
}

/** @type {Checks} */
export const checks = {
  garbage: [everyFindingLeadsToItsInstance, reloadBackAndAPastedLink, aFileThatWasCutShortSaysSo],
  late: [everyFindingLeadsToItsInstance],
  assert: [everyFindingLeadsToItsInstance],
};
