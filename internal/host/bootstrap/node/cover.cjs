// Tells the host which lines have run. cover.go reads it.
"use strict";

const fs = require("node:fs");
const { fileURLToPath } = require("node:url");
const sites = require("./sites.cjs");

const list = process.env.AFTERMATH_COVER;
/** @type {import("node:inspector").Session | undefined} */
let session;
/** @typedef {{starts: number[], reached: Set<number>}} Script Where the code on each line starts, and the lines told of so far. */
/** @type {Map<string, Script>} */
const scripts = new Map();

function install() {
  if (!list) return;
  session = new (require("node:inspector").Session)();
  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
}

/** @param {string} file @returns {Script} */
function read(file) {
  const source = fs.readFileSync(file, "utf8");
  let offset = 0;
  const starts = (file.endsWith(".mjs") ? source : sites.mark(source)).split("\n").map((line) => {
    offset += line.length + 1;
    return offset - 1 - line.trimStart().length;
  });
  return { starts, reached: new Set() };
}

/** Returns the index of the first line that starts at the offset or later. @param {number[]} starts @param {number} offset */
function lineFrom(starts, offset) {
  let [low, high] = [0, starts.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (starts[middle] < offset) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @param {string} file @param {import("node:inspector").Profiler.FunctionCoverage[]} functions */
function tell(file, functions) {
  const { starts, reached } = scripts.get(file) ?? read(file);
  scripts.set(file, { starts, reached });
  const ran = new Uint8Array(starts.length);
  // A range comes before those that lie inside it.
  for (const { startOffset, endOffset, count } of functions.flatMap((one) => one.ranges)) {
    // A function's first line is the one that declares it, and is reached if the code around it is.
    ran.fill(Number(count > 0), lineFrom(starts, startOffset + Number(count === 0)), lineFrom(starts, endOffset));
  }
  const fresh = [...ran.keys()].filter((index) => ran[index] && !reached.has(index));
  for (const index of fresh) reached.add(index);
  if (list && fresh.length > 0) fs.appendFileSync(list, `${JSON.stringify({ file, reached: fresh.map((index) => index + 1) })}\n`);
}

/** Tells of the lines that have run since the last call. A session with one's own process answers at once. */
function report() {
  session?.post("Profiler.takePreciseCoverage", (_, { result }) => {
    for (const { url, functions } of result) {
      const file = url.startsWith("file:") ? fileURLToPath(url) : url;
      if (file.startsWith("/") && !file.startsWith(__dirname) && !file.includes("/node_modules/")) tell(file, functions);
    }
  });
}

module.exports = { isOn: Boolean(list), install, report };
