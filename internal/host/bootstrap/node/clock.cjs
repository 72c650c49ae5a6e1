// Puts Date and the monotonic clocks on the run's time.
"use strict";

const fs = require("node:fs");

/** Keeps a busy machine, or a breakpoint, from passing a timeout that the run's clock has not reached. */
const GRACE_MS = process.env.AFTERMATH_DEBUG_PORT ? 86_400_000 : 2000;
const TICK_NS = 1000n;

const isVirtual = Boolean(process.env.AFTERMATH_CLOCK);
const realMonotonic = process.hrtime.bigint;
let fd = -1;
const page = new BigInt64Array(2);
/** @type {(() => void) | undefined} */
let onAdvance;
let last = 0n;
/** The run's time and the machine's monotonic clock when the process began. */
let start = 0n;
let origin = 0n;

function attach() {
  if (!isVirtual) return;
  if (fd >= 0) fs.closeSync(fd);
  fd = fs.openSync(process.env.AFTERMATH_CLOCK ?? "", "r");
  last = start = base();
  origin = realMonotonic();
}

/** The run's time in nanoseconds. */
function base() {
  const before = page[0];
  fs.readSync(fd, page, 0, page.byteLength, 0);
  const now = page[0];
  if (now !== before) onAdvance?.();
  return now;
}

/** Whether the process has been thawed with no invocation. */
function isLingering() {
  base();
  return page[1] === 1n;
}

/** @param {() => void} listener is called when a reading finds that the time has moved. */
function watch(listener) {
  onAdvance = listener;
}

function now() {
  const floor = base();
  last = (floor > last ? floor : last) + TICK_NS;
  return Number(last / 1_000_000n);
}

function install() {
  const RealDate = Date;
  /** @param {unknown[]} values */
  function RunDate(...values) {
    if (!new.target) return new RealDate(now()).toString();
    return Reflect.construct(RealDate, values.length ? values : [now()], new.target);
  }
  Object.defineProperties(RunDate, Object.getOwnPropertyDescriptors(RealDate));
  Object.assign(RunDate, { now });
  RealDate.prototype.constructor = RunDate;
  Object.assign(globalThis, { Date: RunDate });

  // These have real time in them as well, or loops that wait for real work would never end.
  const bigint = () => realMonotonic() + base() - start;
  /** @param {[number, number]} [since] @returns {[number, number]} */
  const hrtime = ([seconds, nanoseconds] = [0, 0]) => {
    const elapsed = bigint() - BigInt(seconds) * 1_000_000_000n - BigInt(nanoseconds);
    return [Number(elapsed / 1_000_000_000n), Number(elapsed % 1_000_000_000n)];
  };
  const elapsedMs = () => Number(bigint() - origin) / 1e6;
  process.hrtime = Object.assign(hrtime, { bigint });
  process.uptime = () => elapsedMs() / 1000;
  Object.defineProperties(performance, {
    now: { value: elapsedMs, writable: true, configurable: true },
    timeOrigin: { get: () => Number(start / 1_000_000n), configurable: true },
  });
}

module.exports = { GRACE_MS, isVirtual, attach, base, isLingering, watch, install };
