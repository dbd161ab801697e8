// Node loads this at start. It recognises a test runner, and makes it select tests and report to dispatch.
const { realpathSync } = require("fs");

function mainScript() {
  try {
    return realpathSync(process.argv[1]);
  } catch {
    return "";
  }
}

// Without the variable, another runner is reporting.
if (process.env.DISPATCH_TEST_RESULTS) {
  const script = mainScript();
  const runner = /\/(jest|vitest)(\.[cm]?js)?$/.exec(process.argv[1] || "")?.[1];
  // The program, the process that it starts to pass options to Node, and a worker of `--parallel`.
  const mocha = /^(.*\/mocha)\/(bin\/_?mocha|lib\/cli\/cli|lib\/nodejs\/worker)(\.c?js)?$/.exec(script)?.[1];
  if (runner === "jest") {
    require("./jest.cjs").install(script);
  } else if (runner === "vitest") {
    require("./report.cjs").startShared(runner);
    process.argv.splice(2, 0, "--reporter=default", `--reporter=${__dirname}/vitest.mjs`);
  } else if (mocha) {
    require("./mocha.cjs").install(mocha);
  } else {
    require("./node_file.cjs").install(script);
  }
}
