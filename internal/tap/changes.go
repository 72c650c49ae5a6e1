package tap

import (
	"net/http"

	"github.com/aftermath/aftermath/internal/change"
	"github.com/aftermath/aftermath/stack"
)

// A backend that serves the stack's messaging also hears of its stores' changes.
func (w *World) listener() (change.Listener, bool) {
	l, listens := w.messaging.(change.Listener)
	return l, listens
}

// PutObject stores an object in a bucket of the stack, as a producer would. It returns the id of the
// change, or "" when no notification covers it.
func (w *World) PutObject(o stack.Object) (changeID string, err error) {
	if err := w.SeedObject(o); err != nil {
		return "", err
	}
	return w.announce("PutObject", w.app.Stack.Bucket(o.Bucket), o.Key, http.Header{}), nil
}

// announce reports a write to an object, and returns the id of the change. The bucket is nil outside the stack.
func (w *World) announce(operation string, bucket *stack.Bucket, key string, answer http.Header) (changeID string) {
	l, listens := w.listener()
	if !listens || bucket == nil || !bucket.Notifies() {
		return ""
	}
	if c, ok := w.store().Change(operation, bucket.Name, key, answer); ok {
		return l.ObjectChanged(c)
	}
	return ""
}
