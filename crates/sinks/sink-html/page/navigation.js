// The links at the top of the page, which show one view at a time.

import { addressed, followAddress, navigate } from "./address.js";
import { byId, fill, html } from "./dom.js";
import { hideTooltip } from "./tooltip.js";

/**
 * @typedef {object} View
 * @property {string} id
 * @property {string} label
 * @property {number} [badge]
 * @property {() => import("./dom.js").Child[]} [build] It is called when the view is first shown.
 */

/** @param {View} view */
function viewLink({ id, label, badge }) {
  const link = html("a", { href: `#view=${id}` }, [label, !!badge && html("span", { class: "badge" }, [`${badge}`])]);
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    // What the other views have in the address stays there.
    event.preventDefault();
    navigate({ view: id });
  });
  return link;
}

/** @param {View[]} views The first is shown unless the address names another. */
export function showViews(views) {
  const links = views.map(viewLink);
  const sections = views.map(({ id, label }) => {
    const section = document.getElementById(id) ?? byId("views").appendChild(html("section", { id }));
    return Object.assign(section, { hidden: true, tabIndex: -1, ariaLabel: label });
  });
  fill(byId("links"), links);
  byId("views").hidden = false;
  const built = new Set();
  /** Where the focus was as each view was left. */
  const focused = new Map();
  let shown = -1;
  followAddress(() => {
    const named = views.findIndex(({ id }) => id === addressed("view"));
    const [wanted, left] = [Math.max(0, named), sections[shown]];
    if (wanted === shown) return;
    const hadFocus = left?.contains(document.activeElement);
    focused.set(left, hadFocus && document.activeElement);
    const [section, { build }] = [sections[wanted], views[wanted]];
    shown = wanted;
    for (const own of sections) own.hidden = own !== section;
    for (const [at, link] of links.entries()) link.ariaCurrent = at === wanted ? "page" : null;
    if (build && !built.has(section)) fill(section, build());
    built.add(section);
    hideTooltip();
    scrollTo(0, 0);
    if (hadFocus) (focused.get(section)?.isConnected ? focused.get(section) : section).focus({ preventScroll: true });
  });
}
