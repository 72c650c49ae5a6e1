// A handler that does what its event says. Its Go and Python twins do the same.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import { tmpdir } from "node:os";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { DeleteMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import axios from "axios";

const born = randomUUID();
let count = 0;

const timed = async (wait) => {
  const start = performance.now();
  await wait();
  return (performance.now() - start) / 1000;
};
const sqs = (url, options) => new SQSClient(options).send(new DeleteMessageCommand({ QueueUrl: url, ReceiptHandle: "r" })).then(() => "{}");

const actions = {
  state() {
    const marked = fs.existsSync(`${tmpdir()}/aftermath-test-mark`);
    fs.writeFileSync("/tmp/aftermath-test-mark", "");
    return { born, count: ++count, marked };
  },
  time: (_, context) => [Date.now(), new Date().getTime(), context.getRemainingTimeInMillis()],
  sleep: () => timed(() => new Promise((resolve) => setTimeout(resolve, 60_000))),
  "async sleep": () => timed(() => sleep(60_000)),
  ticker(url) {
    setInterval(() => {}, 1);
    return Promise.race([actions.default(url), sleep(30_000, "timed out")]);
  },
  "leave behind": (url) => void setTimeout(() => fetch(url), 60_000),
  env: () => Object.entries(process.env).map((pair) => pair.join("=")),
  fail() {
    console.log("about to fail");
    throw new Error("broken");
  },
  exit: () => process.exit(3),
  big: () => "x".repeat(7 << 20),
  flood: () => console.log(`${"x".repeat(99)}\n`.repeat(100_000) + "the end"),
  child: () => [process.pid, spawn("sleep", ["600"]).pid],
  spin() {
    for (;;);
  },
  default: async (url) => (await fetch(url)).text(),
  axios: async (url) => (await axios.get(url, { responseType: "text" })).data,
  "no proxy"(url) {
    const client = url.startsWith("https") ? https : http;
    return new Promise((resolve, reject) => client.get(url, { agent: new client.Agent() }, (reply) => resolve(text(reply))).on("error", reject));
  },
  sdk: (url) => sqs(url, { useQueueUrlAsEndpoint: false }),
  "sdk endpoint": (url) => sqs(url, { endpoint: url }),
  "sdk queue url": (url) => sqs(url, {}),
};

export const handler = async (event, context) => actions[event.Do](event.URL, context);
