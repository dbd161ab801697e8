// A vitest reporter. It prints nothing, and appends the results to dispatch's file.
import preload from "./preload.cjs";

/**
 * A file, a suite or a test.
 * @typedef {object} Task
 * @property {string} name
 * @property {string} [filepath]
 * @property {Task[]} [tasks]
 * @property {boolean} [fails]
 * @property {{state: string, errors?: {message: unknown}[]}} [result]
 */

const write = preload.started();

/**
 * @param {Task} task
 * @param {string} id
 * @returns {void}
 */
function visit(task, id) {
  if (task.tasks) return task.tasks.forEach((inner) => visit(inner, `${id} > ${inner.name}`));
  const state = task.result?.state;
  write(state === "fail" ? "failed" : state === "pass" && !task.fails ? "passed" : "skipped", id);
}

export default class {
  done = false;

  /**
   * vitest 3 and later.
   * @param {{task: Task}[]} modules
   */
  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }

  /** @param {Task[]} files */
  onFinished(files = []) {
    if (this.done) return;
    this.done = true;
    for (const file of files) {
      const error = file.result?.errors?.[0];
      if (error) write("error", `${file.filepath}: ${String(error.message).split("\n")[0]}`);
      file.tasks?.forEach((task) => visit(task, `${file.filepath}::${task.name}`));
    }
    write("end");
  }
}
