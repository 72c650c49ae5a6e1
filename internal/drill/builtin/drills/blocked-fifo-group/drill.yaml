version: 1
name: blocked-fifo-group
summary: One payment keeps failing, and every later payment of its account waits behind it
hypothesis: >
  Only the failing payment's group stalls, and its age raises an alarm. A lower receive count moves
  the payment aside and frees the group. After the fix, a move task books it once.
app: builtin:blocked-fifo-group

traffic:
  - {for: 1h, perMinute: 3}

faults:
  - {at: 10m, kind: poison, next: 1, for: 40m}

containment:
  - at: 25m
    by: on-call
    setDeadLetter: {queue: Payments, to: DeadPayments, maxReceiveCount: 3}

recovery:
  - {at: 55m, by: on-call, moveTask: DeadPayments}

stopWhen:
  backlogAge: 45m
  deadLetters: 5

close:
  by: 2h
  recoverWithin: 90m
