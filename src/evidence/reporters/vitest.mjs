// A vitest reporter. It prints nothing, selects files, and appends the results to dispatch's file.
import { fileURLToPath } from "node:url";
import mistakes from "./mistakes.cjs";
import report from "./report.cjs";
import selection from "./selection.cjs";

/**
 * A file, a suite or a test.
 * @typedef {object} Task
 * @property {string} name
 * @property {string} [filepath]
 * @property {Task[]} [tasks]
 * @property {boolean} [fails]
 * @property {{state: string, errors?: {message: unknown, stack?: string}[]}} [result]
 */

/**
 * @typedef {{config: {server: {fs: {allow: string[]}}}}} Vite
 * @typedef {object} Project
 * @property {Vite} [vite]
 * @property {Vite} [server] Its name before vitest 3.
 * @property {{setupFiles: string[], bail?: number, browser?: {enabled: boolean}}} config
 * @property {(...args: unknown[]) => Promise<string[] | {testFiles: string[]}>} globTestFiles
 */

const write = report.started();

/**
 * @param {Task} task
 * @param {string} file
 * @param {string[]} names
 * @returns {void}
 */
function visit(task, file, names) {
  if (task.tasks) return task.tasks.forEach((inner) => visit(inner, file, [...names, inner.name]));
  const id = selection.idOf(file, names);
  const state = task.result?.state;
  const outcome = state === "fail" ? "failed" : state === "pass" && !task.fails ? "passed" : "skipped";
  if (outcome !== "skipped" || selection.wants(id)) write(outcome, id);
  if (outcome === "failed" && mistakes.isMistake(task.result?.errors?.[0]?.stack, file)) write("mistaken", id);
}

/** @param {Project} project */
function select(project) {
  const glob = project.globTestFiles.bind(project);
  project.globTestFiles = async (...args) => {
    const found = await glob(...args);
    // Before vitest 2.1, this is a plain list.
    if (Array.isArray(found)) return found.filter(selection.wantsFile);
    return { ...found, testFiles: found.testFiles.filter(selection.wantsFile) };
  };
  const { config } = project;
  if (selection.isPartial) config.bail = 0;
  // A browser cannot read the selection.
  if (selection.looksAtNames && !config.browser?.enabled) {
    const setup = fileURLToPath(new URL("../vitest_file.mjs", import.meta.url));
    config.setupFiles = [setup, ...config.setupFiles];
    // For an environment such as jsdom, vite serves only the files that it was told of.
    (project.vite ?? project.server)?.config.server.fs.allow.push(setup);
  }
}

export default class {
  done = false;

  /** @param {{projects: Project[], config: {passWithNoTests: boolean, coverage: {thresholds?: object}}}} vitest */
  onInit({ projects, config }) {
    if (!selection.isActive) return;
    projects.forEach(select);
    config.passWithNoTests = true;
    if (selection.isPartial) delete config.coverage.thresholds;
  }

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
      if (error) write("error", `${file.filepath}: ${report.firstLine(error.message)}`);
      if (file.tasks) visit(file, String(file.filepath), []);
    }
    write("end");
  }
}
