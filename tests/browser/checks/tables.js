// What the tables must do.

import assert from "node:assert/strict";
import { commandPrints, commandSays } from "../commands.js";
import { focused, printedCells, rowsOf } from "../figures.js";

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
  await visit.page.getByLabel("Search the table").fill("TAI");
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
  await visit.show("Timeline");
  await visit.page.fill("#timeline-search", MARKUP);
  await visit.page.press("#timeline-search", "Enter");
  assert.equal(await visit.text("#details .name"), MARKUP);
  assert.equal(await visit.page.locator("b, img").count(), 0);
}

/** @type {Check} */
async function countersOfLaunches(visit) {
  assert.match(await visit.text("#table-notes"), /Times leave out 2 measured launches/);
  await visit.openTab("Ranges");
  assert.deepEqual(await visit.column(0), ["undisturbed"]);
  await visit.openTab("Counters");
  assert((await visit.column(3)).includes("arithmetic_intensity"));
}

/** @type {Check} */
async function everyTableIsThatOfStats(visit) {
  const tabs = { Kernels: "kernels", Modules: "modules", Operators: "operators", Calls: "api", Steps: "steps" };
  for (const [tab, report] of Object.entries(tabs)) {
    await visit.openTab(tab);
    const [, header, ...lines] = commandPrints(visit, `stats -r ${report}`).trim().split("\n");
    const rows = await rowsOf(visit, "table");
    assert.equal(rows.length, lines.length, tab);
    // A terminal shows some columns that are empty throughout, and has more room for names.
    const labels = Object.keys(rows[0]).filter((label) => label !== "Durations");
    assert(
      labels.every(
        (label) => printedCells(header).some((own) => label.startsWith(own)) && rows.some((row) => row[label]),
      ),
      `${labels}`,
    );
    for (const [at, row] of rows.entries()) {
      const figures = Object.values(row).filter((text) => /^\d/.test(text));
      assert.deepEqual(
        figures,
        printedCells(lines[at]).filter((text) => /^\d/.test(text)),
        lines[at],
      );
    }
  }
}

/** @type {Check} */
async function anyColumnIsSearched(visit) {
  const [search, scope] = [visit.page.getByLabel("Search the table"), visit.page.getByLabel("Column to search")];
  await search.fill("900");
  assert.deepEqual(await visit.column(0), ["tail"]);
  await search.fill("1");
  assert((await visit.column(0)).length > 1);
  await scope.selectOption("Count");
  await visit.page.waitForFunction(() => location.hash.includes("table-in"));
  await visit.page.reload();
  await visit.usable();
  assert.deepEqual([await visit.column(0), await visit.text("#tables .count")], [["zoo::scale<float>"], "1 of 3 rows"]);
}

/** @type {Check} */
async function arrowsWalkATable(visit) {
  const { keyboard } = visit.page;
  await visit.page.locator("#table th button").last().press("Tab");
  assert.match(await focused(visit), /^k0\s/);
  for (const [key, row] of Object.entries({ ArrowDown: 1, PageDown: 11, ArrowUp: 10, End: 249, Home: 0 })) {
    await keyboard.press(key);
    assert.match(await focused(visit), new RegExp(`^k${row}\\s`));
    assert.equal(await visit.text("#row .name"), `k${row}`);
  }
  await keyboard.press("Tab");
  await keyboard.press("Tab");
  assert.equal(await focused(visit), "Show in the timeline");
  await visit.page.locator("#table th button").first().press("Enter");
  assert.equal(await focused(visit), "Name");
  await visit.page.getByRole("button", { name: "Show more" }).press("Enter");
  assert.match(await focused(visit), /^k200\s/);
  await keyboard.press("Enter");
  assert.equal(await visit.text("#details .name"), "k200");
}

/** @type {Check} */
async function aRealTableIsSearchedAndWalked(visit) {
  /** @type {{Instances: number}[]} */
  const kernels = commandSays(visit, "stats -r kernels");
  const counts = kernels.map((row) => row.Instances.toLocaleString("en")).filter((count) => count.includes("4"));
  assert(counts.length > 1 && counts.length < kernels.length);
  await visit.page.getByLabel("Column to search").selectOption("Count");
  await visit.page.getByLabel("Search the table").fill("4");
  assert.deepEqual(
    (await rowsOf(visit, "table")).map((row) => row.Count),
    counts,
  );
  await visit.page.locator("#table th button").last().press("Tab");
  await visit.page.keyboard.press("End");
  assert((await focused(visit)).startsWith((await visit.column(0))[counts.length - 1]));
}

/** @type {Checks} */
export const checks = {
  small: [sortAndSearchTables, namesStayText, anyColumnIsSearched],
  long: [arrowsWalkATable],
  model: [everyTableIsThatOfStats, aRealTableIsSearchedAndWalked],
  measured: [countersOfLaunches],
};
