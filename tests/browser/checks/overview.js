// What the first screen must say.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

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
  // Playwright cannot change the system's theme in Firefox.
  if (visit.browser === "chromium") await visit.page.emulateMedia({ colorScheme: "dark" });
  else await visit.press("Dark");
  assert(await isDark());
  await visit.press("Light");
  assert(!(await isDark()));
  if (visit.browser === "chromium") await visit.page.emulateMedia({ colorScheme: "light" });
  await visit.resize(380);
  assert((await visit.page.evaluate(() => document.documentElement.scrollWidth)) <= 380);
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
async function findingsHaveTheirLines(visit) {
  assert.match(await visit.text(".finding .sources"), /^100% at garbage\.py:22 in <module>/);
  await visit.page.getByText("Lines", { exact: true }).click();
  assert.match(await visit.text("#tables"), /garbage\.py:22/);
}

/** @type {Checks} */
export const checks = {
  small: [noticesAndThemes],
  training: [agreesWithTheCommands],
  lines: [findingsHaveTheirLines],
};
