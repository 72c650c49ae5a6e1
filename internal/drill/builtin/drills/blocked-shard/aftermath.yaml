work:
  - to: Payments
    sample: {paymentId: pay-0001, account: acct-1, amount: 1250}
    id: paymentId
    group: account
    amount: amount
totals: [Ledger.balance]
