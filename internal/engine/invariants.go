package engine

import (
	"encoding/json"
	"slices"
	"sync"

	"github.com/aftermath/aftermath/internal/invariant"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/ledger"
)

// Judge reconciles a journal, and holds its end against the app's invariants and these others.
func (s *Subject) Judge(j *ledger.Journal, others ...invariant.Rule) (ledger.Result, error) {
	rules, err := s.invariants()
	if err != nil {
		return ledger.Result{}, err
	}
	rules = slices.Concat(rules, others)
	result, err := s.reconcile(j)
	// A doubt means that the run is not what AWS would have given, so its end proves nothing.
	if err != nil || len(rules) == 0 || len(result.Doubts) > 0 {
		return result, err
	}
	clean := invariant.Clean{Same: sync.OnceValues(func() (*invariant.End, error) {
		reference, err := s.Reference(j.Items)
		if err != nil {
			return nil, err
		}
		return s.cleanEnd(reference)
	})}
	if study := s.studyOf(j.Items); study != nil {
		clean.Whole = sync.OnceValues(func() (*invariant.End, error) { return s.cleanEnd(study) })
	}
	return invariant.Judge(rules, s.endOf(j, result), clean)
}

func (s *Subject) cleanEnd(reference *reconcile.Reference) (*invariant.End, error) {
	result, err := reference.Reconcile(reference.Journal())
	return s.endOf(reference.Journal(), result), err
}

func (s *Subject) endOf(j *ledger.Journal, result ledger.Result) *invariant.End {
	seeder, seeded := s.seeds().Seeder(), slices.Clone(s.seeds().Initial.Rows)
	for _, item := range j.Items {
		seeded = append(seeded, seeder.For(item).Rows...)
	}
	rows := map[string][]json.RawMessage{}
	for _, row := range seeded {
		rows[row.Table] = append(rows[row.Table], row.JSON)
	}
	return invariant.NewEnd(s.app.Stack, rows, j, result)
}
