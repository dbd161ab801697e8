// A node:test reporter. It prints nothing, and appends the results to dispatch's file.
import path from "node:path";
import mistakes from "./mistakes.cjs";
import nodeFile from "./node_file.cjs";
import report from "./report.cjs";

/** @param {unknown} mark */
const isSet = (mark) => mark !== undefined && mark !== false;

/** @param {AsyncIterable<import("node:test/reporters").TestEvent>} events */
export default async function* (events) {
  const file = process.env.DISPATCH_TEST_RESULTS;
  const write = report.start("node");
  // Each test file's process needs the variable too, to say whether it ran to its end.
  if (file) process.env.DISPATCH_TEST_RESULTS = file;
  /** @type {string[]} */
  const parents = [];
  /** @type {Map<string, string>} The first error that each file printed. */
  const errors = new Map();
  for await (const { type, data } of events) {
    if (type === "test:start") parents[data.nesting] = data.name;
    if (type === "test:stderr" && !errors.has(path.resolve(data.file))) {
      const error = /^\w*Error\b.*/m.exec(data.message);
      if (error) errors.set(path.resolve(data.file), error[0]);
    }
    if (type !== "test:pass" && type !== "test:fail") continue;
    const id = `${data.file}::${[...parents.slice(0, data.nesting), data.name].join(" > ")}`;
    if (data.nesting === 0 && path.resolve(data.name) === data.file) {
      const error = errors.get(data.file) ?? "cannot be loaded";
      if (type === "test:fail" && nodeFile.usesNodeTest(data.file)) write("error", `${data.file}: ${error}`);
    } else if (data.details?.type === "suite") {
      if (isSet(data.skip)) write("skipped", `${id} > *`);
    } else if (data.skip !== nodeFile.LEFT_OUT) {
      const marks = [data.skip, data.todo, "expectFailure" in data && data.expectFailure];
      const isSkipped = marks.some(isSet);
      const outcome = isSkipped ? "skipped" : type === "test:pass" ? "passed" : "failed";
      write(outcome, id);
      const cause = type === "test:fail" && !isSkipped ? data.details.error.cause : undefined;
      if (data.file && mistakes.isMistake(cause?.stack, data.file)) write("mistaken", id);
    }
  }
  write("end");
}
