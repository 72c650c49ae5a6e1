package corpus

const (
	eitherOrder = "both writes may be repeated, and a failure of either brings the item back"
	stillRaised = "the write only tells of a failure, which is raised all the same"
	notJudged   = "the config says that this row does not matter"
	neverLands  = "the stub declines every charge, so none can land twice"
	unreadHold  = "nothing reads the hold, and none stays for good"
	onlySaves   = "the marker only saves a call, and the key makes the charge safe without it"
)

// harmless gives the mutants that break no guarantee, with the reason. They are model-labelled, by reading.
var harmless = map[string]string{
	"batches/same-post-after-every-item/swap-writes-1":               eitherOrder,
	"batches/same-post-for-every-item/swap-writes-1":                 eitherOrder,
	"calls/charge-with-key/swap-writes-1":                            eitherOrder,
	"calls/customer-shared-by-a-group/swallow-error-1":               "the account's key gives the same customer again",
	"calls/decline-is-recorded/drop-token-1":                         neverLands,
	"calls/decline-is-recorded/guard-on-message-id-1":                neverLands,
	"calls/intent-and-confirmation-keyed/swap-writes-1":              eitherOrder,
	"calls/two-charges-with-their-own-keys/swap-writes-1":            eitherOrder,
	"failures/alert-links-to-a-runbook/swallow-error-3":              stillRaised,
	"failures/alert-on-a-topic/swallow-error-2":                      stillRaised,
	"failures/alert-with-the-failure-in-its-subject/swallow-error-3": stillRaised,
	"failures/backoff-and-a-status-notice/swallow-error-2":           stillRaised,
	"failures/backoff-and-a-status-notice/swallow-error-3":           stillRaised,
	"failures/canceller-logs-its-step/swallow-error-3":               stillRaised,
	"failures/canceller-logs-its-step/swap-writes-1":                 eitherOrder,
	"failures/chat-notice/swallow-error-2":                           stillRaised,
	"failures/circuit-breaker-row/swallow-error-2":                   stillRaised,
	"failures/circuit-breaker-row/swallow-error-3":                   "the next success resets the count",
	"failures/error-attribute/swallow-error-2":                       stillRaised,
	"failures/error-row-quotes-the-sdk/swallow-error-2":              stillRaised,
	"failures/error-row/swallow-error-2":                             stillRaised,
	"failures/failed-attempt-logged-with-its-body/swallow-error-2":   "the row only tells of a failure, and the charge is tried again",
	"failures/failed-attempt-logged-with-its-body/swallow-error-3":   "the row holds the body, so the item is parked",
	"failures/failed-attempt-logged-with-its-body/swap-writes-1":     eitherOrder,
	"failures/failed-audit-row-after-a-rollback/swallow-error-2":     "nothing reads the claim",
	"failures/failed-audit-row-after-a-rollback/swallow-error-4":     "nothing reads the claim",
	"failures/failed-audit-row-after-a-rollback/swallow-error-5":     "nothing reads the claim",
	"failures/failed-row-beside-clean-ones/swallow-error-2":          stillRaised,
	"failures/history-row-ignored/mark-done-first-1":                 notJudged,
	"failures/history-row-ignored/swallow-error-1":                   notJudged,
	"failures/history-row-ignored/swap-writes-1":                     notJudged,
	"failures/key-stored-before-the-charge/swallow-error-2":          stillRaised,
	"failures/notice-of-a-delay-with-an-amount/swallow-error-3":      stillRaised,
	"failures/refund-flag-is-cleared/swallow-error-3":                stillRaised,
	"failures/refund-task-is-withdrawn/swallow-error-3":              stillRaised,
	"failures/refunder-marks-its-retry/swallow-error-2":              stillRaised,
	"failures/repeat-is-noted/mark-done-first-1":                     "the row only tells of a repeat",
	"failures/repeat-is-noted/swallow-error-1":                       "the row only tells of a repeat",
	"guards/hold-lapses/mark-done-first-1":                           unreadHold,
	"guards/hold-lapses/swallow-error-1":                             unreadHold,
	"guards/hold-lapses/swallow-error-4":                             unreadHold,
	"guards/hold-lapses/swap-writes-2":                               unreadHold,
	"guards/hold-released-by-every-attempt/mark-done-first-1":        unreadHold,
	"guards/hold-released-by-every-attempt/swallow-error-1":          unreadHold,
	"guards/hold-released-by-every-attempt/swap-writes-1":            unreadHold,
	"guards/hold-released-by-every-attempt/swap-writes-2":            unreadHold,
	"guards/lock-released/drop-condition-1":                          "the write under the lock is an upsert",
	"guards/lock-released/swallow-error-2":                           "a lock that is not deleted lapses",
	"messages/both-hops-ensure-the-customer/drop-condition-1":        "the row is an upsert",
	"messages/both-hops-ensure-the-customer/swallow-error-1":         "the other hop makes the row",
	"messages/notice-repeated/swap-writes-1":                         eitherOrder,
	"node/charge-then-mark/drop-await-2":                             onlySaves,
	"node/charge-then-mark/swallow-error-2":                          onlySaves,
	"noise/office-hours/drop-condition-1":                            "the row is an upsert",
	"order/each-consumer-its-own-order/drop-condition-1":             "a repeat makes its order the last, as a late delivery could",
	"steps/charged-after-an-early-cancel/swap-writes-1":              eitherOrder,
	"steps/each-step-loads-the-settings/drop-condition-1":            "the row is an upsert",
	"steps/each-step-loads-the-settings/swallow-error-1":             "the next step stores the same defaults",
	"steps/early-step-requeued/drop-condition-1":                     "the row is an upsert",
	"steps/early-step-waits-in-a-table/drop-condition-1":             "the row is an upsert",
	"steps/early-step-waits-in-a-table/swallow-error-2":              "the row that stays is not used again",
	"steps/early-step-waits-in-a-table/swallow-error-4":              "the row that stays is not used again",
	"steps/events-without-ids/swap-writes-1":                         eitherOrder,
	"steps/header-made-by-whichever-is-first/drop-condition-1":       "the row is an upsert",
	"steps/reminder-finds-the-order-paid/drop-condition-1":           "the row is an upsert",
	"steps/stale-step-is-logged/drop-condition-1":                    "the log then says what it would after another order of the steps",
	"streams/inserts-only-and-marks-paid/swap-writes-1":              eitherOrder,
	"streams/marks-its-own-row/swap-writes-1":                        "the retry gets the record as it was, without the mark",
	"streams/outbox-with-a-random-event-id/swap-writes-1":            "the retry gets the record as it was, without the mark",
	"streams/relay-deletes-after-sending/swallow-error-3":            "a row that stays in the outbox is not sent again",
	"streams/sums-a-batch-with-markers/drop-condition-1":             "the markers are read first, and a shard has one invocation at a time",
	"sums/row-for-each-batch/swallow-error-2":                        "the row says nothing of the items but their number",
}

// escaped gives the harmful mutants that pass. Each is wrong with no fault too, and in the same way, so no comparison
// with its clean run can show it. That would take an invariant or an `effects` rule.
var escaped = map[string]string{
	"calls/decline-is-recorded/swallow-error-1":            "a declined charge is always stored as paid",
	"clean/chain-allowed/mark-done-first-1":                "the chain always ends at its second page",
	"clean/chain-of-16/mark-done-first-1":                  "the chain always ends at its second page",
	"guards/invoice-number-taken-once/split-transaction-1": "every invoice gets the first number",
	"steps/cancel-before-the-charge/drop-condition-1":      "a cancel never refunds",
	"steps/seat-freed-only-if-taken/drop-condition-2":      "a cancel never frees its seat",
}
