// Package live keeps a run on a loopback port, with its clock tied to the machine's: for any SDK or
// the aws CLI, and for the players and the facilitator of a drill.
package live

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/aftermath/aftermath/internal/drill"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/stack"
)

const (
	// MaxSpeed is an hour a second.
	MaxSpeed = 3600
	// pulse is how often the clock moves while nobody calls.
	pulse = 50 * time.Millisecond
	// maxStride bounds one catching up. Time slips when handlers cannot keep pace, or the machine has slept.
	maxStride = 5 * time.Minute
)

// Options say how a stage runs.
type Options struct {
	// Speed is how many simulated seconds pass in a real one.
	Speed  float64
	Paused bool
	// ReportFile is where a drill's report will be saved, which its page says at the end.
	ReportFile string
}

// CheckSpeed refuses a speed that a stage cannot keep.
func CheckSpeed(speed float64) error {
	if !(speed > 0 && speed <= MaxSpeed) {
		return fmt.Errorf("the speed must be above 0 and at most %d", MaxSpeed)
	}
	return nil
}

// Stage lets the clock and many callers take turns on one run.
type Stage struct {
	engine *engine.Engine
	stack  stack.Stack
	// game is nil when the stack is only served.
	game  *drill.Game
	began time.Time
	wall  func() time.Time

	mu  sync.Mutex
	run *engine.Run
	Options
	// caughtUp is the real time that the run has been brought up to, and target its simulated twin.
	caughtUp, target time.Time
	// life is the context of Serve, which outlasts any one request.
	life    context.Context
	failure error
	// watched is when the page last asked for the board, and sawEnd is closed once it has been shown the verdict.
	watched time.Time
	sawEnd  chan struct{}
	showEnd func()
}

// Today returns the engine day on which a stage can start at the machine's time.
func Today() time.Time { return time.Now().Add(-2 * time.Hour) }

// NewStack deploys an app with no script. Its clock starts at the machine's time.
func NewStack(ctx context.Context, e *engine.Engine, app stack.App, o Options) (*Stage, error) {
	const parallel = 20
	run, err := e.Subject(app).Start(ctx, engine.Settings{Seed: time.Now().UnixNano(), Parallel: parallel})
	if err != nil {
		return nil, err
	}
	if err := run.RunUntil(ctx, time.Now()); err != nil {
		return nil, errors.Join(err, run.Close())
	}
	return newStage(e, app.Stack, run, o), nil
}

// NewGame puts a live drill on a stage, which takes it over.
func NewGame(g *drill.Game, o Options) *Stage {
	s := newStage(g.Engine(), g.Stack(), g.Run(), o)
	s.game = g
	return s
}

func newStage(e *engine.Engine, deployed stack.Stack, run *engine.Run, o Options) *Stage {
	s := &Stage{
		engine: e, stack: deployed, run: run, Options: o,
		began: run.Now(), target: run.Now(), wall: time.Now, sawEnd: make(chan struct{}),
	}
	s.showEnd = sync.OnceFunc(func() { close(s.sawEnd) })
	return s
}

// Close removes the stack.
func (s *Stage) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = errors.New("the stack has been removed")
	return s.run.Close()
}

// Listen opens a loopback port. Port 0 takes any that is free.
func Listen(port int) (net.Listener, error) {
	return net.Listen("tcp4", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
}

// Serve runs the clock and answers calls until ctx ends, the drill is over or the run fails. Only the
// last is an error. For a drill it calls over as soon as the report is final.
func (s *Stage) Serve(ctx context.Context, listener net.Listener, over func()) error {
	s.life, s.caughtUp = ctx, s.wall()
	server := &http.Server{Handler: loopbackOnly(http.HandlerFunc(s.route)), ReadHeaderTimeout: 10 * time.Second}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	defer func() {
		// Answers that are on their way, such as the verdict, get a moment to arrive.
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		if server.Shutdown(grace) != nil {
			_ = server.Close() // There is nobody left to tell.
		}
	}()

	ticker := time.NewTicker(pulse)
	defer ticker.Stop()
	var failure error
	for ended := false; !ended; {
		select {
		case failure = <-served:
		case <-ctx.Done():
		case <-ticker.C:
		}
		s.with(func() {
			if failure != nil && s.game != nil {
				s.game.Interrupt(context.WithoutCancel(ctx), "the endpoint failed: "+failure.Error())
			}
			failure = errors.Join(failure, s.failure)
			ended = failure != nil || s.over()
		})
	}
	if s.game != nil {
		over()
		s.linger()
	}
	return failure
}

// linger waits for an open page to fetch the verdict.
func (s *Stage) linger() {
	const patience = 2 * time.Second
	var open bool
	s.with(func() { open = time.Since(s.watched) < patience })
	if open {
		select {
		case <-s.sawEnd:
		case <-time.After(patience):
		}
	}
}

func (s *Stage) over() bool {
	if s.game != nil {
		return s.game.Over()
	}
	return s.life.Err() != nil
}

// with gives do the run, once its clock has caught up.
func (s *Stage) with(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.wall()
	var stride time.Duration
	if !s.Paused {
		stride = time.Duration(min(float64(now.Sub(s.caughtUp))*s.Speed, float64(maxStride)))
	}
	s.caughtUp = now
	s.advance(stride)
	do()
}

func (s *Stage) advance(by time.Duration) {
	s.target = s.target.Add(by)
	switch {
	case s.failure != nil:
	case s.game != nil:
		s.game.Advance(s.life, s.target)
	default:
		if err := s.run.RunUntil(s.life, s.target); s.life.Err() == nil {
			s.failure = err
		}
	}
}
