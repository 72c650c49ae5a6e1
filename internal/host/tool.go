package host

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// runTool runs a compiler or an installer and returns its output. Unlike a handler, it gets the
// user's environment, where registries and proxies are configured.
func (h *Host) runTool(ctx context.Context, dir string, env []string, argv ...string) (string, error) {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		return "", err
	}
	if h.reaper.watch(cmd.Process.Pid) == nil {
		defer h.reaper.forget(cmd.Process.Pid)
	}
	if err := cmd.Wait(); err != nil {
		// pnpm, Yarn and Poetry print their errors on standard output.
		lines := strings.Split(cmp.Or(strings.TrimSpace(stderr.String()), strings.TrimSpace(stdout.String())), "\n")
		return "", fmt.Errorf("%s: %w\n%s", filepath.Base(argv[0]), err, strings.Join(lines[max(0, len(lines)-20):], "\n"))
	}
	return strings.TrimSpace(stdout.String()), nil
}

// variablesLike returns the user's variables whose names match, as NAME=value, for the key of a cache entry.
func variablesLike(names *regexp.Regexp) []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(os.Environ())), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !names.MatchString(name)
	})
}

// InstallError says that a function's dependencies could not be installed.
type InstallError struct {
	Packages []string
	// Settings are the project's files that choose a registry.
	Settings []string
	Err      error
}

var credentialsInURL = regexp.MustCompile(`://[^/\s]+@`)

func (e *InstallError) Error() string {
	advice := "If a package is private, name its registry in the project's settings, such as .npmrc or pip.conf."
	if len(e.Settings) > 0 {
		advice = "No registry was asked but those that " + strings.Join(e.Settings, " and ") +
			" allow. If a package is private, sign in to its registry as for your own build."
	}
	text := fmt.Sprintf("cannot install %s: %v\n%s Or put the packages beside the code, as sam build does", listed(e.Packages), e.Err, advice)
	return credentialsInURL.ReplaceAllString(text, "://")
}

func (e *InstallError) Unwrap() error { return e.Err }

// listed names some packages, without the credentials that a package's URL may hold.
func listed(packages []string) string {
	const shown = 8
	text := strings.Join(packages[:min(len(packages), shown)], ", ")
	if len(packages) > shown {
		text += fmt.Sprintf(" and %d more", len(packages)-shown)
	}
	return credentialsInURL.ReplaceAllString(text, "://")
}
