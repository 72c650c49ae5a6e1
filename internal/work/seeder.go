package work

import (
	"slices"
	"strings"
	"sync"

	"github.com/aftermath/aftermath/stack"
)

// Seeds are what a handler expects to find.
type Seeds struct {
	Rows    []Row
	Objects []stack.Object
}

// Seedbank reads an app's seeds once for all its runs, so that a run pays only for those that its items copy. It is
// safe for concurrent use.
type Seedbank struct {
	// Initial are present before every run.
	Initial Seeds

	app  stack.App
	rows []parsedRow
	// present holds the identity of each initial seed.
	present map[string]bool
	// patterns holds a *pattern by source.
	patterns sync.Map
}

// pattern is an original, with the seeds whose keys may hold one of its names.
type pattern struct {
	original
	rows    []parsedRow
	objects []stack.Object
}

// Seeder gives the rows and objects that one run's items need, each once.
type Seeder struct {
	bank *Seedbank
	// given holds the identity of each copy so far.
	given map[string]bool
}

type originalKey struct {
	to     string
	sample int
	step   int
}

// original is a sample or a workflow.
type original interface{ changesFor(stack.Item) changes }

// NewSeedbank reads the app's rows and objects.
func NewSeedbank(app stack.App) *Seedbank {
	b := &Seedbank{app: app, rows: parseRows(app)}
	first := b.Seeder()
	b.Initial = Seeds{
		Rows:    first.rows(b.rows, func(_ stack.Key, row any) any { return row }),
		Objects: first.objects(app.Objects, func(o stack.Object) stack.Object { return o }),
	}
	b.present = first.given
	return b
}

// Seeder returns the seeder for a run that starts with the initial seeds.
func (b *Seedbank) Seeder() *Seeder { return &Seeder{bank: b, given: map[string]bool{}} }

// For copies, for a new item, each seed that holds the sample's id, group or unique values.
func (s *Seeder) For(item stack.Item) Seeds {
	if len(s.bank.present) == 0 || item.Malformed {
		return Seeds{}
	}
	p := s.bank.patternOf(item)
	if p.original == nil {
		return Seeds{}
	}
	c := p.changesFor(item)
	return Seeds{Rows: s.rows(p.rows, c.copyRow), Objects: s.objects(p.objects, c.copyObject)}
}

// claim is true the first time that a run meets a seed's identity.
func (s *Seeder) claim(identity string) bool {
	isNew := !s.bank.present[identity] && !s.given[identity]
	s.given[identity] = true
	return isNew
}

func (b *Seedbank) patternOf(item stack.Item) *pattern {
	at := originalKey{item.To, item.Sample, item.Step}
	if known, ok := b.patterns.Load(at); ok {
		return known.(*pattern)
	}
	p := &pattern{original: originalOf(b.app, item)}
	if p.original != nil {
		names := p.changesFor(item).names
		// A copy under an unchanged key would be no new seed.
		holdsName := func(key string) bool {
			return slices.ContainsFunc(names, func(s swap) bool { return s.from != "" && strings.Contains(key, s.from) })
		}
		for _, row := range b.rows {
			if holdsName(row.keyText()) {
				p.rows = append(p.rows, row)
			}
		}
		for _, object := range b.app.Objects {
			if holdsName(object.Key) {
				p.objects = append(p.objects, object)
			}
		}
	}
	b.patterns.Store(at, p)
	return p
}

// originalOf is nil for an item that is a copy of nothing.
func originalOf(app stack.App, item stack.Item) original {
	if w, err := workflowOf(app, item); err == nil {
		if flow, err := newWorkflow(w); err == nil {
			return flow
		}
	}
	w, _ := entryOf(app, item)
	if s, err := newSample(w); err == nil {
		return s
	}
	return nil
}
