// Undoes what X-Ray and Powertools' Tracer do to Node, so that a traced handler can still have a Node that is reused.
// Any other change is left for reuse.cjs to find, since whatever made it may have made more that are out of sight.
"use strict";

const asyncHooks = require("node:async_hooks");
const channels = require("node:diagnostics_channel");
const http = require("node:http");
const https = require("node:https");

/** @typedef {{owner: object, key: string, descriptor: PropertyDescriptor | undefined}} Member */

/** @type {[object, string[]][]} */
const PATCHED = [
  [http, ["request", "get", "__request", "__get"]],
  [https, ["request", "get", "__request", "__get"]],
  [Promise.prototype, ["then", "catch"]],
  [process, ["namespaces"]],
];

/** @type {Member[]} */
let originals = [];
/** @type {(() => void)[]} */
const undoings = [];

/** @returns {Member[]} */
function members() {
  return PATCHED.flatMap(([owner, keys]) => keys.map((key) => ({ owner, key, descriptor: Reflect.getOwnPropertyDescriptor(owner, key) })));
}

/** @param {Member[]} all */
function put(all) {
  for (const { owner, key, descriptor } of all) {
    if (descriptor) Reflect.defineProperty(owner, key, descriptor);
    else Reflect.deleteProperty(owner, key);
  }
}

function install() {
  originals = members();
  const { createHook } = asyncHooks;
  /** @param {asyncHooks.HookCallbacks} callbacks */
  const createForOneLife = (callbacks) => {
    const hook = createHook(callbacks);
    undoings.push(() => hook.disable());
    return hook;
  };
  Object.assign(asyncHooks, { createHook: createForOneLife });
}

/** Subscribes until the end of the process. @param {string} name @param {channels.ChannelListener} listener */
function subscribe(name, listener) {
  channels.subscribe(name, listener);
  undoings.push(() => channels.unsubscribe(name, listener));
}

/** For loading code that outlives the process, and so must not get hold of its patches. @template T @param {() => T} load */
function withoutPatches(load) {
  const patched = members();
  put(originals);
  try {
    return load();
  } finally {
    put(patched);
  }
}

function undo() {
  put(originals);
  for (const undoing of undoings.splice(0)) undoing();
}

module.exports = { install, subscribe, withoutPatches, undo };
