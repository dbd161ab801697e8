// A vitest reporter. It prints nothing, and appends the results to dispatch's file.
const write = globalThis.dispatchWrite;

function visit(task, id) {
  if (task.tasks) return task.tasks.forEach((inner) => visit(inner, `${id} > ${inner.name}`));
  const state = task.result?.state;
  write(state === "fail" ? "failed" : state === "pass" && !task.fails ? "passed" : "skipped", id);
}

export default class {
  // vitest 3 and later.
  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }

  onFinished(files = []) {
    if (this.done) return;
    this.done = true;
    for (const file of files) {
      const error = file.result?.errors?.[0];
      if (error) write("error", `${file.filepath}: ${String(error.message).split("\n")[0]}`);
      file.tasks.forEach((task) => visit(task, `${file.filepath}::${task.name}`));
    }
    write("end");
  }
}
