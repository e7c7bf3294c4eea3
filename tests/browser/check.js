// Checks the pages that the e2e tests have made in the current folder: node check.js PAGE...
//
// Each file in `checks/` exports its `checks`, and the `view` in which they begin.

import { readdirSync } from "node:fs";
import { BROWSERS, launch } from "./browsers.js";
import { Visit } from "./visit.js";

const folder = new URL("checks/", import.meta.url);
/** @type {{view?: string, checks: Checks, onlyInChromium?: Check[]}[]} */
const files = await Promise.all(readdirSync(folder).map((name) => import(new URL(name, folder).href)));
const wanted = new RegExp(process.env.CHECKS ?? "");
const all = process.argv.slice(2).flatMap((page) => {
  const own = files.flatMap(({ view, checks }) => (checks[page] ?? []).map((check) => ({ page, view, check })));
  if (own.length === 0) throw new Error(`Nothing checks ${page}.html.`);
  return own.filter(({ check }) => wanted.test(check.name));
});

const inChromium = new Set(files.flatMap((file) => file.onlyInChromium ?? []));

for (const name of BROWSERS) {
  const browser = await launch(name);
  const visit = new Visit(await browser.newPage(), name);
  for (const { page, view, check } of all.filter(({ check }) => name === "chromium" || !inChromium.has(check))) {
    try {
      await visit.pay(page, view, check);
    } catch (error) {
      console.error(`${check.name} failed on ${page}.html in ${name}:`, error);
      process.exitCode = 1;
    }
  }
  await browser.close();
}
