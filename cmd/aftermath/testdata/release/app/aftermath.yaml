template: template.yaml
work:
  - to: Inbox
    sample: {orderId: o-101, account: a-1, amount: 1250}
    id: orderId
    group: account
    amount: amount
    attributes: {origin: shop}
tables:
  Accounts: [{id: a-1, spent: 0, tags: {$set: [new]}}]
retryHorizon: 10m
stubs:
  - {match: "POST http://pay.example.com/charges", status: 201, body: {id: ch_1}}
effects:
  - {match: "POST http://pay.example.com/charges", expect: once}
