package host

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/aftermath/aftermath/internal/host/sites"
)

// Runtime is all that differs between languages once a function has been built. To add a language, write a function
// that builds the code and returns a Runtime, and name it in prepareRuntime.
type Runtime interface {
	// adjustEnv adds what the language's bootstrap needs to a process's variables.
	adjustEnv(env map[string]string, of instance)
	// start begins a process, and does not wait for the handler's init.
	start(env map[string]string, launch Launch) (lease, error)
	// keepsOwnClock is true when its processes cannot be given the run's clock.
	keepsOwnClock() bool
	// describeFiles adds what only the language knows of where its frames lead.
	describeFiles(*sites.Layout)
	// debugger is zero when its processes cannot wait for one.
	debugger() debugger
	// close ends whatever it keeps between processes.
	close()
}

// lease is a Process's hold on a child, which may outlive it to serve as another.
type lease interface {
	child() *child
	// end does not wait. It reports whether the child has been killed.
	end() (killed bool)
	// release follows end, and returns once the handler's code can no longer run.
	release()
}

func (p *Program) prepareRuntime(ctx context.Context) (Runtime, error) {
	switch code := p.function.Code; {
	case len(code.Command) > 0:
		return p.prepareCommand(ctx, code.Command)
	case code.GoPackage != "":
		return p.prepareGo(ctx)
	case strings.HasPrefix(code.Runtime, "python"):
		return p.preparePython(ctx)
	case strings.HasPrefix(code.Runtime, "nodejs"):
		return p.prepareNode(ctx)
	case code.Runtime == "" || code.Runtime == "go1.x" || strings.HasPrefix(code.Runtime, "provided"):
		return p.prepareProvided(ctx)
	default:
		return nil, fmt.Errorf("there is no built-in support for the runtime %s; %s", code.Runtime, p.commandRemedy())
	}
}

// executable is the part that runtimes share: it starts each process from nothing.
type executable struct {
	program *Program
	argv    []string
}

func (e executable) start(env map[string]string, _ Launch) (lease, error) {
	return e.program.host.startOwnChild(func(output *os.File) (forked, error) { return spawn(e.argv, e.program.dir, env, output) })
}

func (executable) keepsOwnClock() bool         { return false }
func (executable) describeFiles(*sites.Layout) {}
func (executable) debugger() debugger          { return debugger{} }
func (executable) close()                      {}

// ownChild is the lease of a child that lives for one Process.
type ownChild struct{ own *child }

func (h *Host) startOwnChild(fork func(output *os.File) (forked, error)) (lease, error) {
	started, err := h.startChild(fork)
	return ownChild{started}, err
}

func (c ownChild) child() *child { return c.own }

func (c ownChild) end() bool {
	c.own.kill()
	return true
}

func (c ownChild) release() {
	c.own.kill()
	<-c.own.ended
	c.own.logs.close()
}
