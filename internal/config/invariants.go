package config

import (
	"errors"
	"path/filepath"

	"github.com/aftermath/aftermath/internal/invariant"
	"github.com/aftermath/aftermath/stack"
)

type businessRule struct {
	Name  string `json:"name" jsonschema:"What reports call it. A finding's id is made from it."`
	Holds string `json:"holds" jsonschema:"A CEL expression over tables, writes and items, which must be true at the end of every run."`
}

func (l *loader) readInvariants() error {
	written := l.root.Get("invariants").Elements()
	for i, rule := range l.file.Invariants {
		l.app.Invariants = append(l.app.Invariants, stack.Invariant{
			Name: rule.Name, Holds: rule.Holds, File: filepath.Base(l.root.File), Line: written[i].Get("holds").Line,
		})
	}
	_, err := invariant.Compile(l.app)
	if bad, ok := errors.AsType[*invariant.Error](err); ok {
		return written[bad.Index].Get("holds").Errorf("%v", bad)
	}
	return err
}
