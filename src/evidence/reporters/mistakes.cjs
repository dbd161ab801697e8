// Recognises a test that failed in its own file, and not by an assertion. That may be its own mistake.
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

  if (/^(Reference|Type|Range|Syntax)Error\b/.test(message)) return isOwn(frames[0]);
  if (message.startsWith("Error: ENOENT: ")) return isOwn(caller);
  if (!/^(ModuleNotFound)?Error( \[\w+\])?: Cannot find (module|package) /.test(message)) return false;
  const importer = / imported from '?(.*?)'?$/.exec(message)?.[1];
  if (importer) return importer === file;
  return isOwn(caller);
}

module.exports = { isMistake };
