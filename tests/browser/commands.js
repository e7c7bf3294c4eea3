// Runs gpu-prof on the input of a page, for the figures that the page must have.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

/** @type {Map<string, string>} */
const printed = new Map();

/**
 * @param {{name: string}} visit
 * @param {string} command
 */
export function commandPrints({ name }, command) {
  const { program, inputs } = JSON.parse(readFileSync("inputs.json", "utf8"));
  const [words, env] = [command.split(" ").concat(inputs[name]), { ...process.env, COLUMNS: "400" }];
  const known = printed.get(`${words}`);
  if (known !== undefined) return known;
  const { status, stdout: text, stderr } = spawnSync(program, words, { encoding: "utf8", maxBuffer: 1e9, env });
  assert.equal(status, words.includes("--fail-over") ? 1 : 0, stderr);
  printed.set(`${words}`, text);
  return text;
}

/**
 * @param {{name: string}} visit
 * @param {string} command
 */
export const commandSays = (visit, command) => JSON.parse(commandPrints(visit, `${command} --format json`));
