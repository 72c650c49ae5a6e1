package aftermath

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
)

// A refusal is a doubt or a misuse: a failure that says nothing about the app. Gomega and Ginkgo pass on
// only its text, perhaps behind a spec's own description, so each is noted when it is made.

// refusalEntry names the Ginkgo report entries that hold a spec's refusals.
const refusalEntry = "aftermath refusal"

// refusals are the first paragraphs of those messages.
type refusals struct {
	sync.Mutex
	reasons []string
}

func (r *refusals) add(message string) {
	r.Lock()
	defer r.Unlock()
	r.reasons = append(r.reasons, firstParagraph(message))
}

// behind returns the refusal that a failure's message quotes.
func (r *refusals) behind(failure string) (string, bool) {
	r.Lock()
	defer r.Unlock()
	for _, reason := range r.reasons {
		// Eventually indents the lines of an error.
		if first, _, _ := strings.Cut(reason, "\n"); strings.Contains(failure, first) {
			return reason, true
		}
	}
	return "", false
}

// noteRefusal tells the suite's report of a refusal, if a spec is under way.
func noteRefusal(message string) {
	if reporting.Load() && ginkgo.CurrentSpecReport().LeafNodeType != types.NodeTypeInvalid {
		ginkgo.AddReportEntry(refusalEntry, firstParagraph(message), ginkgo.ReportEntryVisibilityNever)
	}
}

func refusalsOf(spec types.SpecReport) *refusals {
	all := &refusals{}
	for _, entry := range spec.ReportEntries {
		if entry.Name == refusalEntry {
			all.add(entry.StringRepresentation())
		}
	}
	return all
}

func firstParagraph(message string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(message), "\n\n")
	return first
}

// One of these starts every failure that says nothing about the app.
const (
	inconclusivePrefix = "inconclusive: "
	misusePrefix       = "misuse: "
)

// misuseError is a mistake in the spec itself.
type misuseError struct{ error }

func misuse(format string, args ...any) error {
	return misuseError{fmt.Errorf(misusePrefix+format, args...)}
}

// refusal words an error as a misuse, or else as a doubt.
func refusal(err error, secrets []string) string {
	if errors.As(err, &misuseError{}) {
		return printable(err.Error(), secrets)
	}
	return printable(inconclusivePrefix+err.Error(), secrets)
}
