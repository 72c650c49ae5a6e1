package engine

import (
	"context"

	"github.com/aftermath/aftermath/internal/reconcile"
)

// StartClean deploys the stack for a run that gets no faults, and so makes no other runs to aim them by.
func (s *Subject) StartClean(ctx context.Context) (*Run, error) {
	return s.start(ctx, s.cleanOn, Settings{}, reconcile.Plain)
}
