version: 1
name: poison-snowball
summary: Malformed messages pile up in a queue with no DLQ, until retries outnumber real work
hypothesis: >
  Lambda reports no errors, but our own failure count raises an alarm. Attaching a dead-letter
  queue ends the retries, keeps every malformed message and loses no payment.
app: builtin:poison-snowball

traffic:
  - {for: 10m, perMinute: 4}
  - {at: 10m, for: 30m, perMinute: 4, malformedEvery: 4}
  - {at: 40m, for: 20m, perMinute: 4}

containment:
  - onAlarm: Failing
    after: 10m
    by: on-call
    setDeadLetter: {queue: Payments, to: DeadPayments, maxReceiveCount: 5}

stopWhen:
  backlogAge: 90m

close:
  by: 2h
  detectWithin: 20m
