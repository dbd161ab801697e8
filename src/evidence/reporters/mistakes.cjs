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

  if (/^ReferenceError\b/.test(message)) return isOwn(frames[0]);
  if (!/^(ModuleNotFound)?Error( \[\w+\])?: Cannot find (module|package) /.test(message)) return false;
  const importer = / imported from '?(.*?)'?$/.exec(message)?.[1];
  if (importer) return importer === file;
  // The loader's own frames come first.
  return isOwn(frames.find((frame) => !/[( ]node:|\bnode_modules\//.test(frame)));
}

module.exports = { isMistake };
