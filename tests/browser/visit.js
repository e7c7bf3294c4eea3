// A page as a user meets it. Whatever a check does, the page may log nothing and ask for nothing but itself.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

const NANOS = { ns: 1, us: 1e3, ms: 1e6, s: 1e9 };

export class Visit {
  /** @param {import("playwright-core").Page} page */
  constructor(page) {
    this.page = page;
    /** @type {string[]} */
    this.complaints = [];
    /** @type {string[]} */
    this.requests = [];
    page.on("console", (message) => this.complaints.push(message.text()));
    page.on("pageerror", (error) => this.complaints.push(String(error.stack)));
    page.on("request", (request) => this.requests.push(request.url()));
  }

  /**
   * @param {import("playwright-core").Browser} browser
   * @param {string} file
   * @param {(visit: Visit) => Promise<void>} check
   */
  static async pay(browser, file, check) {
    const visit = new Visit(await browser.newPage({ viewport: { width: 1400, height: 1400 }, colorScheme: "light" }));
    const address = pathToFileURL(file).href;
    try {
      await visit.page.goto(address);
      await visit.page.locator("#status").waitFor({ state: "hidden" });
      await check(visit);
    } finally {
      assert.deepEqual(visit.complaints, []);
    }
    assert.deepEqual(visit.requests, [address]);
    await visit.page.close();
  }

  painted() {
    return this.page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  }

  /**
   * What a user can read there.
   * @param {string} selector
   */
  async text(selector) {
    await this.painted();
    return (await this.page.locator(selector).filter({ visible: true }).allInnerTexts()).join("\n");
  }

  /** @param {number} index */
  column(index) {
    return this.page.locator(`#table td:nth-child(${index + 1})`).allInnerTexts();
  }

  /** @param {string} name */
  press(name) {
    return this.page.getByRole("button", { name, exact: true }).first().click();
  }

  /** @param {string} name */
  openTab(name) {
    return this.page.getByRole("tab", { name, exact: true }).click();
  }

  /** The length and the end of what the timeline shows, in nanoseconds. */
  async window() {
    const times = [...(await this.text("#window")).matchAll(/([\d.]+) (\w+)/g)];
    const [length, , end] = times.map(([, number, unit]) => Number(number) * NANOS[/** @type {"s"} */ (unit)]);
    return { length, end };
  }

  /**
   * Moves the pointer to the first row of a track.
   * @param {string} track
   * @param {number} time
   */
  async pointAt(track, time) {
    await this.page.locator("#plot").scrollIntoViewIfNeeded();
    const { length, end } = await this.window();
    const plot = await this.page.locator("#plot").boundingBox();
    const label = await this.page.locator("#labels .track", { hasText: track }).first().boundingBox();
    assert(plot && label);
    const point = { x: plot.x + plot.width * (1 - (end - time) / length), y: label.y + 12 };
    await this.page.mouse.move(point.x, point.y);
    return point;
  }

  /**
   * How strongly the timeline is coloured at a point of the screen, from 0 to 255.
   * @param {{x: number, y: number}} point
   */
  async inkAt(point) {
    await this.painted();
    return this.page.locator("#plot").evaluate((/** @type {HTMLCanvasElement} */ plot, { x, y }) => {
      const { left, top } = plot.getBoundingClientRect();
      const pen = new OffscreenCanvas(1, 1).getContext("2d");
      pen?.drawImage(plot, Math.round(left - x), Math.round(top - y));
      return pen?.getImageData(0, 0, 1, 1).data[3] ?? 0;
    }, point);
  }
}
