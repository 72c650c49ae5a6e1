package aftermath

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/onsi/gomega/types"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/internal/redact"
	"github.com/aftermath/aftermath/ledger"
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

// A failure message stays readable however large the run was. The report has the rest.
const (
	maxBeats = 60
	maxLines = 20
)

// explain gives the findings, the story of these items (or of all), and the ledger.
func (o *Outcome) explain(items []string) string {
	return describe(o.Findings, false) + story(o.Journal, items) + "\n" + table(o.Ledger, items)
}

// printable readies a message, which quotes the handler's logs and rows, for a terminal or a CI log.
func printable(message string, secrets []string) string {
	lines := strings.Split(redact.Text(message, secrets...), "\n")
	for i, line := range lines {
		lines[i] = draw.Plain(line)
	}
	return strings.Join(lines, "\n")
}

func describe(findings []ledger.Finding, withStories bool) string {
	var text strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&text, "%s %s: %s\n", f.Severity, f.Kind, f.Summary)
		if len(f.Sites) > 0 {
			fmt.Fprintf(&text, "  at:     %s:%d\n", f.Sites[0].File, f.Sites[0].Line)
		}
		if len(f.Faults) > 0 {
			fmt.Fprintf(&text, "  under:  %s\n", strings.Join(f.Faults, "; "))
		}
		for _, d := range f.Differences[:min(len(f.Differences), maxLines)] {
			fmt.Fprintf(&text, "  %s %s\n    clean:  %s\n    faulty: %s\n",
				d.Resource, d.Key, cmp.Or(d.Clean, "absent"), cmp.Or(d.Faulty, "absent"))
		}
		if withStories {
			text.WriteString(beats(f.Story))
		}
		if f.Repro != "" {
			fmt.Fprintf(&text, "  repro: aftermath repro %s\n", f.Repro)
		}
		if f.Fix != "" {
			fmt.Fprintf(&text, "  fix: %s\n", f.Fix)
		}
		text.WriteString("\n")
	}
	return text.String()
}

// asked gives each question with the config that answers it.
func asked(questions []ledger.Question) []string {
	var all []string
	for _, q := range questions {
		text := q.Summary
		if s := q.Suggestion; s != nil {
			text += fmt.Sprintf(" (%s, add to aftermath.yaml: %s)", s.Why, s.Config)
		}
		all = append(all, text)
	}
	return all
}

func story(journal *ledger.Journal, items []string) string {
	if len(items) == 0 {
		for _, item := range journal.Items {
			items = append(items, item.ID)
		}
	}
	return "Story:\n" + beats(journal.Story(items...))
}

func beats(story []ledger.Beat) string {
	var text strings.Builder
	for _, beat := range story[:min(len(story), maxBeats)] {
		mark := " "
		if beat.Fault {
			mark = "!"
		}
		fmt.Fprintf(&text, "%9.2fs %s %s  %s\n", beat.Seconds, mark, beat.Item, beat.Text)
		for _, line := range beat.Logs {
			fmt.Fprintf(&text, "%13s| %s\n", "", line)
		}
	}
	if len(story) > maxBeats {
		fmt.Fprintf(&text, "  and %d more steps\n", len(story)-maxBeats)
	}
	return text.String()
}

// table shows the ledger. When it is long, the items in question come first.
func table(l ledger.Ledger, first []string) string {
	lines := l.Items
	if len(lines) > maxLines {
		inQuestion := func(line ledger.Line) bool { return slices.Contains(first, line.ID) }
		lines = slices.Concat(where(lines, inQuestion), slices.DeleteFunc(slices.Clone(lines), inQuestion))[:maxLines]
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Ledger: %s\n", totals(l))
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "  item\tfate\tattempts\tamount\tplace")
	for _, line := range lines {
		fmt.Fprintf(columns, "  %s\t%s\t%d\t%s\t%s\n", line.ID, line.Fate, line.Attempts, line.Amount, line.Place)
	}
	columns.Flush()
	if more := len(l.Items) - len(lines); more > 0 {
		fmt.Fprintf(&text, "  and %d more items\n", more)
	}
	return text.String()
}

// totals writes a ledger on one line, with each amount in brackets.
func totals(l ledger.Ledger) string {
	var amounts ledger.Amounts
	if l.Amounts != nil {
		amounts = *l.Amounts
	}
	part := func(count int, name, amount string) string {
		if l.Amounts == nil {
			return fmt.Sprintf("%d %s", count, name)
		}
		return fmt.Sprintf("%d %s (%s)", count, name, cmp.Or(amount, "0"))
	}
	return fmt.Sprintf("%s = %s + %s + %s + %s + %s; %s",
		part(l.Expected, "expected", amounts.Expected), part(l.Completed, "completed", amounts.Completed),
		part(l.Quarantined, "quarantined", amounts.Quarantined), part(l.Pending, "pending", amounts.Pending),
		part(l.Filtered, "filtered", amounts.Filtered), part(l.Lost, "lost", amounts.Lost),
		part(l.Repeated, "repeated", amounts.Repeated))
}
