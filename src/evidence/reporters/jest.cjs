// Makes jest select files and report its results. It runs in jest's main process.
const { createRequire } = require("module");
const { isMistake } = require("./mistakes.cjs");
const { firstLine, started, startShared } = require("./report.cjs");
const selection = require("./selection.cjs");

/**
 * @typedef {{ancestorTitles: string[], title: string, status: string, failing?: boolean, failureMessages: string[]}} Test
 * @typedef {{testFilePath: string, testResults: Test[], testExecError?: {message: unknown}}} File
 * @typedef {{path: string, context: {config: {testRunner: string, dispatchTestRunner?: string}}}} Found
 */

/** @param {string} script */
function install(script) {
  startShared("jest");
  const options = [`--testResultsProcessor=${__filename}`];
  if (selection.isActive && selectFiles(script)) options.push("--passWithNoTests");
  if (selection.isPartial) options.push("--coverage=false", "--bail=0");
  // After the command's own options, so that ours win.
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options);
}

/** @param {string} script */
function selectFiles(script) {
  let source;
  try {
    source = createRequire(script)("@jest/core").SearchSource.prototype;
  } catch {
    return false;
  }
  const original = source.getTestPaths;
  /** @param {unknown[]} args */
  source.getTestPaths = async function (...args) {
    /** @type {{tests: Found[]}} */
    const found = await original.apply(this, args);
    const tests = found.tests.filter((test) => selection.wantsFile(test.path));
    for (const { context } of tests) {
      const { config } = context;
      if (selection.looksAtNames && !config.dispatchTestRunner) {
        context.config = { ...config, testRunner: `${__dirname}/jest_file.cjs`, dispatchTestRunner: config.testRunner };
      }
    }
    return { ...found, tests };
  };
  return true;
}

/**
 * jest calls this with all of its results.
 * @param {{testResults: File[]}} results
 */
function processResults(results) {
  const write = started();
  for (const { testFilePath, testResults, testExecError } of results.testResults) {
    if (testExecError) write("error", `${testFilePath}: ${firstLine(testExecError.message)}`);
    for (const { ancestorTitles, title, status, failing, failureMessages } of testResults) {
      const id = selection.idOf(testFilePath, [...ancestorTitles, title]);
      const outcome = status === "failed" || (status === "passed" && !failing) ? status : "skipped";
      if (outcome !== "skipped" || selection.wants(id)) write(outcome, id);
      if (outcome === "failed" && isMistake(failureMessages[0], testFilePath)) write("mistaken", id);
    }
  }
  write("end");
  return results;
}

module.exports = Object.assign(processResults, { install });
