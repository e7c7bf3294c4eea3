// What the page of `gpu-prof diff` must say.

import assert from "node:assert/strict";
import { commandPrints } from "../commands.js";
import { printedCells, rowsOf } from "../figures.js";

/** @type {Check} */
async function changesAreThoseOfDiff(visit) {
  const blocks = commandPrints(visit, "diff --fail-over 5%").trim().split("\n\n");
  const conclusions = String(blocks.pop()).split("\n");
  assert.match(conclusions[0], /^A step took/);
  const said = await visit.text("#conclusion.bad");
  for (const line of conclusions) assert(said.includes(line), line);
  assert.match(said, /Regression: .* longer, where noise is/);
  assert.equal(await visit.page.locator(".changes").count(), blocks.length);
  for (const [at, block] of blocks.entries()) {
    const [title, , ...lines] = block.split("\n").filter((line) => !line.startsWith("("));
    assert.equal(await visit.text(`.changes h2 >> nth=${at}`), title);
    const rows = (await rowsOf(visit, `change${at}`)).map((row) => Object.values(row).filter(Boolean));
    // The page has less room for a kernel's name, which comes first there and last on a terminal.
    const figures = rows.map((cells) => cells.slice(1).sort().join());
    for (const line of lines) assert(figures.includes(printedCells(line).slice(0, -1).sort().join()), line);
  }
  assert.equal(await visit.page.locator(".chart path.typical:not(.pale)").count(), 2);
}

/** @type {Checks} */
export const checks = { changes: [changesAreThoseOfDiff] };
