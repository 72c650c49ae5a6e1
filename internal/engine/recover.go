package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// Redrive hands the well-formed quarantined items back to their consumers, from the given places or
// from all, and returns how many copies it moved.
func (r *Run) Redrive(ctx context.Context, places ...string) (int, error) {
	from := func(place string) bool { return len(places) == 0 || slices.Contains(places, place) }
	parked, err := r.Parked()
	if err != nil {
		return 0, err
	}
	held, err := r.Held(ctx)
	if err != nil {
		return 0, err
	}
	held = slices.DeleteFunc(held, func(h backend.Held) bool {
		items := r.itemsOf(h.Message)
		return !h.Quarantined || h.Unasked || !from(h.Place) || len(items) == 1 && r.journal.Items[r.sendOrder[items[0]]].Malformed
	})
	if len(held) > 0 {
		ids, err := r.deployment.Redrive(ctx, held)
		if err != nil {
			return 0, err
		}
		for i := 0; len(ids) == len(held) && i < len(ids); i++ {
			if items := r.itemsOf(held[i].Message); items != nil {
				r.names.Add(ids[i], items)
			}
		}
		r.flush()
	}

	moved := len(held)
	for _, p := range parked {
		last := r.retries.tries[itemAt{p.Item, p.Function}]
		if !from(p.Place) || last == nil {
			continue
		}
		again := r.producer.submission(stack.Item{
			To: cmp.Or(last.source.Resource, p.Function), Sample: r.journal.Items[r.sendOrder[p.Item]].Sample,
			Body: last.message.Body, Group: last.message.Group,
		})
		if last.source.Acknowledges == ledger.ByCheckpoint {
			again.Again = &backend.Again{Message: last.message, Function: p.Function}
		}
		like := ledger.Event{Kind: ledger.Redriven, Resource: p.Place, Function: p.Function}
		if err := r.producer.submit(ctx, []stack.Item{{ID: p.Item}}, []backend.Submission{again}, like); err != nil {
			return moved, err
		}
		moved++
	}
	return moved, nil
}

// Parked lists the items that the handler's own quarantine held at the last inventory.
func (r *Run) Parked() ([]reconcile.Parking, error) {
	reference, err := r.subject.Reference(r.journal.Items)
	if err != nil {
		return nil, err
	}
	return reference.Parked(r.Journal()), nil
}

// MoveTask starts SQS's own redrive of a DLQ, which takes malformed messages too (SQS-24).
func (r *Run) MoveTask(ctx context.Context, deadLetterQueue string) error {
	queue := r.app.Stack.Queue(deadLetterQueue)
	if queue == nil {
		return fmt.Errorf("the stack has no queue %s", deadLetterQueue)
	}
	if reason := r.subject.engine.Lacks(backend.MoveTask); reason != "" {
		return &backend.UnsupportedError{Reason: reason}
	}
	body, _ := json.Marshal(map[string]string{"SourceArn": queue.ARN()})
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", bytes.NewReader(body))
	request.Header.Set("Content-Type", "application/x-amz-json-1.0")
	request.Header.Set("X-Amz-Target", "AmazonSQS.StartMessageMoveTask")
	r.Note("move task started on " + deadLetterQueue)
	response := httptest.NewRecorder()
	r.Messaging().ServeHTTP(response, request)
	if response.Code != http.StatusOK {
		return fmt.Errorf("start a move task on %s: %s", deadLetterQueue, response.Body)
	}
	return nil
}

// Replay starts a replay of an archive.
func (r *Run) Replay(ctx context.Context, replay backend.Replay) error {
	if reason := r.subject.engine.Lacks(backend.ArchiveReplay); reason != "" {
		return &backend.UnsupportedError{Reason: reason}
	}
	replay.Name = cmp.Or(replay.Name, fmt.Sprintf("replay-%d", r.seq))
	r.Note("replay of " + replay.Archive + " started")
	defer r.flush()
	return r.deployment.Replay(ctx, replay)
}
