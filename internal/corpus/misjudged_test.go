package corpus

// misjudged are the entries that the judge gets wrong. Their labels are right, so fix the judge.
var misjudged = []string{
	"batches/shared-row-read-first",
	"calls/decline-is-recorded",
	"calls/fallback-host",
	"calls/login-before-each-charge",
	"calls/login-kept-by-the-process",
	"calls/retry-changes-one-word",
	"calls/undone-under-a-plain-name",
	"clean/buffer-never-emptied",
	"clean/charged-twice-alike",
	"clean/expected-write-never-happens",
	"clean/object-keyed-by-the-time",
	"clean/row-keyed-by-the-time",
	"clean/sent-to-a-bus-that-is-not-there",
	"clean/sent-to-a-queue-that-is-not-there",
	"guards/counter-named-by-date",
	"guards/counter-with-dotted-name",
	"guards/two-swallowed-effects",
	"guards/two-unguarded-effects",
	"node/second-provider-on-any-error",
	"noise/fields-read-by-position",
	"noise/new-id-under-the-old-key",
	"order/fifo-failure-sent-to-the-back",
}
