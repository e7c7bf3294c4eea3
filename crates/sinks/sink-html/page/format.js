// Values, in the units and with the digits that the command line gives them.

/**
 * As `toFixed`, but a value that lies exactly between two goes to the even one, as in Rust.
 * @param {number} value
 * @param {number} decimals
 */
function fixed(value, decimals) {
  const isTie = Math.abs(value * 2 ** (decimals + 1)) % 2 === 1;
  return (isTie ? (2 * Math.round((value * 10 ** decimals) / 2)) / 10 ** decimals : value).toFixed(decimals);
}

/**
 * @param {number} value
 * @param {string[]} units Each is a thousand of the one before.
 */
function scaled(value, units) {
  let [rest, unit] = [value, 0];
  for (; Math.abs(rest) >= 999.5 && unit + 1 < units.length; unit++) rest /= 1000;
  const size = Math.abs(rest);
  return `${fixed(rest, unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2)} ${units[unit]}`;
}

const TIME_UNITS = ["ns", "us", "ms", "s"];

/** @param {number} nanos */
export const duration = (nanos) => scaled(nanos, TIME_UNITS);

/**
 * @param {number} value
 * @param {string} unit
 */
export function quantity(value, unit) {
  const units = ["", "k", "M", "G", "T", "P"].map((prefix) => prefix + unit);
  return scaled(value, units);
}

/** @param {number} value */
export const formatNumber = (value) =>
  value.toLocaleString(
    "en-US",
    Math.abs(value) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 },
  );

/** @param {number} share From 0 to 1. */
export const percent = (share) => `${fixed(100 * share, 1)}%`;

/** @param {number} share From 0 to 1. */
export const wholePercent = (share) => `${fixed(100 * share, 0)}%`;

/** @param {number} count */
export const bytes = (count) => quantity(count, "B");

/** @param {number} joules */
export const energy = (joules) => scaled(joules * 1e6, ["uJ", "mJ", "J", "kJ", "MJ", "GJ"]);

/**
 * As in "train.py:12".
 * @param {{file: string, line: number}} place
 */
export const placeOf = ({ file, line }) => `${file.split("/").pop()}${line > 0 ? `:${line}` : ""}`;

/**
 * @param {number} count
 * @param {string} one
 * @param {string} several
 */
export const counted = (count, one, several = `${one}s`) => `${formatNumber(count)} ${count === 1 ? one : several}`;

/**
 * A point in time, with the digits that tell it from one that is `step` away.
 * @param {number} nanos
 * @param {number} step
 * @param {number} largest The time that chooses the unit, so that neighbours have the same.
 */
export function moment(nanos, step, largest = nanos) {
  const unit = Math.min(3, Math.floor(Math.log10(Math.max(1, Math.abs(largest))) / 3));
  const decimals = Math.max(0, 3 * unit - Math.floor(Math.log10(Math.max(1, step))));
  return `${(nanos / 1000 ** unit).toFixed(decimals)} ${TIME_UNITS[unit]}`;
}
