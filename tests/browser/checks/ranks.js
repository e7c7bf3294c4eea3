// What the heat map of ranks against steps must show.

import assert from "node:assert/strict";
import { commandSays } from "../commands.js";
import { addressOf, assertFigure, clickShape, rowsOf } from "../figures.js";

export const view = "ranks";

/** @typedef {Record<string, number>} Row */

/** @type {Check} */
async function theLateRankStandsOut(visit) {
  /** @type {Row[][]} */
  const [steps, ranks] = [commandSays(visit, "stats -r steps"), commandSays(visit, "stats -r ranks")];
  const [late] = ranks.toSorted((one, other) => other["Late By (ns)"] - one["Late By (ns)"]);
  const rows = await rowsOf(visit, "rank");
  assert.equal(rows.length, ranks.length);
  for (const [at, row] of rows.entries()) assertFigure(row.Waiting, ranks[at]["Waiting (ns)"]);

  await clickShape(visit, "#ranks .heat >> nth=-1");
  const interval = (await addressOf(visit)).get("interval");
  const opened = steps.find((own) => interval === `${own["Start (ns)"]}_${own["Start (ns)"] + own["Duration (ns)"]}`);
  assert.equal(opened?.Rank, late.Rank);
  await visit.show("Ranks");

  for (const key of ["ArrowRight", "ArrowLeft", "ArrowUp", "ArrowDown", "ArrowDown"]) {
    await visit.page.locator("#ranks .chart").press(key);
    const pattern = /^Step (\d+) of rank (\d+): duration (.*?), GPU time (.*?), waiting (.*?), late by (.*)/;
    const [, number, rank, ns, gpu, waiting, lateBy] = (await visit.text("#ranks .readout")).match(pattern) ?? [];
    const step = steps.find((own) => own.Step === Number(number) && own.Rank === Number(rank)) ?? assert.fail(number);
    assertFigure(ns, step["Duration (ns)"]);
    assertFigure(gpu, step["GPU Time (ns)"]);
    const inStep = commandSays(visit, `stats -r ranks --steps ${number}`)[Number(rank)];
    assertFigure(waiting, inStep["Waiting (ns)"], `step ${number} of rank ${rank}`);
    assertFigure(lateBy, inStep["Late By (ns)"], `step ${number} of rank ${rank}`);
  }
  const cells = await visit.page
    .locator("#ranks .chart path:not(.marker)")
    .evaluateAll((all) => all.map((own) => own.getAttribute("d")).join(""));
  assert.equal(cells.split("z").length - 1, steps.length);
}

/** @type {Checks} */
export const checks = { job: [theLateRankStandsOut] };
