template: ../node/template.yaml
functions:
  Consumer: {code: .}
work:
  - to: Payments
    sample: {paymentId: pay-1, account: acct-1, amount: 1250}
    id: paymentId
    amount: amount
