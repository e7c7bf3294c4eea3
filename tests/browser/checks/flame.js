// What the flame graph must show.

import assert from "node:assert/strict";
import { commandPrints } from "../commands.js";
import { assertFigure, focused } from "../figures.js";

export const view = "flame";

/**
 * The weight of each stack and of all that it calls.
 * @type {(visit: import("../visit.js").Visit, flags: string) => Map<string, number>}
 */
function folded(visit, flags) {
  const sums = new Map();
  for (const line of commandPrints(visit, `export --sink folded=- ${flags}`).trim().split("\n")) {
    const frames = ["All", ...line.slice(0, line.lastIndexOf(" ")).split(";")];
    for (const path of frames.map((_, at) => frames.slice(0, at + 1).join(";"))) {
      sums.set(path, (sums.get(path) ?? 0) + Number(line.slice(line.lastIndexOf(" "))));
    }
  }
  return sums;
}

/**
 * Each frame that is drawn, with the stack that its place on the screen gives it.
 * @param {import("../visit.js").Visit} visit
 */
async function drawn(visit) {
  await visit.painted();
  return visit.page.locator("#flames > div").evaluateAll((items) => {
    /** @type {{path: string, figure: string, box: Omit<DOMRect, "toJSON">, width: number, isWork: boolean}[]} */
    const all = [];
    for (const item of items) {
      const [box, [, name, figure]] = [
        item.getBoundingClientRect().toJSON(),
        item.ariaDescription?.match(/(.*): (.*)/) ?? [],
      ];
      const middle = box.left + box.width / 2;
      const above = all.findLast((own) => own.box.top < box.top && own.box.left < middle && middle < own.box.right);
      const path = above ? `${above.path};${name}` : name;
      all.push({ path, figure, box, width: box.width, isWork: item.classList.contains("of-work") });
    }
    return all;
  });
}

/** @type {Check} */
async function eachFrameIsAsInTheFoldedExport(visit) {
  await visit.press("With libraries");
  const weights = visit.name === "job" ? { "Memory at peak": "memory" } : { "GPU time": "gpu", "GPU idle": "idle" };
  for (const [label, weight] of Object.entries(weights)) {
    await visit.press(label);
    const [sums, all] = [folded(visit, `--sink-option weight=${weight}`), await drawn(visit)];
    assert(all.length > 5);
    // The export has more room for the name of a kernel.
    for (const { path, figure, width } of all.filter((own) => !own.isWork || sums.has(own.path))) {
      assertFigure(figure, Number(sums.get(path)), path);
      assert(Math.abs(width - (all[0].width * Number(sums.get(path))) / Number(sums.get("All"))) < 1, path);
    }
  }
}

/** @type {Check} */
async function zoomSearchAndKeys(visit) {
  const { keyboard } = visit.page;
  await visit.press("Your code");
  const whole = await drawn(visit);
  assert.equal(await visit.page.locator("#flames .of-library").count(), 1, "only the root");
  await visit.page.locator("#flames > div").first().focus();
  // The first frame that has a neighbour, and then that one.
  const fork = whole.findIndex((own, at) => at > 0 && own.box.top === whole[at - 1].box.top);
  const { path } = whole[fork];
  for (const _ of path.split(";").slice(1)) await keyboard.press("ArrowDown");
  await keyboard.press("ArrowRight");
  const name = await focused(visit);
  await keyboard.press("Enter");
  assert.equal(await focused(visit), name);
  await visit.page.reload();
  await visit.usable();
  assert.deepEqual(
    [whole[fork].width < whole[0].width, (await drawn(visit)).find((own) => own.path === path)?.width],
    [true, whole[0].width],
  );
  await visit.page.locator("#flames > div").first().click();
  assert.equal((await drawn(visit)).length, whole.length);

  await visit.page.getByLabel("Search the frames").fill("(BACKWARD)");
  const passes = [...folded(visit, "--sink-option weight=gpu")].filter(([path]) => path.endsWith(";(backward)"));
  assert(passes.length > 0);
  assertFigure(
    await visit.text("#flame .count"),
    passes.reduce((sum, [, ns]) => sum + ns, 0),
  );
}

/** @type {Checks} */
export const checks = {
  model: [eachFrameIsAsInTheFoldedExport, zoomSearchAndKeys],
  job: [eachFrameIsAsInTheFoldedExport],
};
