"""Calls the address in its argument with Stripe's library, and prints what the library made of each answer."""

import sys

import stripe

stripe.api_key, stripe.api_base = "sk_test_dummy", sys.argv[1]
stripe.enable_telemetry, stripe.max_network_retries = False, 1


def pay(key, **more):
    order = {"amount": 1250, "currency": "eur", "confirm": True, "metadata": {"order": "o-1"}}
    return stripe.PaymentIntent.create(idempotency_key=key, **(order | more))


def refusal(call):
    try:
        call()
    except stripe.StripeError as error:
        return type(error).__name__
    return "accepted"


first = pay("k-1")
print("created", first.object, first.status, first.amount, first.metadata["order"])
print("replayed", "the same" if pay("k-1").id == first.id else "another")
print("other parameters", refusal(lambda: pay("k-1", amount=1)))
print("other endpoint", refusal(lambda: stripe.Customer.create(idempotency_key="k-1")))
print("listed", len(list(stripe.PaymentIntent.list().auto_paging_iter())))
print("declined", refusal(lambda: pay("k-2", payment_method="pm_empty")))
print("retried", stripe.Refund.create(payment_intent=first.id).status)
print("throttled", refusal(lambda: stripe.Transfer.create(amount=1, currency="eur", destination="acct_1")))
