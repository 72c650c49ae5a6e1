version: 1
name: denied-destination
summary: Failed events are refused by their destination, and only the archive still has them
hypothesis: >
  The failure queue stays empty while payments go missing, and only the alarm on destination
  failures tells us. A replay to the booking rule alone restores them, and sends no second receipt.
app: builtin:denied-destination

traffic:
  - {for: 1h, perMinute: 2}

faults:
  - {at: 10m, kind: deny-destination, function: Book, for: 30m}
  - {at: 10m, kind: outage, resource: Ledger, function: Book, for: 20m}

recovery:
  - at: 50m
    by: on-call
    replay: {archive: ShopArchive, from: 5m, to: 35m, rules: [ToBook]}

close:
  by: 2h
  detectWithin: 10m
