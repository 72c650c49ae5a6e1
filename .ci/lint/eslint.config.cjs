"use strict";

const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  { files: ["**/*.{cjs,mjs}", "**/testdata/**/*.js"], languageOptions: { globals: globals.node } },
  { files: ["**/*.js"], ignores: ["**/testdata/**"], languageOptions: { globals: globals.browser } },
];
