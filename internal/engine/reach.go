package engine

import (
	"context"
	"fmt"

	"github.com/aftermath/aftermath/ledger"
)

// Children names, by function, the programs that its handler has started.
func (s *Subject) Children() map[string][]string {
	children := map[string][]string{}
	for id, program := range s.programs.all() {
		children[id] = program.Children()
	}
	return children
}

// Lines says, of each line of the user's own code that a handler has loaded, whether any run has reached it.
// It is empty without the option Cover.
func (s *Subject) Lines(ctx context.Context) (map[ledger.Site]bool, error) {
	all := map[ledger.Site]bool{}
	for id, program := range s.programs.all() {
		lines, err := program.Lines(ctx, s.app.Dir)
		if err != nil {
			return nil, fmt.Errorf("function %s: %w", id, err)
		}
		for site, reached := range lines {
			all[site] = all[site] || reached
		}
	}
	return all, nil
}
