version: 1
name: blocked-shard
summary: One payment keeps failing, and every later payment of its shard waits behind it, whatever the account
hypothesis: >
  IteratorAge raises an alarm, though no error does. A retry limit, batches of one and a destination move the
  payment aside and free the shard. After the fix it is read back from the stream and booked once.
app: builtin:blocked-shard

traffic:
  - {for: 1h, perMinute: 3}

faults:
  - {at: 10m, kind: poison, next: 1, for: 40m}

containment:
  - at: 25m
    by: on-call
    updateMapping: {stream: Payments, maxRetries: 2, batchSize: 1, onFailure: FailedBatches}

recovery:
  - {at: 55m, by: on-call, redrive: FailedBatches}

stopWhen:
  backlogAge: 45m

close:
  detectWithin: 10m
