// Wraps the project's `testRunner`, which runs one file, and skips the tests that are not wanted.
const selection = require("./selection.cjs");

/**
 * A suite or a test.
 * @typedef {{name: string, mode?: string, children?: Block[]}} Block
 * @typedef {(event: {name: string}, state: {rootDescribeBlock: Block}) => unknown} Handler
 */

/**
 * @param {Block} suite
 * @param {string} file
 * @param {string[]} parents
 */
function skipUnwanted(suite, file, parents) {
  for (const child of suite.children ?? []) {
    const names = [...parents, child.name];
    if (child.children) skipUnwanted(child, file, names);
    else if (!selection.wants(selection.idOf(file, names))) child.mode = "skip";
  }
}

/** @param {[unknown, {dispatchTestRunner: string}, {handleTestEvent?: Handler}, unknown, string]} args */
module.exports = (...args) => {
  const [, config, environment, , file] = args;
  const own = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (event, state) => {
    if (event.name === "run_start") skipUnwanted(state.rootDescribeBlock, file, []);
    return own?.(event, state);
  };
  const runner = require(config.dispatchTestRunner);
  return (runner.default ?? runner)(...args);
};
