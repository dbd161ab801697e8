// Runs in the process of one node:test file. It selects tests, and says whether the file ran to its end.
const { readFileSync } = require("fs");
const { start } = require("./report.cjs");

const LEFT_OUT = "left out by dispatch";

/**
 * Node's internal form of a test.
 * @typedef {{name: string, parent: Test | null, loc?: {file: string}}} Test
 */

/**
 * A plain script has no named tests. Only its exit code counts.
 * @param {string} file
 */
function usesNodeTest(file) {
  try {
    return readFileSync(file, "utf8").includes("node:test");
  } catch {
    return false;
  }
}

/** @param {string} script */
function install(script) {
  const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
  if (!isChild && !(script && usesNodeTest(script) && !process.execArgv.includes("--test"))) return;

  const selection = require("./selection.cjs");
  // A test's id has the file that declares it, which may be a helper that any test file calls.
  const mayNeedHelper = selection.only === "tests" && [...selection.files].some((file) => !/\b(test|spec)\.\w+$/.test(file));
  if (isChild && (selection.isLeftOut(script) || !(mayNeedHelper || selection.wantsFile(script)))) process.exit(0);
  if (selection.looksAtNames) skipUnwanted(selection);
  if (isChild) watchEnd(script);
}

/**
 * node:test passes a file that exits with 0 half-way. `beforeExit` comes only when it has run out of work.
 * @param {string} script
 */
function watchEnd(script) {
  const write = start("node");
  let done = !usesNodeTest(script) || process.execArgv.includes("--test-force-exit");
  process.on("beforeExit", () => (done = true));
  process.on("exit", (code) => (done || code) && write("end"));
}

/**
 * A name pattern cannot tell two suites apart, or leave a test out. So this patches the class of tests, which Node
 * shows only to an async hook.
 * @param {typeof import("./selection.cjs")} selection
 */
function skipUnwanted(selection) {
  /** @type {Set<string>} Tests that a selected one runs inside. */
  const parents = new Set();
  for (const id of selection.tests) {
    for (const { index } of id.matchAll(/ > /g)) parents.add(id.slice(0, index));
  }
  /** @type {(test: Test) => string[]} */
  const names = (test) => (test.parent ? [...names(test.parent), test.name] : []);
  /** @type {(test: Test) => boolean} */
  const isWanted = (test) => {
    const id = selection.idOf(test.loc?.file ?? "", names(test));
    if (selection.only !== "tests" && selection.only !== "known") return selection.wants(id);
    // A subtest is a step of its parent.
    const isStep = test.parent?.parent && test.parent.constructor.name === "Test" && !selection.isKnown(id);
    const isParent = selection.only === "known" ? selection.mayBeKnown(`${id} > `) : parents.has(id);
    return selection.wants(id) || isParent || Boolean(isStep);
  };

  const hook = require("async_hooks").createHook({
    init(_id, type, _trigger, resource) {
      if (type !== "Test" || resource.constructor.name !== "Test") return;
      hook.disable();
      const tests = Object.getPrototypeOf(resource);
      const original = tests.start;
      /** @param {unknown[]} args */
      tests.start = function (...args) {
        if (this.constructor.name === "Test" && this.parent && !isWanted(this)) {
          Object.assign(this, { fn() {}, skipped: true, message: LEFT_OUT, expectedAssertions: undefined });
        }
        return original.apply(this, args);
      };
    },
  });
  hook.enable();
}

module.exports = { install, usesNodeTest, LEFT_OUT };
