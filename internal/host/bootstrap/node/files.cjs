// Gives the process a /tmp of its own.
"use strict";

const fs = require("node:fs");

const ONE_PATH =
  "access appendFile chmod exists lstat mkdir mkdtemp open opendir readFile readdir readlink realpath rm rmdir stat truncate unlink utimes writeFile";
const TWO_PATHS = "copyFile cp link rename symlink";

let tmp = "";
let kept = "";

function attach() {
  tmp = process.env.TMPDIR ?? "";
  kept = process.env.AFTERMATH_KEPT ?? "";
}

/** @param {unknown} path a path, or a child's arguments @returns {unknown} */
function moved(path) {
  if (Array.isArray(path)) return path.map(moved);
  if (typeof path !== "string" || !`${path}/`.startsWith("/tmp/") || kept.includes(`/${path.split("/")[2] ?? ""}/`)) return path;
  return tmp + path.slice("/tmp".length);
}

/** @param {object} owner @param {string} name @param {number} paths */
function wrap(owner, name, paths) {
  const original = Reflect.get(owner, name);
  if (!original) return;
  /** @type {ProxyHandler<() => unknown>} */
  const moving = { apply: (target, self, values) => Reflect.apply(target, self, values.map((value, i) => (i < paths ? moved(value) : value))) };
  Reflect.set(owner, name, new Proxy(original, moving));
}

function install() {
  attach();
  for (const [i, names] of [ONE_PATH, TWO_PATHS].entries()) {
    for (const name of names.split(" ")) {
      wrap(fs, name, i + 1);
      wrap(fs, `${name}Sync`, i + 1);
      wrap(fs.promises, name, i + 1);
    }
  }
  for (const name of ["execFile", "execFileSync", "spawn", "spawnSync"]) wrap(require("node:child_process"), name, 2);
}

module.exports = { attach, install };
