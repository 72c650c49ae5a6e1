version: 1
name: degraded-database
summary: The database slows down, and retries press it harder while healthy work goes to the DLQ
hypothesis: >
  Partial responses do not slow the polling. Capping the mapping at what the database can take
  turns the failures into a backlog, which drains once the database is well again.
app: builtin:degraded-database

traffic:
  - {for: 5m, perMinute: 4}
  - {at: 5m, for: 20m, perMinute: 20}

faults:
  - {at: 5m, kind: capacity, resource: Ledger, calls: 2, delay: 9s, for: 30m}

containment:
  - onAlarm: Failing
    after: 6m
    by: on-call
    updateMapping: {queue: Payments, maxConcurrency: 2}

recovery:
  - at: 40m
    by: on-call
    updateMapping: {queue: Payments, maxConcurrency: 0}
  - {after: 1m, by: on-call, moveTask: DeadPayments}

stopWhen:
  backlogAge: 30m
  deadLetters: 40
  pressure: {Ledger: 100}

close:
  by: 2h
  detectWithin: 5m
