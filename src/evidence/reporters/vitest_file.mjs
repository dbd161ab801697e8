// A setup file for vitest. It skips the tests that are not wanted, once their file is collected.
import { createRequire } from "node:module";
// @ts-expect-error vitest resolves this to itself.
import { beforeAll } from "vitest";

/** @typedef {{name: string, mode: string, filepath: string, tasks?: Task[]}} Task */

/** @type {typeof import("./selection.cjs")} */
const selection = createRequire(import.meta.url)("./node_modules/selection.cjs");
const worker = /** @type {{__vitest_worker__?: {current?: Task}}} */ (globalThis).__vitest_worker__;
const file = worker?.current;

/**
 * @param {Task} suite
 * @param {string} path
 * @param {string[]} parents
 */
function skipUnwanted(suite, path, parents) {
  for (const task of suite.tasks ?? []) {
    const names = [...parents, task.name];
    skipUnwanted(task, path, names);
    // A suite with nothing left to run must not run its hooks.
    const isUnwanted = task.tasks
      ? task.tasks.length > 0 && task.tasks.every((inner) => inner.mode === "skip")
      : !selection.wants(selection.idOf(path, names));
    if (isUnwanted) task.mode = "skip";
  }
}

if (file) beforeAll(() => skipUnwanted(file, file.filepath, []));
