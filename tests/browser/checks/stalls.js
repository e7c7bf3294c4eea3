// What the listing of a kernel's stalls must show.

import assert from "node:assert/strict";
import { commandSays } from "../commands.js";
import { assertFigure, rowsOf } from "../figures.js";

export const view = "stalls";

/** @type {Check} */
async function stallsAreThoseOfAnnotate(visit) {
  /** @type {KernelListing[]} */
  const kernels = commandSays(visit, "annotate").kernels;
  const at = kernels.findIndex(({ files }, at) => at > 0 && files[0].path !== null);
  await visit.page.getByLabel("Kernel", { exact: true }).selectOption(String(at));
  const { reasons, files, samples } = kernels[at];
  const [rows, lines] = [
    await rowsOf(visit, "stall"),
    files.flatMap((file) => file.lines).filter((own) => own.share >= 0.002),
  ];
  assert.deepEqual(
    rows.map((row) => Number(row.Line.split(":")[1])),
    lines.map((line) => line.number),
  );
  for (const [at, row] of rows.entries()) assertFigure(row.Share, lines[at].share);
  assert(rows.some((row) => row["Stall reason"] === reasons[0].name));
  assertFigure(await visit.text("#reasons li >> nth=0"), reasons[0].share);
  assert((await visit.text("#reasons")).includes(`${samples.toLocaleString("en-US")} samples`));
  assert(!("Source" in rows[0]));
  assert.match(await visit.text("#stalls"), /view --source/);
}

/** @type {Check} */
async function listingWithSource(visit) {
  await visit.page.getByLabel("Kernel", { exact: true }).selectOption({ label: "lopsided" });
  assert.match(
    await visit.text("#stall"),
    /:32\s+\S+%\s+barrier\s+barrier at line 36\s+for \(int round = 0; round < 16;.*:36\s.*__syncthreads/s,
  );
}

/** @type {Checks} */
export const checks = { stalled: [stallsAreThoseOfAnnotate], quoted: [listingWithSource] };
