// A page as a user meets it. Whatever a check does, the page may log nothing and ask for nothing but itself.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

const NANOS = { ns: 1, us: 1e3, ms: 1e6, s: 1e9 };
const WIDTH = 1400;
const HEIGHT = 1400;

export class Visit {
  /**
   * One tab serves all checks, since Firefox takes long to open one.
   * @param {import("playwright-core").Page} page
   * @param {string} browser Its name.
   */
  constructor(page, browser) {
    this.page = page;
    this.browser = browser;
    this.loads = 0;
    /** The page's name, which the files with the commands' output share. */
    this.name = "";
    /** @type {string[]} */
    this.complaints = [];
    page.setDefaultTimeout(60_000);
    page.on("console", (message) => this.complaints.push(message.text()));
    page.on("pageerror", (error) => this.complaints.push(String(error.stack ?? error)));
    page.on("request", (request) => {
      const isOwn = request.url().startsWith("data:") || request.isNavigationRequest();
      if (!isOwn) this.complaints.push(`It asked for ${request.url()}.`);
    });
  }

  /**
   * Loads NAME.html anew, and waits until it is usable.
   * @param {string} name
   * @param {string} address What follows the `#`.
   */
  async open(name, address = "") {
    this.name = name;
    // The query makes it another document, even where only the address differs.
    await this.page.goto(`${pathToFileURL(`${name}.html`)}?${this.loads++}${address && `#${address}`}`);
    await this.usable();
  }

  usable() {
    return this.page.waitForFunction(() => document.getElementById("status")?.hidden);
  }

  /**
   * @param {string} name
   * @param {string | undefined} view
   * @param {Check} check
   */
  async pay(name, view, check) {
    this.complaints = [];
    await this.resize(WIDTH, HEIGHT);
    try {
      await this.open(name, view && `view=${view}`);
      await check(this);
    } finally {
      assert.deepEqual(this.complaints, []);
    }
  }

  /** @param {number} width */
  async resize(width, height = 800) {
    const size = this.page.viewportSize();
    if (size?.width === width && size.height === height) return;
    await this.page.setViewportSize({ width, height });
    await this.painted();
  }

  /**
   * Goes to a view by its link at the top of the page.
   * @param {string} name
   */
  show(name) {
    return this.page.locator("nav a", { hasText: name }).click();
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
