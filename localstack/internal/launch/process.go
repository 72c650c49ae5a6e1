package launch

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/aftermath/aftermath/localstack/internal/plugin"
)

// startProcess runs LocalStack from a Python environment, in a folder that tells the session's other
// processes where it listens.
func startProcess(_ context.Context, s Settings) (starting, error) {
	state, err := stateDir()
	if err != nil {
		return starting{}, err
	}
	sweep(state)
	home := filepath.Join(state, s.name())
	logPath, endpointPath := filepath.Join(home, "log"), filepath.Join(home, "endpoint")
	process := starting{
		what:   "LocalStack in " + s.Python,
		exited: func() bool { return !inUse(home) },
		output: func() string { text, _ := os.ReadFile(logPath); return string(text) },
		remove: func(context.Context) error { return os.RemoveAll(home) },
	}
	if endpoint, err := os.ReadFile(endpointPath); err == nil {
		process.endpoint, process.joined = string(endpoint), true
		return process, nil
	}

	address, err := freeAddress()
	if err != nil {
		return starting{}, err
	}
	command, err := spawn(s, home, address)
	if err != nil {
		_ = os.RemoveAll(home)
		return starting{}, err
	}
	reaped := make(chan struct{})
	go func() {
		_ = command.Wait()
		close(reaped)
	}()
	process.endpoint = "http://" + address
	process.remove = func(context.Context) error {
		_ = command.Process.Kill()
		<-reaped
		return os.RemoveAll(home)
	}
	return process, os.WriteFile(endpointPath, []byte(process.endpoint), 0o600)
}

func spawn(s Settings, home, address string) (*exec.Cmd, error) {
	python, err := exec.LookPath(s.Python)
	if err == nil {
		python, err = filepath.Abs(python)
	}
	if err != nil {
		return nil, fmt.Errorf("%s must name the python program of an environment that has LocalStack: %w", PythonVariable, err)
	}
	pluginDir := filepath.Join(home, "plugin")
	if err := os.CopyFS(pluginDir, plugin.Files); err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(home, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	// LocalStack inherits the lock with its output, and so holds it for exactly as long as it lives.
	if err := syscall.Flock(int(log.Fd()), syscall.LOCK_EX); err != nil {
		return nil, err
	}

	command := exec.Command(python, "-m", "localstack.runtime.main")
	command.Dir, command.Stdout, command.Stderr = home, log, log
	// It sees none of the user's AWS settings, and may outlive this process to serve the others.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "FILESYSTEM_ROOT=" + home, "AFTERMATH_HOME=" + home}
	// In a CI job's container it would take the machine for its own image, and write to /var and /etc.
	command.Env = append(command.Env, "OVERRIDE_IN_DOCKER=0")
	for name, value := range s.environment(pluginDir, address) {
		command.Env = append(command.Env, name+"="+value)
	}
	return command, command.Start()
}

func (s Settings) environment(pluginDir, listen string) map[string]string {
	variables := plugin.Environment(pluginDir, listen)
	if s.Token != "" {
		variables[TokenVariable] = s.Token
	}
	return variables
}

func inUse(home string) bool {
	log, err := os.Open(filepath.Join(home, "log"))
	if err != nil {
		return false
	}
	defer log.Close()
	return syscall.Flock(int(log.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}

// sweep removes the folders of LocalStacks that were killed.
func sweep(state string) {
	entries, _ := os.ReadDir(state)
	for _, entry := range entries {
		if home := filepath.Join(state, entry.Name()); entry.IsDir() && !inUse(home) {
			_ = os.RemoveAll(home)
		}
	}
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	return listener.Addr().String(), nil
}
