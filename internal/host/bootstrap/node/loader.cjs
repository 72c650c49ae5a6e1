// Loads the handler, from its own files or from a bundle with V8's compiled code beside it.
"use strict";

const fs = require("node:fs");
const { createRequire } = require("node:module");
const vm = require("node:vm");
const sites = require("./sites.cjs");

/** @typedef {(error?: unknown, value?: unknown) => void} Callback */
/** @typedef {(event: unknown, context: object, callback?: Callback) => unknown} Handler */

const REMEDY = "If it is a package, declare it in the function's package.json or in a layer of the template.";

/** @type {(() => void) | undefined} */
let save;
/** @type {((require: NodeJS.Require, from: typeof createRequire, deliver: (exports: unknown) => void) => Promise<void>) | undefined} */
let evaluate;

/** An error that Lambda reports under a name of its own. @param {string} name @param {string} message @param {unknown} [cause] */
function fault(name, message, cause) {
  return Object.assign(new Error(message), { name, stack: cause instanceof Error ? cause.stack : "" });
}

/** @param {string} file @returns {Promise<unknown>} */
async function loadFile(file) {
  if (!file.endsWith(".mjs")) {
    try {
      return createRequire(file)(file);
    } catch (error) {
      const { code, message } = /** @type {NodeJS.ErrnoException} */ (error ?? {});
      const isModule = code === "ERR_REQUIRE_ASYNC_MODULE" || (code === "ERR_REQUIRE_ESM" && message.includes(`Module ${file}`));
      if (!isModule) throw error;
    }
  }
  return import(require("node:url").pathToFileURL(file).href);
}

/** The bundle's function. Each call evaluates all its modules anew. @param {string} bundle */
function compile(bundle) {
  const cache = `${bundle}.cache`;
  const cachedData = fs.existsSync(cache) ? fs.readFileSync(cache) : undefined;
  const script = new vm.Script(sites.mark(fs.readFileSync(bundle, "utf8")), { filename: bundle, cachedData });
  if (!cachedData) {
    save = () => {
      fs.writeFileSync(`${cache}.${process.pid}`, script.createCachedData());
      fs.renameSync(`${cache}.${process.pid}`, cache);
    };
  }
  return script.runInThisContext();
}

/** @param {string} file @param {string} bundle @returns {Promise<unknown>} */
async function loadBundle(file, bundle) {
  const run = (evaluate ??= compile(bundle));
  let exports;
  await run(createRequire(file), createRequire, (/** @type {unknown} */ delivered) => (exports = delivered));
  return exports;
}

/** Called after an invocation, by when V8 has compiled most of what the handler uses. The cache holds code, and no values. */
function saveCompiledCode() {
  save?.();
  save = undefined;
}

/** @param {string} file @param {string} exported @param {string} [bundle] @returns {Promise<Handler>} */
async function load(file, exported, bundle) {
  let exports;
  try {
    exports = await (bundle ? loadBundle(file, bundle) : loadFile(file));
  } catch (error) {
    const { code, message } = /** @type {NodeJS.ErrnoException} */ (error ?? {});
    if (code === "MODULE_NOT_FOUND" || code === "ERR_MODULE_NOT_FOUND") {
      throw fault("Runtime.ImportModuleError", `${message.split("\n")[0]}. ${REMEDY}`, error);
    }
    throw error instanceof SyntaxError ? fault("Runtime.UserCodeSyntaxError", String(error), error) : error;
  }
  const handler = exported.split(".").reduce((owner, name) => Object(owner)[name], exports);
  if (typeof handler !== "function") {
    throw fault("Runtime.HandlerNotFound", `${process.env._HANDLER} is ${handler ? "not a function" : "undefined or not exported"}`);
  }
  return /** @type {Handler} */ (handler);
}

module.exports = { fault, load, saveCompiledCode };
