// Checks the pages that `tests/e2e/view.rs` has made in the current folder: node check.js PAGE...

import { CHECKS } from "./checks.js";
import { launchChromium } from "./chromium.js";
import { Visit } from "./visit.js";

const browser = await launchChromium();
for (const name of process.argv.slice(2)) {
  for (const check of CHECKS[name]) {
    try {
      await Visit.pay(browser, `${name}.html`, check);
    } catch (error) {
      console.error(`${check.name} failed on ${name}.html:`, error);
      process.exitCode = 1;
    }
  }
}
await browser.close();
