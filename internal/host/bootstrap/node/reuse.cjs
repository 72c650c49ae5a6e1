// Lets one Node serve as one process after another. Each evaluates the bundle afresh, so all that they
// could share is Node itself and the AWS SDK. Those are put back as they were, or found changed, which ends the reuse.
"use strict";

const Module = require("node:module");
const channels = require("node:diagnostics_channel");
const http = require("node:http");
const https = require("node:https");
const net = require("node:net");
const tracing = require("./tracing.cjs");

/** Bounds what leaks without being state, such as descriptors and compiled code. */
const MAX_LIVES = 100;
const FETCH_DISPATCHER = Symbol.for("undici.globalDispatcher.1");
/** The SDK v3 keeps its state in its clients, and evaluating it is most of a process's start. */
const SDK = /(^|\/node_modules\/)@(aws-sdk|smithy)\//;
/** Modules that hold state where no comparison of their exports would find it. */
const OPAQUE = new Set(["cluster", "inspector", "repl", "trace_events", "v8"]);
/** Two more such modules, of which popular libraries use only what is harmless. Each is given with the names of the rest. */
const STAND_INS = new Map([
  ["diagnostics_channel", { harmless: { subscribe: tracing.subscribe }, rest: Object.keys(channels) }],
  // The SDK v2 only asks whether a domain is active.
  ["domain", { harmless: { active: null }, rest: ["Domain", "_stack", "create", "createDomain"] }],
]);

/** @typedef {Map<string | symbol, PropertyDescriptor>} Properties */
/** @type {Map<object, Properties>} */
const watched = new Map();
/** @type {Properties} */
let globals;
/** @type {Map<string | symbol, unknown[]>} */
let listeners;
/** @type {Set<string>} */
let ownModules;
let spoilt = "";
let lives = 0;

/** @param {object} owner @returns {Properties} */
function properties(owner) {
  return new Map(Reflect.ownKeys(owner).map((key) => [key, /** @type {PropertyDescriptor} */ (Reflect.getOwnPropertyDescriptor(owner, key))]));
}

/** Remembers an object, its prototype property and, down to some depth, its members. @param {unknown} value @param {number} depth */
function watch(value, depth) {
  if (value !== Object(value) || Array.isArray(value) && value !== Array.prototype) return;
  const owner = /** @type {object} */ (value);
  if (watched.has(owner) || owner === globalThis || owner === process.env || owner instanceof http.Agent) return;
  const own = properties(owner);
  watched.set(owner, own);
  watch(own.get("prototype")?.value, 0);
  if (depth === 0) return;
  for (const [key, { value: member }] of own) {
    // Constants, plain functions and private members are many, and nobody keeps state on them.
    if (typeof key === "string" && /^[A-Z][a-zA-Z0-9]*$|^promises$/.test(key)) watch(member, depth - 1);
  }
}

/** @param {object} owner @param {Properties} before */
function changedKey(owner, before) {
  const keys = Reflect.ownKeys(owner);
  if (keys.length < before.size) return "a member";
  return keys.find((key) => {
    const was = before.get(key);
    if (key === "globalAgent") return false; // renewed anyway
    // Node replaces many a getter by its value at first use.
    return !was || ("value" in was && !Object.is(was.value, Reflect.get(owner, key)));
  });
}

/** @param {object} owner @param {string} method @param {string} reason */
function spoilOn(owner, method, reason) {
  const original = Reflect.get(owner, method);
  /** @this {unknown} @param {unknown[]} values */
  function spoiling(...values) {
    spoilt = reason;
    return Reflect.apply(original, this, values);
  }
  Reflect.set(owner, method, Object.assign(spoiling, original));
}

/** @param {string} name @param {Record<string, object>} exports */
function meet(name, exports) {
  if (OPAQUE.has(name)) spoilt = `loads ${name}`;
  if (watched.has(exports) || name === "module") return;
  if (name === "http2") spoilOn(exports, "connect", "uses HTTP/2");
  if (name === "fs") for (const method of ["watch", "watchFile"]) spoilOn(exports, method, "watches files");
  if (name === "child_process") {
    spoilOn(Reflect.get(exports.ChildProcess, "prototype"), "spawn", "starts a process");
    for (const method of ["spawnSync", "execSync", "execFileSync"]) spoilOn(exports, method, "starts a process");
  }
  watch(exports, 1);
}

/** @param {string} name @param {() => object} load is put off until more than the harmless members are asked for. */
function standIn(name, load) {
  const { harmless = {}, rest = [] } = STAND_INS.get(name) ?? {};
  const exports = {};
  for (const key of [...Object.keys(harmless), ...rest]) {
    const real = () => {
      spoilt ||= `uses ${name}.${key}`;
      return load();
    };
    Reflect.defineProperty(exports, key, {
      get: () => Reflect.get(key in harmless && !spoilt ? harmless : real(), key),
      set(value) {
        Reflect.set(real(), key, value);
      },
      enumerable: true,
      configurable: true,
    });
  }
  return exports;
}

/** @param {object} exports of a package of the SDK, where a handler could patch a client or a command */
function meetSDK(exports) {
  if (watched.has(exports)) return;
  watch(exports, 0);
  for (const member of Object.values(exports)) if (typeof member === "function") watch(member, 0);
}

/** Classes such as Response are made at first use. */
function watchLazyGlobals() {
  for (const [key, { get, configurable }] of properties(globalThis)) {
    if (!get || !configurable || !/^[A-Z]/.test(String(key))) continue;
    const getAndWatch = () => {
      const value = get.call(globalThis);
      watch(value, 0);
      return value;
    };
    Reflect.defineProperty(globalThis, key, { get: getAndWatch });
  }
}

/** Takes the measure of Node, after the bootstrap has changed it and before any handler has. */
function install() {
  // Loading this changes process.chdir, and fetch loads it.
  require("node:worker_threads");
  tracing.install();
  process.on("worker", () => (spoilt = "starts a thread"));
  spoilOn(net.Server.prototype, "listen", "listens");
  for (const method of ["chdir", "dlopen", "umask"]) spoilOn(process, method, `calls process.${method}`);
  const load = Reflect.get(Module, "_load");
  /** @this {unknown} @param {string} request @param {unknown[]} rest */
  function loadAndWatch(request, ...rest) {
    const name = request.replace(/^node:/, "");
    const loadIt = () => Reflect.apply(load, this, [request, ...rest]);
    if (STAND_INS.has(name)) return standIn(name, loadIt);
    const exports = SDK.test(request) ? tracing.withoutPatches(loadIt) : loadIt();
    if (Module.isBuiltin(request)) meet(name, exports);
    else if (SDK.test(request) && !SDK.test(Object(rest[0]).filename)) meetSDK(exports);
    return exports;
  }
  Reflect.set(Module, "_load", loadAndWatch);
  ownModules = new Set(Object.keys(require.cache));
  listeners = new Map(process.eventNames().map((name) => [name, process.rawListeners(name)]));
  watchLazyGlobals();
  globals = properties(globalThis);
  for (const owner of [Module, process, console]) watch(owner, 0);
  for (const { value } of globals.values()) watch(value, 0);
}

function restoreGlobals() {
  for (const key of Reflect.ownKeys(globalThis)) {
    // The first is fetch's pool of connections, which cannot be deleted.
    if (String(key).startsWith("Symbol(undici.globalDispatcher")) continue;
    if (!globals.has(key) && !Reflect.deleteProperty(globalThis, key)) spoilt = `defines ${String(key)}`;
  }
  for (const [key, descriptor] of globals) {
    if (!Reflect.defineProperty(globalThis, key, descriptor)) spoilt = `defines ${String(key)}`;
  }
}

function restoreListeners() {
  for (const name of process.eventNames()) {
    for (const listener of process.rawListeners(name)) {
      if (!listeners.get(name)?.includes(listener)) process.removeListener(name, /** @type {() => void} */ (listener));
    }
  }
  for (const [name, own] of listeners) {
    if (process.listenerCount(name) !== own.length) spoilt = `removes a listener for ${String(name)}`;
  }
}

function renewPools() {
  http.globalAgent = new http.Agent({ keepAlive: true, scheduling: "lifo", timeout: 5000 });
  https.globalAgent = new https.Agent({ keepAlive: true, scheduling: "lifo", timeout: 5000 });
  const dispatcher = Reflect.get(globalThis, FETCH_DISPATCHER);
  if (!dispatcher) return;
  if (dispatcher.constructor.name !== "Agent" || !Reflect.set(globalThis, FETCH_DISPATCHER, new dispatcher.constructor())) spoilt = "sets a dispatcher";
}

/** Returns why Node is not fit for another process, or "". */
async function restore() {
  tracing.undo();
  restoreGlobals();
  restoreListeners();
  renewPools();
  process.exitCode = undefined;
  for (const name of Object.keys(require.cache)) {
    if (!ownModules.has(name) && !SDK.test(name)) Reflect.deleteProperty(require.cache, name);
  }
  for (const [owner, before] of watched) {
    const key = changedKey(owner, before);
    if (key !== undefined) return `changes ${String(key)}`;
  }
  // Sockets take a turn of the loop to close.
  for (let turn = 0; turn < 2; turn++) await new Promise((resolve) => setImmediate(resolve));
  const busy = process.getActiveResourcesInfo().find((kind) => kind !== "PipeWrap");
  if (busy) return `leaves a ${busy}`;
  return ++lives < MAX_LIVES ? spoilt : "is old";
}

module.exports = { install, restore };
