// A page as a user meets it. Whatever a check does, the page may log nothing and ask for nothing but itself.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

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
  async openTab(name) {
    if (!(await this.page.locator("#tabs").isVisible())) await this.show("Tables");
    await this.page.locator("#tabs").getByText(name, { exact: true }).click();
  }
}
