// Package work makes items, and the rows that they need, from an app's samples.
package work

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/names"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/stack"
)

// MaxItems is the most items that one run takes.
const MaxItems = 1_000_000

// Items returns n copies of a sample, each with its own id, version and amount. With a group, every
// fourth item is in a second one. Of a workflow it returns the steps of n entities, entity by entity.
func Items(app stack.App, w stack.Work, n int) ([]stack.Item, error) {
	if total := n * len(w.Samples()); n > MaxItems || total > MaxItems {
		return nil, fmt.Errorf("%d items are more than the limit of %d", max(n, total), MaxItems)
	}
	if len(w.Steps) > 0 {
		flow, err := newWorkflow(w)
		if err != nil {
			return nil, err
		}
		return flow.items(n)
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

// ItemsOf is Items for one of the app's entries, whose items then say which entry they belong to.
func ItemsOf(app stack.App, index, n int) ([]stack.Item, error) {
	w := app.Work[index]
	items, err := Items(app, w, n)
	alike := 0
	for _, earlier := range app.Work[:index] {
		if isWorkflow(earlier) == isWorkflow(w) && (isWorkflow(w) || earlier.To == w.To) {
			alike++
		}
	}
	for i := range items {
		items[i].Sample = alike
	}
	return items, err
}

// firstID is the sample's id, unless that or the next few could be mistaken for other text.
func (s *sample) firstID(app stack.App) string {
	first := findable(s.id)
	const placeholder = "\x00"
	texts := []string{s.bodyOf(stack.Item{ID: placeholder})}
	for _, rows := range app.Rows {
		for _, row := range rows {
			texts = append(texts, replaceWord(string(row), s.id, placeholder))
		}
	}
	for _, object := range app.Objects {
		texts = append(texts, replaceWord(object.Key, s.id, placeholder))
	}
	if s.Group != "" {
		texts = append(texts, s.group, next(s.group, 1))
	}
	others := strings.Join(texts, " ")
	for range 10 {
		var taken names.Index
		for i := range reconcile.MaxFootprints {
			taken.AddItem(next(first, i))
		}
		if len(taken.In(others)) == 0 {
			break
		}
		first = next(first, 700)
	}
	return first
}

// entryOf returns the entry, or the step, of which an item is a copy.
func entryOf(app stack.App, item stack.Item) (stack.Work, bool) {
	if flow, err := workflowOf(app, item); err == nil {
		return flow.Samples()[item.Step-1], true
	}
	// An item that is no step may still be sent where steps enter.
	entries := slices.Concat(slices.DeleteFunc(slices.Clone(app.Work), isWorkflow), app.Samples())
	if item.To == "" && len(entries) > 0 {
		item.To = entries[0].To
	}
	entries = slices.DeleteFunc(entries, func(w stack.Work) bool { return w.To != item.To })
	switch {
	case len(entries) == 0:
		return stack.Work{To: item.To}, false
	case item.Sample < 0 || item.Sample >= len(entries):
		return entries[0], true
	}
	return entries[item.Sample], true
}

// Attributes returns the message attributes with which an item is sent.
func Attributes(app stack.App, item stack.Item) map[string]string {
	w, _ := entryOf(app, item)
	return w.Attributes
}

// Complete fills in what an item leaves out: its body from its fields, or its fields from its body.
func Complete(app stack.App, item stack.Item) (stack.Item, error) {
	if item.Step != 0 && !item.Malformed {
		return completeStep(app, item)
	}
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
		item.Body = cmp.Or(item.Body, malformedBody(app, w, item))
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

// malformedBody is text that is not JSON, {} where the transport takes only JSON, or a row with only its key.
func malformedBody(app stack.App, w stack.Work, item stack.Item) string {
	switch table := app.Stack.Table(w.To); {
	case table != nil:
		return malformedRow(table.Key, w, item)
	case app.Stack.Function(w.To) != nil:
		return "{}"
	case app.Stack.Bus(w.To) == nil:
		return "<malformed, not JSON>"
	}
	event := plain.Value(w.Sample)
	envelope, _ := event.(map[string]any)
	return plain.Encode(map[string]any{"source": envelope["source"], "detail-type": envelope["detail-type"], "detail": map[string]any{}})
}
