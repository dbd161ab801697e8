// Makes mocha select tests and report their results. With `--parallel`, each worker reports for itself.
const { isMistake } = require("./mistakes.cjs");
const { firstLine, start } = require("./report.cjs");
const selection = require("./selection.cjs");

/**
 * @typedef {{tests: Test[], suites: Suite[], bail(on: boolean): void, eachTest(visit: (test: Test) => void): void}} Suite
 * @typedef {{type: string, file: string, state?: string, pending: boolean, parent: Suite, titlePath(): string[]}} Test
 */

/** @type {{write: import("./report.cjs").Write, file: string, loadErrors: number} | undefined} */
let session;

/** Returns nothing in a mocha that a test starts. */
function begin() {
  const file = process.env.DISPATCH_TEST_RESULTS;
  if (file) session = { write: start("mocha"), file, loadErrors: 0 };
  return file ? session : undefined;
}

function end() {
  session?.write("end");
  if (session) process.env.DISPATCH_TEST_RESULTS = session.file;
}

/** @param {Test} test */
const idOf = (test) => selection.idOf(test.file, test.titlePath());

/** @param {Suite} suite */
function prune(suite) {
  suite.tests = suite.tests.filter((test) => selection.wantsFile(String(test.file)) && selection.wants(idOf(test)));
  suite.suites.forEach(prune);
  if (selection.isPartial) suite.bail(false);
}

/**
 * A hook that fails takes with it the tests of its suite that have not run.
 * @param {Test & {ctx?: {currentTest?: Test}}} failed
 */
function victims(failed) {
  if (failed.type !== "hook") return failed.file ? [failed] : [];
  /** @type {Test[]} */
  const tests = [];
  failed.parent.eachTest((test) => !test.state && !test.pending && tests.push(test));
  return tests.length > 0 || !failed.ctx?.currentTest ? tests : [failed.ctx.currentTest];
}

/**
 * @param {import("events").EventEmitter} runner
 * @param {import("./report.cjs").Write} write
 */
function listen(runner, write) {
  runner.on("pass", (test) => write("passed", idOf(test)));
  runner.on("pending", (test) => write("skipped", idOf(test)));
  runner.on("fail", (failed, error) => {
    const tests = victims(failed);
    if (tests.length === 0) write("error", firstLine(error));
    for (const test of tests) {
      write("failed", idOf(test));
      if (test.pending) write("marked-skip", idOf(test));
      if (isMistake(error?.stack, test.file)) write("mistaken", idOf(test));
    }
  });
  runner.once("end", end);
}

/** @param {string} folder That of the mocha package. */
function install(folder) {
  const exported = require(folder);
  const Mocha = exported.default ?? exported;
  const { loadFilesAsync, run: runAll } = Mocha.prototype;
  const { run } = Mocha.Runner.prototype;
  /** @type {typeof session} Begun while loading, for the run that follows. */
  let loaded;

  // Files that are not selected are loaded too, since any of them may set up globals or root hooks.
  /** @param {unknown[]} args */
  Mocha.prototype.loadFilesAsync = async function (...args) {
    const own = begin();
    if (!own) return loadFilesAsync.apply(this, args);
    /** @type {string[]} */
    const files = this.files.filter((/** @type {string} */ file) => !selection.isLeftOut(file));
    this.lazyLoadFiles?.(true);
    for (const file of files) {
      this.files = [file];
      try {
        await loadFilesAsync.apply(this, args);
      } catch (error) {
        if (!selection.wantsFile(file)) continue;
        own.write("error", `${file}: ${firstLine(error)}`);
        own.loadErrors += 1;
        if (selection.isPartial) continue;
        end();
        throw error;
      }
    }
    this.files = files;
    loaded = own;
  };

  /** @param {unknown[]} args */
  Mocha.prototype.run = function (...args) {
    if (process.env.DISPATCH_TEST_RESULTS && this.options.parallel) this.files = this.files.filter(selection.wantsFile);
    if (loaded && selection.isPartial) this.options.failZero = false;
    return runAll.apply(this, args);
  };

  /** @param {unknown[]} args */
  Mocha.Runner.prototype.run = function (...args) {
    const own = loaded ?? begin();
    loaded = undefined;
    if (own) {
      if (selection.isActive) prune(this.suite);
      this.failures += own.loadErrors;
      listen(this, own.write);
    }
    return run.apply(this, args);
  };
}

module.exports = { install };
