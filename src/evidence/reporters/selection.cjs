// Which tests this run is for. `dispatch_selection.py` has the same rules, and `is_known_failure` in dispatch the matching.
const { readFileSync } = require("fs");

/** @type {{root: string, only: string, files: string[], tests: string[], knownFailures: string[]}} */
const given = JSON.parse(readFileSync(`${__dirname}/../selection.json`, "utf8"));
const { only, knownFailures } = given;
const files = new Set(given.files);
const tests = new Set(given.tests);
const isPartial = only !== "all";
const isActive = isPartial || knownFailures.length > 0;
/** Whether a file that is wanted can hold a test that is not. */
const looksAtNames = only === "tests" || knownFailures.length > 0;

/** @param {string} text */
const relative = (text) => text.split(given.root).join("");

/**
 * @param {string} file
 * @param {string[]} names The suites, and then the test.
 */
const idOf = (file, names) => relative(`${file}::${names.join(" > ")}`);

/**
 * @param {string} entry
 * @param {string} text
 */
function matches(entry, text) {
  const [first, ...middle] = entry.split("*");
  const last = middle.pop();
  if (last === undefined) return entry === text;
  if (!text.startsWith(first) || !text.endsWith(last)) return false;
  let position = first.length;
  for (const part of middle) {
    const found = text.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return position <= text.length - last.length;
}

/** @param {string} id */
function isKnown(id) {
  const withoutParameters = id.endsWith("]") ? id.split("[")[0] : id;
  return knownFailures.some((entry) => matches(entry, id) || matches(entry, withoutParameters));
}

/**
 * Whether some id that starts so can be a known failure.
 * @param {string} start
 */
function mayBeKnown(start) {
  return knownFailures.some(
    (entry) => entry.startsWith(start) || (entry.includes("*") && start.startsWith(entry.split("*")[0])),
  );
}

/**
 * Whether the file is left out as a whole for being a known failure.
 * @param {string} file
 */
function isLeftOut(file) {
  if (only === "known" || (only === "tests" && files.has(relative(file)))) return false;
  return knownFailures.some((entry) => entry.endsWith("*") && matches(entry, idOf(file, [])));
}

/** @param {string} file */
function wantsFile(file) {
  if (only === "known") return mayBeKnown(idOf(file, []));
  return (only === "all" || files.has(relative(file))) && !isLeftOut(file);
}

/**
 * For a test in a file that is wanted.
 * @param {string} id
 */
const wants = (id) => (only === "tests" ? tests.has(id) : isKnown(id) === (only === "known"));

module.exports = {
  only,
  files,
  tests,
  isPartial,
  isActive,
  looksAtNames,
  idOf,
  isKnown,
  mayBeKnown,
  isLeftOut,
  wantsFile,
  wants,
};
