package aftermath

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onsi/gomega/types"
)

// matchResult is what a matcher makes of a value.
type matchResult struct {
	matched bool
	// found says what is so, for the failure message.
	found string
	// items are those whose story the message tells.
	items []string
}

// matcher is a Gomega matcher over one kind of evidence.
type matcher[E evidence] struct {
	// expectation follows "Expected to".
	expectation string
	read        func(actual any) (E, error)
	check       func(E) (matchResult, error)
}

// evidence is a result that can be in doubt, and can explain itself.
type evidence interface {
	doubt() error
	explain(items []string) string
	secrets() []string
}

func matchOutcome(expectation string, check func(*Outcome) (matchResult, error)) types.GomegaMatcher {
	return matcher[*Outcome]{expectation, asOutcome, check}
}

func asOutcome(actual any) (*Outcome, error) {
	if outcome, ok := actual.(*Outcome); ok && outcome != nil && outcome.Journal != nil {
		return outcome, nil
	}
	return nil, misuse("this matcher takes the outcome of Settle or Watch, and got %T", actual)
}

// Match returns an error for misuse and for a doubt, so that neither can satisfy a negated matcher.
func (m matcher[E]) Match(actual any) (bool, error) {
	_, v, err := m.judge(actual)
	if err != nil {
		noteRefusal(err.Error())
		if outcome, ok := actual.(*Outcome); ok && outcome != nil && outcome.refusals != nil {
			outcome.refusals.add(err.Error())
		}
	}
	return v.matched && err == nil, err
}

func (m matcher[E]) judge(actual any) (E, matchResult, error) {
	e, err := m.read(actual)
	if err != nil {
		return e, matchResult{}, err
	}
	if doubt := e.doubt(); doubt != nil {
		return e, matchResult{}, errors.New(refusal(doubt, e.secrets()))
	}
	v, err := m.check(e)
	return e, v, err
}

func (m matcher[E]) FailureMessage(actual any) string { return m.message("to", actual) }

func (m matcher[E]) NegatedFailureMessage(actual any) string { return m.message("not to", actual) }

func (m matcher[E]) message(to string, actual any) string {
	e, v, err := m.judge(actual)
	if err != nil {
		return err.Error()
	}
	return printable(fmt.Sprintf("Expected %s %s, but %s.\n\n%s", to, m.expectation, v.found, e.explain(v.items)), e.secrets())
}

func sameItems(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// differing returns the items that are in one list only, or all of them when the lists agree.
func differing(a, b []string) []string {
	only := slices.DeleteFunc(slices.Concat(a, b), func(id string) bool {
		return slices.Contains(a, id) && slices.Contains(b, id)
	})
	if len(only) == 0 {
		return a
	}
	return only
}

func list(ids []string) string {
	if len(ids) == 0 {
		return "nothing"
	}
	return strings.Join(ids, ", ")
}
