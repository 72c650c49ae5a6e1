package gate

import "context"

// unlessInterrupted returns as soon as the context ends, and leaves the job to end by itself. Judging cannot be
// cancelled, and clean runs belong to the engine, so a gate that waited for them could take minutes to stop.
func unlessInterrupted[T any](ctx context.Context, job func() (T, error)) (T, error) {
	var (
		value, none T
		err         error
		done        = make(chan struct{})
	)
	go func() {
		defer close(done)
		value, err = job()
	}()
	select {
	case <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
