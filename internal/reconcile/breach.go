package reconcile

import (
	"slices"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
)

// breach is what a check found. The breaches of one kind in one effect make one finding.
type breach struct {
	// kind is empty for a question.
	kind    ledger.Kind
	warning bool
	how     mechanism
	effect
	// items are those that it harmed, and also any others that its story needs.
	items, also []string
	summary     string
	// evidence is what people are shown, and from the difference behind it, if any.
	evidence []ledger.Difference
	from     *difference
	// at is the write that matters, in the run if it was made there and else in the clean one.
	at *write
	// field is the part of it that is wrong, on the delivery that matters, and event what AWS did. Each may be empty.
	field document.Path
	on    delivery
	event *ledger.Event
	// in is the clean run that shows it, if not the one that is being judged.
	in *ledger.Journal
	// uncertain is set on a changed value that something else may yet explain.
	uncertain bool
	// follows is the breach in the same run that explains this one.
	follows *breach
}

// mechanism says how a breach came about, which decides the advice.
type mechanism int

const (
	// In what handlers wrote.
	effectMissing mechanism = iota + 1
	effectUndone
	effectRepeated
	valueChanged
	unlinked
	failurePathCall
	unawaited
	parkErased
	malformedDropped
	// In the order of things.
	overtook
	olderOverwrote
	olderDeleted
	amountSkipped
	earlyStepDropped
	amountOutOfOrder
	callOutOfOrder
	lateStepOverwrote
	lateStepRevived
	// In what the transport did with a failure.
	dropped
	captureFailed
	pointerOnly
	unheard
	tooFewReturned
	tooManyReturned
	healthyQuarantined
	stopped
	outlasted
	backlogged
	heldBehind
	followedStep
	waitedInVain
	agedOut
	endless
	// In the clean runs.
	keyShared
	tokenShared
	stepDeclined
	timeKeyShared
	sentTwice
	carriedOver
	totalOff
	misaddressed
	feedsItself
	guardShared
	amountKeyed
	// In whose a value is, and in what goes with it.
	answerCrossed
	movedInBatch
	callsUnbalanced
)

func (b breach) id() string {
	return ledger.Finding{Kind: b.kind, Function: b.function, Operation: b.operation, Resource: b.resource}.Identify().ID
}

// explain settles the changed values. In a run that lost, repeated or reordered work they follow from that, and
// share its kind and its fix. Each stays a finding of its own, so that a known one hides no other effect.
// With nothing to explain it, one that is uncertain is a question.
func explain(breaches []breach) []breach {
	harms := filter(breaches, func(b breach) bool {
		return !b.warning && (b.kind == ledger.KindLost || b.kind == ledger.KindDuplicate || b.kind == ledger.KindOrder)
	})
	slices.SortStableFunc(harms, func(a, b breach) int { return slices.Index(kindOrder, a.kind) - slices.Index(kindOrder, b.kind) })
	explained := slices.Clone(breaches)
	for i, b := range explained {
		switch late := slices.IndexFunc(harms, b.comesOfLateStep); {
		case late >= 0:
			explained[i].kind, explained[i].follows = ledger.KindOrder, &harms[late]
		case b.kind != ledger.KindDiverged:
		case harms != nil:
			own := max(slices.IndexFunc(harms, func(harm breach) bool { return harm.function == b.function }), 0)
			explained[i].kind, explained[i].follows = harms[own].kind, &harms[own]
		case b.uncertain:
			explained[i].kind = ""
			explained[i].summary += ". An unfinished item, or an order that was not tried, may explain it"
		}
	}
	return explained
}

// comesOfLateStep is true when the breach is only another sight of what a late step overwrote or brought back.
func (b breach) comesOfLateStep(late breach) bool {
	return b.from != nil && late.at != nil && b.from.either().target == late.at.target &&
		(late.how == lateStepRevived || late.how == lateStepOverwrote && b.from.field == late.field)
}
