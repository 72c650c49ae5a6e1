package work

import "github.com/aftermath/aftermath/stack"

// Seeds are what a handler expects to find.
type Seeds struct {
	Rows    []Row
	Objects []stack.Object
}

// Seeder gives the rows and objects that a run's items need, each once.
type Seeder struct {
	app     stack.App
	samples map[source]*sample
	// given holds the table or bucket, and the key, of each seed so far.
	given map[string]bool
}

type source struct {
	to     string
	sample int
}

// NewSeeder returns a seeder, and the seeds that are present before every run.
func NewSeeder(app stack.App) (*Seeder, Seeds) {
	s := &Seeder{app: app, samples: map[source]*sample{}, given: map[string]bool{}}
	return s, Seeds{
		Rows:    s.rows(func(_ stack.Key, row any) any { return row }),
		Objects: s.objects(func(o stack.Object) stack.Object { return o }),
	}
}

// For copies, for a new item, each seed that holds the sample's id or group.
func (s *Seeder) For(item stack.Item) Seeds {
	if len(s.app.Rows)+len(s.app.Objects) == 0 || item.Malformed {
		return Seeds{}
	}
	at := source{item.To, item.Sample}
	from, known := s.samples[at]
	if !known {
		w, _ := entryOf(s.app, item)
		from, _ = newSample(w) // Without a sample there is nothing to copy.
		s.samples[at] = from
	}
	if from == nil {
		return Seeds{}
	}
	return Seeds{
		Rows:    s.rows(func(key stack.Key, row any) any { return from.copyRow(key, row, item) }),
		Objects: s.objects(func(o stack.Object) stack.Object { return from.copyObject(o, item) }),
	}
}
