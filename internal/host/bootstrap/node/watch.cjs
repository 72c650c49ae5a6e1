// Tells the host what a handler asks of the objects that are marked for it. watch.go describes the marks.
"use strict";

const fs = require("node:fs");

const MARK = "__aftermath__";
const { writeSync } = fs;
const { parse, stringify } = JSON;

/** Those that stand for a value of any type, each with its way to report. @type {WeakMap<object, (use: string) => void>} */
const unknowns = new WeakMap();
let reportFd = -1;

/**
 * A member that an object lacks is looked for in its prototype, so a proxy there sees just those.
 * @param {object} object
 * @param {string} label
 */
function watch(object, label) {
  /** @param {string} use @param {string} [name] */
  const report = (use, name = "") => void writeSync(reportFd, `${stringify({ label, use, name })}\n`);
  const isUnknown = () => Object.keys(object).length === 0;
  /** @param {string | symbol} key */
  const ask = (key) => {
    if (typeof key === "symbol") {
      if (key === Symbol.iterator && isUnknown()) report("list");
    } else if (key in Object.prototype || key === "then" || key === "toJSON") {
      // The language and libraries ask these of any object.
    } else if (isUnknown() && key !== "length" && typeof Reflect.get(String.prototype, key) === "function" && !/^(link|sub|search)$/.test(key)) {
      report("text");
    } else if (isUnknown() && (key === "0" || typeof Reflect.get(Array.prototype, key) === "function") && !/^(keys|values|entries)$/.test(key)) {
      report("list");
    } else if (isUnknown() && key === "toFixed") {
      report("number");
    } else if (key !== "length") {
      report("member", key);
    }
  };
  /** @param {string} hint */
  const toPrimitive = (hint) => {
    if (hint === "number") report("number");
    return hint === "number" ? 1 : "unknown";
  };
  const watcher = new Proxy(Object.prototype, {
    get(target, key, receiver) {
      ask(key);
      return key === Symbol.toPrimitive && isUnknown() ? toPrimitive : Reflect.get(target, key, receiver);
    },
    has(target, key) {
      ask(key);
      return Reflect.has(target, key);
    },
  });
  unknowns.set(object, report);
  Object.setPrototypeOf(object, watcher);
}

/**
 * Takes a mark. In DynamoDB's own format it is an attribute value, and stays for the SDK to convert.
 * @param {object} object
 * @param {unknown} mark
 */
function takeMark(object, mark) {
  if (typeof mark !== "string") Object.defineProperty(object, MARK, { value: mark, enumerable: true, writable: true, configurable: true });
  const label = typeof mark === "string" ? mark : Object(mark).S;
  if (typeof label === "string") watch(object, label);
}

/** @param {unknown} value */
function watchAll(value) {
  if (typeof value !== "object" || value === null) return;
  Object.values(value).forEach(watchAll);
  const mark = Object.getOwnPropertyDescriptor(value, MARK);
  if (mark && Reflect.deleteProperty(value, MARK)) takeMark(value, mark.value);
}

function install() {
  if (!process.env.AFTERMATH_WATCH) return;
  reportFd = fs.openSync(process.env.AFTERMATH_WATCH, "a");
  JSON.parse = (text, reviver) => {
    unknowns.get(Object(text))?.("json");
    const value = parse(text, reviver);
    if (String(text).includes(MARK)) watchAll(value);
    return value;
  };
  // The SDK builds its own objects from a reply, member by member.
  Object.defineProperty(Object.prototype, MARK, {
    set(mark) {
      takeMark(this, mark);
    },
  });
}

module.exports = { install };
