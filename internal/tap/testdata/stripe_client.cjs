// Calls the address in its argument with Stripe's library, and prints what the library made of each answer.
"use strict";

const Stripe = require("stripe");

const { hostname: host, port } = new URL(process.argv[2]);
const stripe = new Stripe("sk_test_dummy", { host, port, protocol: "http", telemetry: false, maxNetworkRetries: 1 });

const order = { amount: 1250, currency: "eur", confirm: true, metadata: { order: "o-1" } };
const pay = (idempotencyKey, more) => stripe.paymentIntents.create({ ...order, ...more }, { idempotencyKey });
const refusal = (call) =>
  call.then(
    () => "accepted",
    (error) => error.type.replace("Stripe", ""),
  );
const say = (...words) => console.log(words.join(" "));

async function main() {
  const first = await pay("k-1");
  say("created", first.object, first.status, first.amount, first.metadata.order);
  say("replayed", (await pay("k-1")).id === first.id ? "the same" : "another");
  say("other parameters", await refusal(pay("k-1", { amount: 1 })));
  say("other endpoint", await refusal(stripe.customers.create({}, { idempotencyKey: "k-1" })));
  say("listed", (await stripe.paymentIntents.list().autoPagingToArray({ limit: 10 })).length);
  say("declined", await refusal(pay("k-2", { payment_method: "pm_empty" })));
  say("retried", (await stripe.refunds.create({ payment_intent: first.id })).status);
  say("throttled", await refusal(stripe.transfers.create({ amount: 1, currency: "eur", destination: "acct_1" })));
}

// The library leaves a retried response open, which would keep the process for its timeout of 80 s.
main().then(() => process.exit(0));
