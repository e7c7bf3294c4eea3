// Starts the browser that `CHROMIUM` or `FIREFOX` names, or else the one on the PATH.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium, firefox } from "playwright-core";

/** @type {Record<string, string[]>} */
const PROGRAMS = {
  chromium: ["chromium-headless-shell", "chromium", "chromium-browser"],
  firefox: ["firefox-esr", "firefox"],
};

export const BROWSERS = process.env.BROWSERS?.split(",") ?? Object.keys(PROGRAMS);

/** @param {string} browser */
export function find(browser) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const paths = PROGRAMS[browser].flatMap((name) => folders.map((folder) => join(folder, name)));
  return process.env[browser.toUpperCase()] || paths.find(existsSync);
}

/** @param {string} browser */
export function launch(browser) {
  const executablePath = find(browser);
  if (!executablePath) throw new Error(`Install ${browser}, or put its path in ${browser.toUpperCase()}.`);
  if (browser === "chromium") return chromium.launch({ executablePath });
  // The channel drives an unpatched Firefox, over WebDriver BiDi. Playwright 1.65 needs more of that than ESR 153 has.
  const firefoxUserPrefs = { "dom.ipc.processPrelaunch.enabled": false, "general.smoothScroll": false };
  return firefox.launch({ executablePath, channel: "moz-firefox", firefoxUserPrefs });
}
