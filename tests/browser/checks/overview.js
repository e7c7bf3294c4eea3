// What the first screen must say.

import assert from "node:assert/strict";
import { commandPrints, commandSays } from "../commands.js";
import { addressOf, assertFigure, clickShape, focused } from "../figures.js";

/** @param {string} text */
const plain = (text) => text.replaceAll("`", "").replace(/\s+/g, " ").trim();

/** @type {Check} */
async function theVerdictIsThatOfExplain(visit) {
  const [printed, { findings, devices, steps }] = [
    plain(commandPrints(visit, "explain")),
    commandSays(visit, "explain"),
  ];
  assert(findings.length > 0 && steps.length > 0);
  const tiles = plain(await visit.text("#tiles"));
  const [, median, tail, busy] = printed.match(/median (\S+ \w+), 95th percentile (\S+ \w+), GPU busy (\d+%)/) ?? [];
  assert(tiles.includes(`${median} 95th percentile ${tail}, ${steps[0].count} steps`), tiles);
  assert(tiles.includes(`GPU busy ${busy}`), tiles);
  /** @type {[RegExp, (found: string[]) => string][]} */
  const others = [
    [/Peak memory: (\S+ \w+) in use of (\S+ \w+)/, ([, peak, size]) => `memory ${peak} of ${size}`],
    [/Energy: (\S+ \w+).*?, at (\S+ W), and (\S+ \w+)/, ([, all, watts, each]) => `${all} at ${watts}, ${each} for`],
    [/FLOP utilization: (?:at least )?(\S+%) \(.*? at (\S+ \S+)\)/, ([, share, rate]) => `${share} at ${rate}`],
  ];
  for (const [pattern, wanted] of others) {
    const found = printed.match(pattern);
    if (found) assert(tiles.includes(wanted(found)), `${tiles} lacks ${wanted(found)}`);
  }

  const cards = (await visit.page.locator(".finding").allTextContents()).map(plain);
  assert.equal(cards.length, findings.length);
  for (const [at, { title, evidence, remedy, at_stake_ns, sources }] of findings.entries()) {
    for (const part of [title, evidence, remedy]) assert(cards[at].includes(plain(part)), `${cards[at]} lacks ${part}`);
    for (const { file, line } of sources) assert(cards[at].includes(`% at ${file.split("/").pop()}:${line}`));
    const [stake] = cards[at].match(/(Estimated saving:|That is) \S+ \w+, \d+% of [^.]+\./) ?? [""];
    assertFigure(stake, at_stake_ns, title);
    assert(printed.includes(stake), stake);
  }
  const split = await visit.text("#split");
  assert(printed.includes(split.match(/In the steady state.*/)?.[0] ?? "its work is"), split);
  assertFigure(split.match(/busy (\S+)/)?.[1] ?? "", devices[0].busy_ns / devices[0].span_ns);
  assertFigure(split.match(/Compute\s+(\S+ \w+)/)?.[1] ?? "", devices[0].compute_ns);
  assertFigure(split.match(/Idle\s+(\S+ \w+)/)?.[1] ?? "", devices[0].idle_ns);
  assert.deepEqual([await visit.text("#simulated"), await visit.text(".report")], ["", ""]);
  assert.doesNotMatch(await visit.text("#facts"), /filters/);
}

/** @type {Check} */
async function aBadEndComesFirst(visit) {
  const [{ title, evidence, sources }] = commandSays(visit, "explain").findings;
  const report = plain(await visit.text("#facts + .report.bad"));
  assert(report.startsWith(`${title} ${plain(evidence)}`), report);
  assert(report.includes(`${sources[0].file.split("/").pop()}:${sources[0].line} in ${sources[0].function}`), report);
  assert.doesNotMatch(await visit.text("main"), /no known fault/);
}

/** @type {Check} */
async function aSlowStepCanBeClicked(visit) {
  const steps = commandSays(visit, "stats -r steps");
  const slow = steps.filter((/** @type {{Phase: string}} */ step) => step.Phase === "pause");
  /** @param {Record<string, number>} step */
  const assertOpen = async ({ "Start (ns)": start, "Duration (ns)": ns }) => {
    assert.equal((await addressOf(visit)).get("interval"), `${start}_${start + ns}`);
    assert(await visit.page.locator("#plot").isVisible());
    await visit.page.evaluate(() => history.back());
    await visit.page.locator("#steps").waitFor();
  };
  await clickShape(visit, "#steps .slow.pale");
  await assertOpen(slow[0]);
  const slowest = slow.toSorted(
    (/** @type {any} */ a, /** @type {any} */ b) => b["Duration (ns)"] - a["Duration (ns)"],
  )[0];
  assert.match(await visit.text(".chip"), new RegExp(`^Step ${slowest.Step}: .*, ${slowest["Slow Because"]}`));
  await visit.page.locator(".chip").first().click();
  await assertOpen(slowest);

  await visit.page.locator("#steps .chart").press("End");
  await visit.page.keyboard.press("ArrowLeft");
  const [, number, ns, gpu] =
    (await visit.text("#steps .readout")).match(/Step (\d+): duration (.*?), GPU time (.*)/) ?? [];
  assert.equal(Number(number), steps.at(-2).Step);
  assertFigure(ns, steps.at(-2)["Duration (ns)"]);
  assertFigure(gpu, steps.at(-2)["GPU Time (ns)"]);
  await visit.page.keyboard.press("Enter");
  await focused(visit);
  await assertOpen(steps.at(-2));
  assert.match(await focused(visit), /^The duration of each step/);
}

/** @type {Check} */
async function noticesAndThemes(visit) {
  assert.match(await visit.text("#simulated"), /^SIMULATED/);
  await visit.show("Health");
  assert.match(await visit.text("#health"), /5 records/);
  assert.equal(plain(await visit.text("nav")), "Overview Timeline Tables Health1");
  const isDark = async () => {
    await visit.painted();
    return visit.page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)) < 128);
  };
  assert(!(await isDark()));
  // Playwright cannot change the system's theme in Firefox.
  if (visit.browser === "chromium") await visit.page.emulateMedia({ colorScheme: "dark" });
  else await visit.press("Dark");
  assert(await isDark());
  await visit.press("Light");
  assert(!(await isDark()));
  if (visit.browser === "chromium") await visit.page.emulateMedia({ colorScheme: "light" });
}

/** @type {Checks} */
export const checks = {
  small: [noticesAndThemes],
  model: [theVerdictIsThatOfExplain],
  job: [theVerdictIsThatOfExplain],
  paused: [theVerdictIsThatOfExplain, aSlowStepCanBeClicked],
  faulted: [aBadEndComesFirst],
  hung: [aBadEndComesFirst],
  exhausted: [aBadEndComesFirst],
};
