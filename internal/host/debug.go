package host

import (
	"errors"
	"fmt"
	"net"
	"os/exec"
	"strconv"
)

// debugger is what a language's processes wait for.
type debugger struct {
	name string
	// port is the one on which editors look for it.
	port int
	// command, if set, runs the program under it. Otherwise the bootstrap starts it.
	command func(address string) ([]string, error)
}

func (*nodeRuntime) debugger() debugger   { return debugger{name: "Node's inspector", port: 9229} }
func (*pythonRuntime) debugger() debugger { return debugger{name: "debugpy", port: 5678} }

func (r goRuntime) debugger() debugger {
	return debugger{name: "Delve", port: 2345, command: func(address string) ([]string, error) {
		dlv, err := exec.LookPath("dlv")
		if err != nil {
			return nil, errors.New("debugging Go needs dlv on PATH: go install github.com/go-delve/delve/cmd/dlv@latest")
		}
		return []string{dlv, "exec", "--headless", "--listen=" + address, r.argv[0]}, nil
	}}
}

// startDebugged starts a process that waits for a debugger.
func (p *Process) startDebugged(env map[string]string, launch Launch) (lease, error) {
	program, with, start := p.program, p.program.runtime.debugger(), p.program.runtime.start
	if with.name == "" {
		return nil, errors.New("it runs as it is, so Aftermath cannot put it under a debugger")
	}
	port, err := program.host.debugPort(p, with.port)
	if err != nil {
		return nil, err
	}
	address := "127.0.0.1:" + strconv.Itoa(port)
	env["AFTERMATH_DEBUG_PORT"] = strconv.Itoa(port)
	if with.command != nil {
		argv, err := with.command(address)
		if err != nil {
			return nil, err
		}
		start = executable{program, argv}.start
	}
	program.host.options.Debug(fmt.Sprintf("%s waits for a debugger: attach to %s at %s", program.function.ID, with.name, address))
	return start(env, launch)
}

// debugPort prefers the usual port, for which it lets the processes that were killed end. While another process
// has that, it takes any.
func (h *Host) debugPort(process *Process, usual int) (int, error) {
	h.mu.Lock()
	earlier := h.debugged
	h.debugged = append(h.debugged, process)
	h.mu.Unlock()
	for _, other := range earlier {
		if other.isKilled() {
			<-other.child.ended
		} else if other.program.runtime.debugger().port == usual {
			usual = 0
		}
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:"+strconv.Itoa(usual))
	if err != nil {
		listener, err = net.Listen("tcp4", "127.0.0.1:0")
	}
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
