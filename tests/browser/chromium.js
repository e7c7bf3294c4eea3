// Starts the Chromium that `CHROMIUM` names, or else the one on the PATH.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

export function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const names = ["chromium-headless-shell", "chromium", "chromium-browser"];
  return process.env.CHROMIUM || names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
}

export function launchChromium() {
  const executablePath = findChromium();
  if (!executablePath) throw new Error("There is no chromium on the PATH. Install it, or put its path in CHROMIUM.");
  return chromium.launch({ executablePath });
}
