version: 1
name: zero-concurrency
summary: A function is switched off during an outage, and its events do not come back by themselves
hypothesis: >
  With reserved concurrency at 0, every new event goes straight to the failure destination.
  Restoring concurrency and then redriving that queue books each payment once.
app: builtin:zero-concurrency

traffic:
  - {for: 1h, perMinute: 2}

faults:
  - {at: 10m, kind: outage, resource: Ledger, for: 25m}

containment:
  - onAlarm: BookErrors
    after: 3m
    by: on-call
    setConcurrency: {function: Book, reserved: 0}

recovery:
  - {at: 40m, by: on-call, restoreConcurrency: Book}
  - {after: 5m, by: on-call, redrive: BookFailures}

stopWhen:
  deadLetters: 110

close:
  by: 2h
  detectWithin: 5m
