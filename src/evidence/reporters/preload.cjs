// Node loads this at start. It makes node:test, vitest and jest append their results to a file, for dispatch.
const { appendFileSync, readFileSync } = require("fs");
const path = require("path");

/**
 * @typedef {(kind: string, text?: string) => void} Write
 * @typedef {{ancestorTitles: string[], title: string, status: string, failing?: boolean}} JestTest
 * @typedef {{testFilePath: string, testResults: JestTest[], testExecError?: {message: unknown}}} JestFile
 */

// A runner may load this file again, with a module cache of its own.
const shared = /** @type {typeof globalThis & {dispatchWrite: Write}} */ (globalThis);
const started = () => shared.dispatchWrite;

/**
 * Takes the variable, so that a runner which a test starts reports nothing.
 * @param {string} runner
 */
function start(runner) {
  const file = process.env.DISPATCH_TEST_RESULTS;
  delete process.env.DISPATCH_TEST_RESULTS;
  /** @type {Write} */
  const write = (kind, text = "") => file && appendFileSync(file, JSON.stringify([runner, kind, text]) + "\n");
  write("start");
  return write;
}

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

const script = process.argv[1] || "";
const runner = /\/(jest|vitest)(\.[cm]?js)?$/.exec(script)?.[1];
if (!process.env.DISPATCH_TEST_RESULTS) {
  // Another runner is reporting.
} else if (runner) {
  shared.dispatchWrite = start(runner);
  const files = (process.env.DISPATCH_TEST_ONLY || "").split("\n").filter(Boolean).map((id) => id.split("::")[0]);
  const reporter = path.join(__dirname, "vitest.mjs");
  const options =
    runner === "jest" ? [`--testResultsProcessor=${__filename}`] : ["--reporter=default", `--reporter=${reporter}`];
  process.argv.splice(2, 0, ...options);
  process.argv.push(...new Set(files));
} else if (process.env.NODE_TEST_CONTEXT) {
  // node:test passes a file that exits with 0 half-way. `beforeExit` comes only when it has run out of work.
  const write = start("node");
  let done = !usesNodeTest(script) || process.execArgv.includes("--test-force-exit");
  process.on("beforeExit", () => (done = true));
  process.on("exit", (code) => (done || code) && write("end"));
}

/**
 * jest calls this with all of its results.
 * @param {{testResults: JestFile[]}} results
 */
function processResults(results) {
  const write = started();
  for (const { testFilePath, testResults, testExecError } of results.testResults) {
    if (testExecError) write("error", `${testFilePath}: ${String(testExecError.message).split("\n")[0]}`);
    for (const { ancestorTitles, title, status, failing } of testResults) {
      const outcome = status === "failed" || (status === "passed" && !failing) ? status : "skipped";
      write(outcome, `${testFilePath}::${[...ancestorTitles, title].join(" > ")}`);
    }
  }
  write("end");
  return results;
}

module.exports = Object.assign(processResults, { start, started, usesNodeTest });
