// Times a page in a new browser, for `cargo xtask bench view`: node timing.js PAGE

import { pathToFileURL } from "node:url";
import { launch } from "./browsers.js";

const ZOOMS = 40;

const browser = await launch("chromium");
const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
/** When the browser has shown the frame that it is working on. */
const painted = () => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));

/** @param {() => Promise<unknown>} act */
async function seconds(act) {
  const began = performance.now();
  await act();
  await painted();
  return (performance.now() - began) / 1000;
}

const zoom = () => page.dispatchEvent("#zoom-in", "click");
const usable = await seconds(async () => {
  await page.goto(pathToFileURL(process.argv[2]).href);
  await page.waitForFunction(() => document.getElementById("status")?.hidden);
  await page.click("nav a:text('Timeline')");
  await zoom();
});
const zooms = [];
while (zooms.length < ZOOMS) zooms.push(await seconds(zoom));
// Nearly every name has this letter, so no search is slower.
const search = await seconds(async () => {
  await page.fill("#timeline-search", "e");
  await page.press("#timeline-search", "Enter");
});
console.log(`usable_s ${usable} slowest_zoom_s ${Math.max(...zooms)} search_s ${search}`);
await browser.close();
