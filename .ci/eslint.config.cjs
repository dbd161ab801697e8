module.exports = [
  require("@eslint/js").configs.recommended,
  // tsc knows Node's globals, and reports unknown names. A node:test reporter is a generator, but ours prints nothing.
  { rules: { "no-undef": "off", "require-yield": "off", eqeqeq: "error", "prefer-const": "error" } },
];
