// Appends a runner's results to dispatch's file.
const { appendFileSync } = require("fs");

/** @typedef {(kind: string, text?: string) => void} Write */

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

/** @param {string} runner */
function startShared(runner) {
  shared.dispatchWrite = start(runner);
}

/** @param {unknown} text */
const firstLine = (text) => String(text).split("\n")[0];

module.exports = { start, startShared, started, firstLine };
