// Tells the host of the programs that a handler starts, since their calls may go unseen.
"use strict";

const fs = require("node:fs");

/** @param {unknown} command */
function note(command) {
  fs.appendFileSync(process.env.AFTERMATH_CHILDREN ?? "", `${String(command).trim().split("\n")[0]}\n`);
}

function install() {
  const children = require("node:child_process");
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    const start = Reflect.get(children, name);
    Reflect.set(children, name, (/** @type {unknown[]} */ ...values) => {
      note(values[0]);
      return start(...values);
    });
  }
  // Every other way leads here.
  const spawn = Reflect.get(children.ChildProcess.prototype, "spawn");
  /** @this {object} @param {{file: string, args: string[]}} options */
  function noteAndSpawn(options) {
    note(options.args[1] === "-c" && options.file.endsWith("sh") ? options.args[2] : options.file);
    return Reflect.apply(spawn, this, [options]);
  }
  Reflect.set(children.ChildProcess.prototype, "spawn", noteAndSpawn);
}

module.exports = { install };
