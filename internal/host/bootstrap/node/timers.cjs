// Timers on the run's clock.
//
// A timer here does not keep the event loop alive. So when the loop runs empty, the handler is waiting
// for nothing but timers, and time can skip to the next. While a call is under way the loop is not
// empty, which is why a timeout or a ticker never moves the clock past it.
"use strict";

const { AsyncResource } = require("node:async_hooks");
const nodeTimers = require("node:timers");
const { promisify } = require("node:util");
const clock = require("./clock.cjs");
const { Connection } = require("./network.cjs");

const real = { ...nodeTimers };
const MAX_MS = 2 ** 31 - 1;

/** @type {Map<number, Timer>} */
const pending = new Map();
// Apart from the ids of Node's own timers.
let lastId = 2 ** 30;

class Timer {
  /** @param {(...values: unknown[]) => void} callback @param {number} ms @param {unknown[]} values @param {boolean} repeats */
  constructor(callback, ms, values, repeats) {
    const scope = new AsyncResource("Timeout");
    this.run = () => scope.runInAsyncScope(callback, this, ...values);
    this.id = ++lastId;
    this.ms = ms;
    this.repeats = repeats;
    this.referenced = true;
    this.closed = false;
    this.at = 0n;
    /** For when something else keeps the loop alive. @type {NodeJS.Timeout | undefined} */
    this.fallback = undefined;
    this.refresh();
  }

  refresh() {
    if (this.closed) return this;
    this.at = clock.base() + BigInt(Math.trunc(this.ms)) * 1_000_000n;
    real.clearTimeout(this.fallback);
    this.fallback = real.setTimeout(() => this.fire(), Math.min(this.ms + clock.GRACE_MS, MAX_MS)).unref();
    pending.set(this.id, this);
    if (this.ms === 0) real.setTimeout(fireDue, 0);
    return this;
  }

  fire() {
    if (!pending.delete(this.id)) return;
    real.clearTimeout(this.fallback);
    if (this.repeats) this.refresh();
    this.run();
  }

  close() {
    this.closed = true;
    pending.delete(this.id);
    real.clearTimeout(this.fallback);
    return this;
  }

  ref() {
    this.referenced = true;
    return this;
  }

  unref() {
    this.referenced = false;
    return this;
  }

  hasRef() {
    return this.referenced;
  }

  [Symbol.toPrimitive]() {
    return this.id;
  }
}

/** @param {(timer: Timer) => boolean} counts */
function earliest(counts) {
  let first;
  for (const timer of pending.values()) {
    if (counts(timer) && (!first || timer.at < first.at)) first = timer;
  }
  return first;
}

let firing = false;
/** @type {NodeJS.Timeout | undefined} */
let poll;

/** Forgets every timer, at the end of a process's life. Node's own code may refresh one later. */
function dropAll() {
  for (const timer of pending.values()) real.clearTimeout(timer.fallback);
  pending.clear();
  real.clearInterval(poll);
}

/** Fires what is due, one timer for each turn of the loop, so that promises settle in between. */
function fireDue() {
  if (firing || pending.size === 0) return;
  firing = true;
  setImmediate(() => {
    const now = clock.base();
    const due = earliest((timer) => timer.at <= now);
    firing = false;
    if (!due) return;
    fireDue();
    due.fire();
  });
}

/** Sleeps until the next timer that the handler waits for. Returns false if there is none. */
function skipToNext() {
  const next = earliest((timer) => timer.referenced);
  if (!next) return false;
  if (next.at <= clock.base()) {
    fireDue();
    return true;
  }
  const host = new Connection();
  void host.request("GET", `/aftermath/sleep/${next.at}`).then(() => {
    host.close();
    fireDue();
  });
  return true;
}

/**
 * Waits for the next invocation. If the process is thawed without one, the timers that the handler
 * left behind fire at once, so that the work which it did not await shows.
 * @template T
 * @param {Promise<T>} invocation
 */
async function betweenInvocations(invocation) {
  const leftBehind = () => earliest((timer) => timer.referenced && !timer.repeats);
  poll = clock.isVirtual ? real.setInterval(() => clock.isLingering() && leftBehind()?.fire(), 5) : undefined;
  const result = await invocation;
  real.clearInterval(poll);
  fireDue();
  return result;
}

/** @param {unknown} timer */
function clear(timer) {
  const own = timer instanceof Timer ? timer : typeof timer === "object" ? undefined : pending.get(Number(timer));
  if (own) own.close();
  else real.clearTimeout(/** @type {NodeJS.Timeout} */ (timer));
}

/** @param {boolean} repeats */
function setter(repeats) {
  /** @param {(...values: unknown[]) => void} callback @param {unknown} delay @param {unknown[]} values */
  return (callback, delay, ...values) => {
    const ms = Number(delay);
    if (typeof callback !== "function") throw new TypeError('The "callback" argument must be of type function');
    // With no delay a timer only yields, which takes none of the run's time.
    return new Timer(callback, ms >= 1 && ms <= MAX_MS ? ms : Number(repeats), values, repeats);
  };
}

/** @param {number} [ms] @param {unknown} [value] @param {{signal?: AbortSignal, ref?: boolean}} [options] */
function sleep(ms, value, { signal, ref = true } = {}) {
  return new Promise((resolve, reject) => {
    const abort = () => {
      clear(timer);
      reject(Object.assign(new Error("The operation was aborted", { cause: signal?.reason }), { name: "AbortError", code: "ABORT_ERR" }));
    };
    const timer = setter(false)(() => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    }, ms);
    if (!ref) timer.unref();
    if (signal?.aborted) abort();
    else signal?.addEventListener("abort", abort, { once: true });
  });
}

function install() {
  const replacements = {
    setTimeout: Object.assign(setter(false), { [promisify.custom]: sleep }),
    setInterval: setter(true),
    clearTimeout: clear,
    clearInterval: clear,
  };
  Object.assign(globalThis, replacements);
  Object.assign(nodeTimers, replacements);
  const promises = require("node:timers/promises");
  Object.assign(promises, { setTimeout: sleep });
  promises.scheduler.wait = (ms, options) => sleep(ms, undefined, options).then(() => {});
  Object.assign(promises, {
    /** @param {number} ms @param {unknown} value @param {{signal?: AbortSignal, ref?: boolean}} [options] */
    async *setInterval(ms, value, options) {
      for (;;) yield await sleep(ms, value, options);
    },
  });
  AbortSignal.timeout = (ms) => {
    const controller = new AbortController();
    setter(false)(() => controller.abort(new DOMException("The operation was aborted due to timeout", "TimeoutError")), ms).unref();
    return controller.signal;
  };
  clock.watch(fireDue);
}

module.exports = { install, skipToNext, betweenInvocations, dropAll };
