// Controls whose value is kept in the address.

import { addressed, followAddress, navigate, remember } from "../address.js";
import { button, html } from "../dom.js";

/**
 * The option that the address names, or else the first.
 * @template {{id: string}} Option
 * @param {string} key
 * @param {Option[]} options
 */
export const chosen = (key, options) => options.find(({ id }) => id === addressed(key)) ?? options[0];

/**
 * A row of buttons, of which one is pressed.
 * @param {string} key
 * @param {string} label
 * @param {{id: string, label: string}[]} options
 * @param {import("../address.js").Changes} resets What no longer holds after another choice.
 */
export function segments(key, label, options, resets = {}) {
  const buttons = options.map(({ id, label }) => button(label, () => navigate({ ...resets, [key]: id })));
  followAddress(() => {
    for (const [at, own] of buttons.entries()) own.ariaPressed = String(options[at] === chosen(key, options));
  });
  return html("span", { class: "segments", role: "group", "aria-label": label }, buttons);
}

/**
 * The same for many options.
 * @param {string} key
 * @param {string} label
 * @param {{id: string, label: string}[]} options
 * @param {import("../address.js").Changes} resets
 */
export function menu(key, label, options, resets = {}) {
  const items = options.map(({ id, label }) => html("option", { value: id }, [label]));
  const select = html("select", { "aria-label": label }, items);
  select.addEventListener("change", () => navigate({ ...resets, [key]: select.value }));
  followAddress(() => {
    select.value = chosen(key, options).id;
  });
  return select;
}

/**
 * @param {string} key
 * @param {string} label
 * @param {() => void} typed
 */
export function searchBox(key, label, typed) {
  const box = html("input", { type: "search", placeholder: "Search", "aria-label": label });
  box.addEventListener("input", () => {
    remember({ [key]: box.value || null });
    typed();
  });
  followAddress(() => {
    box.value = addressed(key) ?? "";
  });
  return box;
}

/**
 * Calls `show` now, and whenever one of those keys has changed. It returns the same, for changes that are remembered.
 * @param {string[]} keys
 * @param {() => void} show
 */
export function followKeys(keys, show) {
  let shown = "";
  const update = () => {
    const state = JSON.stringify(keys.map(addressed));
    if (state === shown) return;
    shown = state;
    show();
  };
  followAddress(update);
  return update;
}
