package host

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// lockRetry is how often a cache entry that another gate is making is asked for.
const lockRetry = 20 * time.Millisecond

// cachePath names the entry of the user's cache that holds the kind of thing with that key.
func cachePath(kind string, key ...string) (string, error) {
	root := os.Getenv("AFTERMATH_CACHE")
	if root == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("%w; set AFTERMATH_CACHE to a folder for builds and dependencies", err)
		}
		root = filepath.Join(user, "aftermath")
	}
	dir, err := filepath.Abs(filepath.Join(root, kind))
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err != nil {
		return "", fmt.Errorf("%w; set AFTERMATH_CACHE to a folder that can be written", err)
	}
	sum := sha256.Sum256([]byte(strings.Join(key, "\x00")))
	return filepath.Join(dir, hex.EncodeToString(sum[:10])), nil
}

// cached returns the cache's folder for a key, having fill make it if it is not there. The folder
// appears whole or not at all, and never changes afterwards.
func cached(ctx context.Context, kind string, key []string, fill func(dir string) error) (string, error) {
	dir, err := cachePath(kind, key...)
	if err != nil || exists(dir) {
		return dir, err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return "", err
	}
	defer lock.Close()
	if exists(dir) {
		return dir, nil
	}
	partial := dir + ".partial"
	defer os.RemoveAll(partial)
	if err := errors.Join(os.RemoveAll(partial), os.Mkdir(partial, 0o755)); err != nil {
		return "", err
	}
	if err := fill(partial); err != nil {
		return "", err
	}
	return dir, os.Rename(partial, dir)
}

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
		lines := strings.Split(strings.TrimSpace(stderr.String()), "\n")
		return "", fmt.Errorf("%s: %w\n%s", filepath.Base(argv[0]), err, strings.Join(lines[max(0, len(lines)-20):], "\n"))
	}
	return strings.TrimSpace(stdout.String()), nil
}

// InstallError says that a function's dependencies could not be installed.
type InstallError struct {
	Packages []string
	Err      error
}

func (e *InstallError) Error() string {
	return fmt.Sprintf("cannot install %s: %v\nCheck the versions and your access to the registry, or put the packages beside the code, as sam build does",
		strings.Join(e.Packages, ", "), e.Err)
}

func (e *InstallError) Unwrap() error { return e.Err }
