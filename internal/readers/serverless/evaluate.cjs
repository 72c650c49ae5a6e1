// Loads a service that is written as a script, and writes it out as JSON with the variables of the environment that it read.
// Arguments: the bundled script, the service's own file, and the file to write.
"use strict";
const fs = require("node:fs");
const { createRequire } = require("node:module");
const vm = require("node:vm");

const [bundle, service, output] = process.argv.splice(2, 3);

/** @type {Set<string>} */
const read = new Set();
/** @type {Set<string>} */
const unset = new Set();
process.env = new Proxy(process.env, {
  get(env, name) {
    if (typeof name !== "string") return undefined;
    read.add(name);
    if (!(name in env)) unset.add(name);
    return env[name];
  },
});

async function evaluate() {
  /** @type {{exports: any}} */
  const loaded = { exports: {} };
  const run = vm.compileFunction(fs.readFileSync(bundle, "utf8"), ["module", "exports", "require"], { filename: service });
  run(loaded, loaded.exports, createRequire(service));
  const exported = await (loaded.exports.default ?? loaded.exports);
  const config = typeof exported === "function" ? await exported() : exported;
  fs.writeFileSync(output, JSON.stringify({ config, read: [...read], unset: [...unset] }));
}

evaluate().then(
  () => process.exit(0),
  (error) => {
    fs.writeFileSync(output, JSON.stringify({ error: String(error).split("\n")[0] }));
    process.exit(1);
  },
);
