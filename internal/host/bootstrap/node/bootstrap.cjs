// Runs a Node handler behind the Runtime API (RT-1 to RT-3).
// Arguments: the handler's file, its export, perhaps a bundle to load in the file's place, and then
// perhaps "reusable".
"use strict";

const fs = require("node:fs");
const net = require("node:net");
const util = require("node:util");
const network = require("./network.cjs");
const clock = require("./clock.cjs");
const files = require("./files.cjs");
const timers = require("./timers.cjs");
const loader = require("./loader.cjs");
const sites = require("./sites.cjs");
const children = require("./children.cjs");
const cover = require("./cover.cjs");
const watch = require("./watch.cjs");

const API = "/2018-06-01/runtime";

/** @typedef {{outcome: "response" | "error", body: string}} Result */

/** Where a fatal error is posted. */
let errorPath = "";
/** @type {(() => void) | undefined} */
let whenLoopIsEmpty;

/** @param {unknown} error */
function describe(error) {
  if (error instanceof Error || util.types.isNativeError(error)) {
    return { errorType: error.name, errorMessage: error.message, trace: String(error.stack).split("\n") };
  }
  return { errorType: typeof error, errorMessage: String(error), trace: [] };
}

/** @param {string} label @param {unknown} error */
function report(label, error) {
  const { trace, ...summary } = describe(error);
  const frames = trace.filter((line) => /^\s+at /.test(line));
  print([`ERROR\t${label}\t${JSON.stringify(summary)}`, ...frames, ""].join("\n"));
  return JSON.stringify({ ...summary, trace });
}

/** @param {string} label @param {unknown} error */
function die(label, error) {
  const body = report(label, error);
  cover.report();
  const exit = () => process.exit(128);
  new network.Connection().request("POST", errorPath, body).then(exit, exit);
}

/** Lambda's console writes at once, so that no line is frozen in a buffer. @param {string} text */
function print(text) {
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; ) {
    try {
      at += fs.writeSync(1, bytes, at);
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EAGAIN") return;
    }
  }
}

/** The template's runtime decides, whichever Node runs the handler (RT-14). */
function hasCallbacks() {
  return Number(/nodejs(\d+)/.exec(process.env.AWS_EXECUTION_ENV ?? "")?.[1] ?? 0) < 24;
}

/** @param {loader.Handler} handler */
function refuseCallback(handler) {
  if (hasCallbacks() || handler.length < 3) return handler;
  throw loader.fault(
    "Runtime.CallbackHandlerDeprecated",
    "From nodejs24.x Lambda refuses a handler that declares a third, callback, parameter. Remove it, and return the result.",
  );
}

/**
 * @param {loader.Handler} handler
 * @param {Record<string, string>} headers
 * @param {string} payload
 * @returns {Promise<Result>}
 */
function invoke(handler, headers, payload) {
  return new Promise((resolve) => {
    let settled = false;
    /** @param {unknown} error */
    const fail = (error) => {
      if (!settled) resolve({ outcome: "error", body: report("Invoke Error", error) });
      settled = true;
    };
    /** @param {unknown} [value] */
    const succeed = (value) => {
      try {
        resolve({ outcome: "response", body: JSON.stringify(value) ?? "null" });
        settled = true;
      } catch (error) {
        fail(error);
      }
    };
    /** @type {loader.Callback} */
    const done = (error, value) => (error === undefined || error === null ? succeed(value) : fail(error));
    const deadline = Number(headers["Lambda-Runtime-Deadline-Ms"]);
    const context = {
      awsRequestId: headers["Lambda-Runtime-Aws-Request-Id"],
      invokedFunctionArn: headers["Lambda-Runtime-Invoked-Function-Arn"],
      functionName: process.env.AWS_LAMBDA_FUNCTION_NAME,
      functionVersion: process.env.AWS_LAMBDA_FUNCTION_VERSION,
      memoryLimitInMB: process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
      logGroupName: process.env.AWS_LAMBDA_LOG_GROUP_NAME,
      logStreamName: process.env.AWS_LAMBDA_LOG_STREAM_NAME,
      getRemainingTimeInMillis: () => Math.max(0, deadline - Date.now()),
    };
    const withCallbacks = { ...context, callbackWaitsForEmptyEventLoop: true, succeed, fail, done };
    let calledBack = false;
    /** @type {loader.Callback} */
    const callback = (error, value) => {
      if (calledBack || settled) return;
      calledBack = true;
      if (withCallbacks.callbackWaitsForEmptyEventLoop && (error === undefined || error === null)) whenLoopIsEmpty = () => succeed(value);
      else done(error, value);
    };
    // A handler that has nothing left to wait for, and has not answered, answers null.
    whenLoopIsEmpty = succeed;
    try {
      const event = JSON.parse(payload || "{}");
      const returned = /** @type {PromiseLike<unknown> | undefined} */ (
        hasCallbacks() ? handler(event, withCallbacks, callback) : handler(event, context)
      );
      if (typeof returned?.then === "function") returned.then(succeed, fail);
      else if (!hasCallbacks()) succeed(returned);
    } catch (error) {
      fail(error);
    }
  });
}

/** @param {loader.Handler} handler */
async function serve(handler) {
  const host = new network.Connection();
  // The handler's files are loaded by now, so this is the time to set breakpoints in them.
  // eslint-disable-next-line no-debugger
  debugger;
  for (;;) {
    const { headers, body } = await timers.betweenInvocations(host.request("GET", `${API}/invocation/next`));
    const invocation = `${API}/invocation/${headers["Lambda-Runtime-Aws-Request-Id"]}`;
    errorPath = `${invocation}/error`;
    process.env._X_AMZN_TRACE_ID = headers["Lambda-Runtime-Trace-Id"];
    const result = await invoke(handler, headers, body);
    whenLoopIsEmpty = undefined;
    cover.report();
    await host.request("POST", `${invocation}/${result.outcome}`, result.body);
    // Code from the cache would count no branches.
    if (!cover.isOn) loader.saveCompiledCode();
  }
}

let randomState = 0;

/** SplitMix32, which unlike Math.random can be seeded, so that the jitter of back-off repeats. */
function random32() {
  randomState = (randomState + 0x9e3779b9) | 0;
  let z = Math.imul(randomState ^ (randomState >>> 16), 0x21f0aaad);
  z = Math.imul(z ^ (z >>> 15), 0x735a2d97);
  return (z ^ (z >>> 15)) >>> 0;
}

/** Begins the life of a process, as the environment describes it. */
function begin() {
  randomState = Number(BigInt.asIntN(32, BigInt(process.env.AFTERMATH_SEED ?? 0)));
  errorPath = `${API}/init/error`;
  clock.attach();
  files.attach();
  network.attach();
  loader.load(file, exported, bundle).then(refuseCallback).then(serve, (error) => die("Uncaught Exception", error));
}

/** Lives one life after another, on the orders that nodepool.go describes. */
function takeOrders() {
  const reuse = require("./reuse.cjs");
  const control = new net.Socket({ fd: 3 });
  reuse.install();
  let received = "";
  control.setEncoding("utf8").on("data", (data) => {
    const orders = (received + data).split("\n");
    received = orders.pop() ?? "";
    for (const order of orders) {
      if (order === "end") {
        control.ref();
        whenLoopIsEmpty = undefined;
        network.sever();
        timers.dropAll();
        void reuse.restore().then((unfit) => control.write(`${unfit}\n`));
      } else {
        control.unref();
        const env = JSON.parse(order);
        for (const name of Object.keys(process.env)) if (!(name in env)) Reflect.deleteProperty(process.env, name);
        Object.assign(process.env, env);
        begin();
      }
    }
  });
}

const [file, exported, bundle, reusable] = process.argv.splice(2);
for (const level of /** @type {const} */ (["log", "info", "warn", "error", "debug", "trace"])) {
  console[level] = (...values) => print(`${util.format(...values)}\n`);
}
Math.random = () => (random32() * 2 ** 21 + (random32() >>> 11)) / 2 ** 53;
watch.install();
files.install();
network.install();
sites.install();
children.install();
cover.install();
if (process.env.AFTERMATH_DEBUG_PORT) require("node:inspector").open(Number(process.env.AFTERMATH_DEBUG_PORT), "127.0.0.1", true);
if (clock.isVirtual) {
  clock.install();
  timers.install();
}
process.on("beforeExit", () => {
  if (!timers.skipToNext() && whenLoopIsEmpty) setImmediate(whenLoopIsEmpty);
});
process.on("uncaughtException", (error) => die("Uncaught Exception", error));
process.on("unhandledRejection", (reason) => die("Unhandled Promise Rejection", loader.fault("Runtime.UnhandledPromiseRejection", String(reason), reason)));
if (reusable) takeOrders();
else begin();
