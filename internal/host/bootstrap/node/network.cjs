// Leads every connection to the process's port, and talks to the host there.
"use strict";

const fs = require("node:fs");
const net = require("node:net");
const clock = require("./clock.cjs");

let address = "";
const local = { host: "127.0.0.1", port: 0 };
const realConnect = net.Socket.prototype.connect;
/** @type {Set<net.Socket>} */
const sockets = new Set();

function attach() {
  address = process.env.AWS_LAMBDA_RUNTIME_API ?? "";
  local.port = Number(address.split(":")[1]);
  process.env.NODE_EXTRA_CA_CERTS = process.env.SSL_CERT_FILE;
}

/** @param {net.Socket} socket */
function track(socket) {
  sockets.add(socket);
  socket.once("close", () => sockets.delete(socket));
}

/** Closes every socket without telling those who wait on it, so that they never run again. */
function sever() {
  for (const socket of sockets) {
    socket.emit = () => true;
    socket.destroy();
  }
  sockets.clear();
}

/** @typedef {{headers: Record<string, string>, body: string}} Reply */

/** A small HTTP client for the host. It keeps the event loop alive only while it waits for a reply. */
class Connection {
  constructor() {
    /** @type {((reply: Reply) => void) | undefined} */
    this.resolve = undefined;
    /** @type {Buffer} */
    this.received = Buffer.alloc(0);
    this.socket = new net.Socket().setNoDelay();
    this.socket.on("data", (data) => this.receive(data));
    // The host is gone.
    this.socket.on("error", () => process.exit(1)).on("end", () => process.exit(1));
    track(this.socket);
    Reflect.apply(realConnect, this.socket, [local]).unref();
  }

  /** @param {string} method @param {string} path @returns {Promise<Reply>} */
  request(method, path, body = "") {
    this.socket.ref().write(`${method} ${path} HTTP/1.1\r\nHost: ${address}\r\nContent-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
    return new Promise((resolve) => (this.resolve = resolve));
  }

  /** @param {Buffer} data */
  receive(data) {
    const received = (this.received = Buffer.concat([this.received, data]));
    const end = received.indexOf("\r\n\r\n");
    if (end < 0) return;
    const headers = Object.fromEntries(received.toString("utf8", 0, end).split("\r\n").map((line) => line.split(": ")));
    if (received.length < end + 4 + Number(headers["Content-Length"])) return;
    this.received = Buffer.alloc(0);
    this.socket.unref();
    this.resolve?.({ headers, body: received.toString("utf8", end + 4) });
  }

  close() {
    // A reset leaves nothing in TIME_WAIT.
    this.socket.resetAndDestroy();
  }
}

/** @this {net.Socket} @param {unknown[]} values */
function connect(...values) {
  // net.connect passes on its arguments as one array.
  const [first, ...rest] = Array.isArray(values[0]) ? values[0] : values;
  let options = first;
  if (typeof first !== "object") {
    options = Number.isNaN(Number(first)) ? { path: first } : { port: first, host: rest.find((value) => typeof value === "string") };
  }
  const host = options?.host || "localhost";
  const target = `${host.includes(":") ? `[${host}]` : host}:${options?.port}`;
  track(this);
  if (options?.path || target === address) return Reflect.apply(realConnect, this, values);

  // Written beneath TLS, and ahead of whatever the client has queued.
  this.prependOnceListener("connect", () => fs.writeSync(Reflect.get(this, "_handle").fd, `\0${target}\n`));
  const diverted = { ...options, ...local, family: 4, localAddress: undefined, localPort: undefined };
  return Reflect.apply(realConnect, this, [diverted, ...rest.filter((value) => typeof value === "function")]);
}

function trustAuthority() {
  const path = process.env.SSL_CERT_FILE ?? "";
  const tls = require("node:tls");
  const create = tls.createSecureContext;
  // Whatever authorities a client brings, the only server that it will meet is the tap. A client without keep-alive
  // shakes hands for every call, so it opens with the cheapest curve.
  tls.createSecureContext = (options) => create({ ...options, ca: fs.readFileSync(path), ecdhCurve: "X25519:P-256:P-384" });
}

function resolveNothing() {
  const dns = require("node:dns");
  const found = { address: local.host, family: 4 };
  /** @param {string} _name @param {unknown[]} rest */
  const lookup = (_name, ...rest) => {
    const callback = /** @type {(...values: unknown[]) => void} */ (rest.pop());
    process.nextTick(callback, null, ...(Object(rest[0]).all ? [[found]] : [found.address, found.family]));
  };
  /** @param {string} _name @param {{all?: boolean}} [options] */
  const promised = async (_name, options) => (options?.all ? [found] : found);
  Object.assign(dns, { lookup: Object.assign(lookup, { [Symbol.for("nodejs.util.promisify.custom")]: promised }) });
  Object.assign(dns.promises, { lookup: promised });
}

function dropDatagrams() {
  /** @param {unknown[]} values */
  const send = (...values) => {
    const callback = values.at(-1);
    if (typeof callback === "function") process.nextTick(callback, null, 0);
  };
  Object.assign(require("node:dgram").Socket.prototype, { send });
}

function install() {
  Object.assign(net.Socket.prototype, { connect });
  if (clock.isVirtual) {
    const { setTimeout } = net.Socket.prototype;
    /** @param {number} ms @param {() => void} [callback] */
    net.Socket.prototype.setTimeout = function (ms, callback) {
      return setTimeout.call(this, ms > 0 && ms !== this.timeout ? ms + clock.GRACE_MS : ms, callback);
    };
  }
  trustAuthority();
  resolveNothing();
  dropDatagrams();
}

module.exports = { Connection, install, attach, sever };
