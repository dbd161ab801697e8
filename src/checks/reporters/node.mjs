// A node:test reporter. It prints nothing, and appends the results to dispatch's file.
import path from "node:path";
import preload from "./preload.cjs";

export default async function* (events) {
  const file = process.env.DISPATCH_TEST_RESULTS;
  const write = preload.start("node");
  // Each test file's process needs the variable too, to say whether it ran to its end.
  if (file) process.env.DISPATCH_TEST_RESULTS = file;
  const parents = [];
  for await (const { type, data } of events) {
    if (type === "test:start") parents[data.nesting] = data.name;
    if (type !== "test:pass" && type !== "test:fail") continue;
    if (data.nesting === 0 && path.resolve(data.name) === data.file) {
      if (type === "test:fail" && preload.usesNodeTest(data.file)) write("error", `${data.file} cannot be loaded`);
    } else if (data.details?.type !== "suite") {
      const isSkipped = [data.skip, data.todo, data.expectFailure].some((mark) => mark !== undefined && mark !== false);
      const outcome = isSkipped ? "skipped" : type === "test:pass" ? "passed" : "failed";
      write(outcome, `${data.file}::${[...parents.slice(0, data.nesting), data.name].join(" > ")}`);
    }
  }
  write("end");
}
