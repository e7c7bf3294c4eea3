// The state of the page, kept in its address so that reload, Back and a pasted link work.

/** @typedef {Record<string, string | number | null | undefined>} Changes A null removes its key. */

/** Browsers refuse a page that rewrites its address much more often. */
const REWRITE_PAUSE_MS = 120;

const read = () => new URLSearchParams(location.hash.slice(1));

/** @type {(() => void)[]} */
const followers = [];
let state = read();
let isUnwritten = false;
let pause = 0;

/** @param {Changes} changes */
function changed(changes) {
  const next = new URLSearchParams(state);
  for (const [key, value] of Object.entries(changes)) {
    if (value === null || value === undefined) next.delete(key);
    else next.set(key, String(value));
  }
  return next;
}

function rewrite() {
  if (isUnwritten) history.replaceState(null, "", `#${state}`);
  isUnwritten = false;
}

function rewriteSoon() {
  pause = isUnwritten ? window.setTimeout(rewriteSoon, REWRITE_PAUSE_MS) : 0;
  rewrite();
}

function tellFollowers() {
  for (const follower of followers) follower();
}

/** @param {string} key */
export const addressed = (key) => state.get(key);

/**
 * For the `href` of a link.
 * @param {Changes} changes
 */
export const addressWith = (changes) => `#${changed(changes)}`;

/**
 * Makes a change that Back undoes.
 * @param {Changes} changes
 */
export function navigate(changes) {
  rewrite();
  const next = changed(changes);
  if (String(next) !== String(state)) history.pushState(null, "", `#${next}`);
  state = next;
  tellFollowers();
}

/**
 * Notes what the page shows already, such as a zoom or a letter that was typed.
 * @param {Changes} changes
 */
export function remember(changes) {
  const next = changed(changes);
  isUnwritten ||= String(next) !== String(state);
  state = next;
  if (!pause) rewriteSoon();
}

/** @param {() => void} follower It is called now, and whenever the address has changed by other means than `remember`. */
export function followAddress(follower) {
  followers.push(follower);
  follower();
}

addEventListener("popstate", () => {
  [state, isUnwritten] = [read(), false];
  tellFollowers();
});
// A link leaves this entry of the history, which must first have what is still unwritten.
addEventListener("click", rewrite, { capture: true });
