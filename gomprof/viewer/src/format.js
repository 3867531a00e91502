// Numbers and names as text.

/** Stands for a value that the trace cannot give. */
export const UNKNOWN = "–";

/** @type {[nanoseconds: number, name: string][]} */
const UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];

const threeDigits = new Intl.NumberFormat("en-US", {
  minimumSignificantDigits: 3,
  maximumSignificantDigits: 3,
});
const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} nanoseconds */
function unitFor(nanoseconds) {
  return UNITS.find(([size]) => Math.abs(nanoseconds) >= size * 0.9995) ?? UNITS[3];
}

/** @param {number} nanoseconds */
export function duration(nanoseconds) {
  if (nanoseconds === 0) return "0";
  const [size, name] = unitFor(nanoseconds);
  const value = nanoseconds / size;
  return `${(size === 1 || value >= 1000 ? whole : threeDigits).format(value)} ${name}`;
}

/** @param {number | null} value */
export function seconds(value) {
  return value === null ? UNKNOWN : duration(value * 1e9);
}

/**
 * A moment, with enough digits to tell it from one that is `precision` away.
 * @param {number} nanoseconds
 * @param {number} precision
 * @param {number} scale A time whose unit to use.
 */
export function moment(nanoseconds, precision, scale = nanoseconds) {
  if (nanoseconds === 0) return "0";
  const [size, name] = unitFor(scale);
  const digits = Math.ceil(Math.log10(size / Math.max(precision, 1)) - 1e-9);
  return `${(nanoseconds / size).toFixed(Math.max(digits, 0))} ${name}`;
}

/**
 * @param {number} from
 * @param {number} to
 */
export function interval(from, to) {
  const precision = (to - from) / 100;
  return `${moment(from, precision, to)} to ${moment(to, precision, to)}`;
}

/** @param {number | null} fraction */
export function percent(fraction) {
  if (fraction === null) return UNKNOWN;
  return `${fraction >= 10 ? whole.format(fraction * 100) : (fraction * 100).toFixed(1)}%`;
}

/** @param {number | null} ratio */
export function times(ratio) {
  if (ratio === null) return UNKNOWN;
  return `${(ratio >= 1000 ? whole : threeDigits).format(ratio)}×`;
}

/** @param {number} value */
export function count(value) {
  return whole.format(value);
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}

/**
 * The least of 1, 2 or 5 times a power of ten that is no less than `wanted`.
 * @param {number} wanted
 */
export function roundStep(wanted) {
  const power = 10 ** Math.floor(Math.log10(wanted));
  return power * ([1, 2, 5].find((factor) => power * factor >= wanted) ?? 10);
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** @param {string} key In snake case. */
export function words(key) {
  return key.charAt(0).toUpperCase() + key.slice(1).replaceAll("_", " ");
}

/** @param {string} kind A site's. Serial code's name says where it lies. */
export function siteKind(kind) {
  return kind === "mpi" ? "MPI" : kind.startsWith("serial") ? "Serial" : words(kind);
}

/**
 * A command as it would be typed into a shell.
 * @param {string[]} command
 */
export function commandLine(command) {
  const isPlain = /^[\w@%+=:,./-]+$/;
  return command
    .map((word) => (isPlain.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`))
    .join(" ");
}

/**
 * The same, without its program's folder.
 * @param {string[]} command
 */
export function shortCommand(command) {
  return commandLine(command.map((word, at) => (at === 0 ? baseName(word) : word)));
}

/**
 * Rising numbers as runs, such as "0-3" and "8".
 * @param {number[]} numbers
 */
export function ranges(numbers) {
  const firsts = numbers.filter((number, at) => numbers[at - 1] !== number - 1);
  const lasts = numbers.filter((number, at) => numbers[at + 1] !== number + 1);
  return firsts.map((first, at) => (first < lasts[at] ? `${first}-${lasts[at]}` : `${first}`));
}

/**
 * Tests whether a name holds what the reader typed, whatever the case and the spacing.
 * @param {string} typed
 * @returns {(name: string) => boolean}
 */
export function contains(typed) {
  /** @param {string} text */
  const plain = (text) => text.replace(/\s+/g, " ").toLowerCase();
  const wanted = plain(typed.trim());
  return (name) => plain(name).includes(wanted);
}
