// Tells the host where each call was made, in a header that the tap removes. Package sites reads it.
//
// V8 gives the callers that await a call, but not one that merely returns its promise or leaves it
// behind. So the frames are taken where a well-known client is entered, and carried to its request.
"use strict";

const { AsyncLocalStorage } = require("node:async_hooks");
const channels = require("node:diagnostics_channel");
const http = require("node:http");
const Module = require("node:module");

const HEADER = "X-Aftermath-Frames";
const MAX_FRAMES = 50;
const ENTER = "aftermath.enter";

/** The methods by which clients are entered, each with the start of its parameters. A bundler may number those. */
const ENTRANCES = new RegExp(
  String.raw`\b(?:${[
    String.raw`send\(command\d*, optionsOrCb`, // the AWS SDK v3
    String.raw`runTo\(state\d*, done`, // the AWS SDK v2
    String.raw`request\(configOrUrl`, // axios
    String.raw`_makeRequest\((?:requestArgs\d*, spec|method\d*, path\d*, params)`, // Stripe
  ].join("|")})[^()\n]*\) \{`,
  "g",
);

/** @type {AsyncLocalStorage<string>} */
const entrance = new AsyncLocalStorage();
/** @type {WeakMap<object, string>} */
const madeAt = new WeakMap();

/** @returns {NodeJS.CallSite[]} */
function callSites() {
  const { stackTraceLimit } = Error;
  const prepare = Reflect.getOwnPropertyDescriptor(Error, "prepareStackTrace");
  Error.stackTraceLimit = MAX_FRAMES;
  Reflect.defineProperty(Error, "prepareStackTrace", { configurable: true, value: (/** @type {Error} */ _, /** @type {unknown} */ all) => all });
  const { stack } = new Error();
  Error.stackTraceLimit = stackTraceLimit;
  if (prepare) Reflect.defineProperty(Error, "prepareStackTrace", prepare);
  else Reflect.deleteProperty(Error, "prepareStackTrace");
  return Array.isArray(stack) ? stack : [];
}

/** The frames of the running code, and then those of the entrance, or else of the callers that await it. */
function frames() {
  const inherited = entrance.getStore();
  let list = "";
  let last = "";
  for (const site of callSites()) {
    if (inherited && site.isAsync()) break;
    const file = site.getFileName();
    if (!file || file.startsWith("node:") || file.startsWith(__dirname)) continue;
    list += `${file === last ? "" : encodeURI(file)}:${site.getLineNumber()}:${site.getColumnNumber()} `;
    last = file;
  }
  // Pages and retries that call back into the client would add to the list without end.
  return (list + (inherited ?? "").split(" ", MAX_FRAMES).join(" ")).trim();
}

let reentering = false;

/**
 * Called first thing by a marked method. It returns a function that calls the method again under the
 * present frames, or nothing if the method should just go on.
 * @param {object} client @param {string} name
 */
function enter(client, name) {
  if (reentering) return void (reentering = false);
  // Overrides and wrappers have had their turn.
  for (let owner = /** @type {object | null} */ (client); owner; owner = Reflect.getPrototypeOf(owner)) {
    const method = Reflect.getOwnPropertyDescriptor(owner, name)?.value;
    if (typeof method !== "function" || !String(method).includes(ENTER)) continue;
    return (/** @type {unknown[]} */ values) =>
      entrance.run(frames(), () => {
        reentering = true;
        return Reflect.apply(method, client, values);
      });
  }
}

/** Marks the entrances in a script, without moving a line. @param {string} source */
function mark(source) {
  return source.replace(ENTRANCES, (signature) => {
    const name = signature.slice(0, signature.indexOf("("));
    return `${signature} { const again = globalThis[Symbol.for("${ENTER}")]?.(this, "${name}"); if (again) return again(arguments); }`;
  });
}

/** @param {object} owner @param {string} name @param {(self: object, values: unknown[]) => void} prepare */
function before(owner, name, prepare) {
  const original = Reflect.get(owner, name);
  /** @this {object} @param {unknown[]} values */
  function prepared(...values) {
    prepare(this, values);
    return Reflect.apply(original, this, values);
  }
  Reflect.set(owner, name, prepared);
}

function markRequests() {
  // A request sets a header as it is made, and may be written much later.
  before(http.ClientRequest.prototype, "setHeader", (request) => madeAt.has(request) || madeAt.set(request, frames()));
  before(http.ClientRequest.prototype, "_storeHeader", (request, values) => {
    values[0] += `${HEADER}: ${madeAt.get(request) ?? frames()}\r\n`;
  });
  const { fetch } = globalThis;
  globalThis.fetch = (...values) => entrance.run(frames(), fetch, ...values);
  channels.subscribe("undici:request:create", (message) => Object(message).request.addHeader(HEADER, frames()));
  const http2 = require("node:http2");
  const { connect } = http2;
  /** @param {unknown[]} values */
  const connectAndMark = (...values) => {
    const session = Reflect.apply(connect, http2, values);
    before(session, "request", (_, given) => (given[0] = { ...Object(given[0]), [HEADER]: frames() }));
    return session;
  };
  Object.assign(http2, { connect: Object.defineProperties(connectAndMark, Object.getOwnPropertyDescriptors(connect)) });
}

function install() {
  // The usual ten frames of an SDK's error are all the SDK's own.
  Error.stackTraceLimit = MAX_FRAMES;
  Reflect.defineProperty(globalThis, Symbol.for(ENTER), { value: enter });
  before(Module.prototype, "_compile", (_, values) => (values[0] = mark(String(values[0]))));
  markRequests();
}

module.exports = { install, mark };
