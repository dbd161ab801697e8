// Recognises a test that failed because its own file names something that does not exist.
const path = require("path");
const { pathToFileURL } = require("url");

/**
 * @param {unknown} stack The error's name and message, and then its frames.
 * @param {string} file
 */
function isMistake(stack, file) {
  const [message, ...lines] = String(stack).split("\n");
  const frames = lines.filter((line) => /^\s+at /.test(line));
  // mocha shortens the paths.
  const names = [file, pathToFileURL(file).href, path.relative(".", file)];
  /** @param {string} [frame] */
  const isOwn = (frame) => names.some((name) => frame?.includes(`(${name}:`) || frame?.includes(` ${name}:`));

  // Node's own frames come first.
  const caller = frames.find((frame) => !/[( ]node:|\bnode_modules\//.test(frame));

  if (/^(ReferenceError\b|TypeError: .* is not a (function|constructor)$)/.test(message)) return isOwn(frames[0]);
  // A file elsewhere may be one that the code should have written.
  const missing = /^Error: ENOENT: .*'(.*)'$/.exec(message)?.[1];
  if (missing) return isOwn(caller) && path.resolve(missing).startsWith(process.cwd() + path.sep);
  if (!/^(ModuleNotFound)?Error( \[\w+\])?: Cannot find (module|package) /.test(message)) return false;
  const importer = / imported from '?(.*?)'?$/.exec(message)?.[1];
  if (importer) return importer === file;
  return isOwn(caller);
}

module.exports = { isMistake };
