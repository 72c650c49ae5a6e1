work:
  - to: Shop
    sample:
      source: shop.checkout
      detail-type: PaymentTaken
      detail: {paymentId: pay-0001, account: acct-1, amount: 1250}
    id: detail.paymentId
    group: detail.account
    amount: detail.amount
totals: [Ledger.balance]
