// Package work makes items, and the rows that they need, from an app's samples.
package work

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/stack"
)

// MaxItems is the most items that one run takes.
const MaxItems = 1_000_000

// Items returns n copies of a sample, each with its own id, version and amount. With a group, every
// fourth item is in a second one.
func Items(app stack.App, w stack.Work, n int) ([]stack.Item, error) {
	if n > MaxItems {
		return nil, fmt.Errorf("%d items are more than the limit of %d", n, MaxItems)
	}
	s, err := newSample(w)
	if err != nil {
		return nil, err
	}
	first := s.firstID(app)
	items := make([]stack.Item, n)
	for i := range items {
		item := stack.Item{ID: next(first, i), To: w.To, Group: s.group}
		if w.Group != "" && i%4 == 3 {
			item.Group = next(s.group, 1)
		}
		if w.Version != "" {
			item.Version = nextVersion(s.version, i)
		}
		if w.Amount != "" {
			if item.Amount, err = nextAmount(s.amount, i); err != nil {
				return nil, err
			}
		}
		item.Body = s.bodyOf(item)
		items[i] = item
	}
	return items, nil
}

// firstID is the sample's id, unless that or the next few could be mistaken for other text.
func (s *sample) firstID(app stack.App) string {
	first := s.id
	switch {
	case digitsOnly.MatchString(first) && len(first) < 5:
		first = "70101"
	case len(first) < 3:
		first += "-101"
	}
	const placeholder = "\x00"
	others := s.bodyOf(stack.Item{ID: placeholder})
	for _, rows := range app.Rows {
		for _, row := range rows {
			others += replaceWord(string(row), s.id, placeholder)
		}
	}
	for _, object := range app.Objects {
		others += " " + replaceWord(object.Key, s.id, placeholder)
	}
	if s.Group != "" {
		others += " " + s.group + " " + next(s.group, 1)
	}
	for range 10 {
		var names reconcile.Names
		for i := range reconcile.MaxFootprints {
			names.AddItem(next(first, i))
		}
		if len(names.In(others)) == 0 {
			break
		}
		first = next(first, 700)
	}
	return first
}

var (
	digitsOnly = regexp.MustCompile(`^\d+$`)
	lastDigits = regexp.MustCompile(`^(.*?)(\d{1,15})(\D*)$`)
	// A UUID, ULID or digest must keep its length and alphabet.
	fixedWidth = regexp.MustCompile(`[0-9A-Za-z]{12}$`)
)

// next returns the text that comes steps after this one, in the same form.
func next(text string, steps int) string {
	if steps == 0 {
		return text
	}
	if len(text) >= 20 && fixedWidth.MatchString(text) {
		tail, _ := strconv.Atoi(text[len(text)-7:])
		return fmt.Sprintf("%s%07d", text[:len(text)-7], (tail+steps)%10_000_000)
	}
	head, domain, isAddress := strings.Cut(text, "@")
	if isAddress {
		return next(head, steps) + "@" + domain
	}
	parts := lastDigits.FindStringSubmatch(text)
	if parts == nil {
		return fmt.Sprintf("%s-%d", text, steps+1)
	}
	n, _ := strconv.Atoi(parts[2])
	return fmt.Sprintf("%s%0*d%s", parts[1], len(parts[2]), n+steps, parts[3])
}

func nextVersion(version string, steps int) string {
	if t, err := time.Parse(time.DateOnly, version); err == nil {
		return t.AddDate(0, 0, steps).Format(time.DateOnly)
	}
	// Only the date and time move, so that any fraction and zone stay as they were written.
	for _, layout := range []string{"2006-01-02T15:04:05", time.DateTime} {
		if t, err := time.Parse(layout, version[:min(len(version), len(layout))]); err == nil {
			return t.Add(time.Duration(steps)*time.Second).Format(layout) + version[len(layout):]
		}
	}
	if n, _, err := apd.NewFromString(version); err == nil && !strings.HasPrefix(version, "0") {
		if _, err := apd.BaseContext.Add(n, n, apd.New(int64(steps), 0)); err == nil {
			return n.Text('f')
		}
	}
	return next(version, steps)
}

// nextAmount stays close to the sample, so as not to cross a handler's limits. The first steps are 0,
// 1, 3, 7 and 15 units, so that no loss among them cancels a duplicate.
func nextAmount(amount string, index int) (string, error) {
	n, _, err := apd.NewFromString(amount)
	if err != nil || n.Form != apd.Finite {
		return "", fmt.Errorf("the sample's amount %q is not a number", amount)
	}
	steps := int64(index % 97)
	if index < 5 {
		steps = 1<<index - 1
	}
	if n.IsZero() {
		steps++
	}
	step := apd.New(steps, min(n.Exponent, 0))
	step.Negative = n.Negative
	if _, err := apd.BaseContext.Add(n, n, step); err != nil {
		return "", fmt.Errorf("the sample's amount %q: %w", amount, err)
	}
	return n.Text('f'), nil
}

// Of returns the work that enters the stack at that resource, or the first when to is empty.
func Of(app stack.App, to string) (stack.Work, bool) {
	i := slices.IndexFunc(app.Work, func(w stack.Work) bool { return to == "" || w.To == to })
	if i < 0 {
		return stack.Work{To: to}, false
	}
	return app.Work[i], true
}

// entryOf is Of for an item, which tells apart several entries for one resource.
func entryOf(app stack.App, item stack.Item) (stack.Work, bool) {
	first, known := Of(app, item.To)
	skip := item.Sample
	for _, w := range app.Work {
		if w.To == first.To {
			if skip--; skip < 0 {
				return w, true
			}
		}
	}
	return first, known
}

// Attributes returns the message attributes with which an item is sent.
func Attributes(app stack.App, item stack.Item) map[string]string {
	w, _ := entryOf(app, item)
	return w.Attributes
}

// Complete fills in what an item leaves out: its body from its fields, or its fields from its body.
func Complete(app stack.App, item stack.Item) (stack.Item, error) {
	w, known := entryOf(app, item)
	item.To = w.To
	switch {
	case item.ID == "":
		return item, errors.New("an item needs an ID")
	case item.To == "":
		return item, fmt.Errorf("item %s needs a To, as the app has no work", item.ID)
	case !known && item.Body == "" && !item.Malformed:
		return item, fmt.Errorf("item %s needs a Body, as the app has no sample for %s", item.ID, item.To)
	}
	if item.Malformed {
		item.Body = cmp.Or(item.Body, malformedBody(app, w))
		if s, err := newSample(w); err == nil {
			item.Group = cmp.Or(item.Group, s.group)
		}
		return item, nil
	}
	if item.Body == "" {
		s, err := newSample(w)
		if err != nil {
			return item, err
		}
		item.Body = s.bodyOf(item)
	}
	if w.Group != "" && item.Group == "" || w.Version != "" && item.Version == "" || w.Amount != "" && item.Amount == "" {
		body := plain.Value([]byte(item.Body))
		item.Group = cmp.Or(item.Group, textAt(body, w.Group))
		item.Version = cmp.Or(item.Version, textAt(body, w.Version))
		item.Amount = cmp.Or(item.Amount, textAt(body, w.Amount))
	}
	return item, nil
}

// malformedBody is text that is not JSON, or {} where the transport takes only JSON.
func malformedBody(app stack.App, w stack.Work) string {
	switch {
	case app.Stack.Function(w.To) != nil:
		return "{}"
	case app.Stack.Bus(w.To) == nil:
		return "<malformed, not JSON>"
	}
	event := plain.Value(w.Sample)
	envelope, _ := event.(map[string]any)
	return plain.Encode(map[string]any{"source": envelope["source"], "detail-type": envelope["detail-type"], "detail": map[string]any{}})
}
