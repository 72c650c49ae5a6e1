work:
  - to: Orders
    sample: {orderId: o-1, amount: 1250}
    id: orderId
    amount: amount
stubs:
  - match: POST http://pay.test/charges
    status: 201
