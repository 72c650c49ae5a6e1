package work

import "github.com/aftermath/aftermath/stack"

// Seeds are what a handler expects to find.
type Seeds struct {
	Rows    []Row
	Objects []stack.Object
}

// Seeder gives the rows and objects that a run's items need, each once.
type Seeder struct {
	app       stack.App
	originals map[source]original
	// given holds the table or bucket, and the key, of each seed so far.
	given map[string]bool
}

type source struct {
	to     string
	sample int
	step   int
}

// original is a sample or a workflow.
type original interface{ changesFor(stack.Item) changes }

// NewSeeder returns a seeder, and the seeds that are present before every run.
func NewSeeder(app stack.App) (*Seeder, Seeds) {
	s := &Seeder{app: app, originals: map[source]original{}, given: map[string]bool{}}
	return s, Seeds{
		Rows:    s.rows(func(_ stack.Key, row any) any { return row }),
		Objects: s.objects(func(o stack.Object) stack.Object { return o }),
	}
}

// For copies, for a new item, each seed that holds the sample's id, group or unique values.
func (s *Seeder) For(item stack.Item) Seeds {
	if len(s.app.Rows)+len(s.app.Objects) == 0 || item.Malformed {
		return Seeds{}
	}
	at := source{item.To, item.Sample, item.Step}
	from, known := s.originals[at]
	if !known {
		from = originalOf(s.app, item)
		s.originals[at] = from
	}
	if from == nil {
		return Seeds{}
	}
	c := from.changesFor(item)
	return Seeds{Rows: s.rows(c.copyRow), Objects: s.objects(c.copyObject)}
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
