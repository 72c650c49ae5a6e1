package host

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}

// copyFile makes an executable copy. It holds off forks meanwhile: a child that inherited the open
// file would make running the copy fail with ETXTBSY.
func copyFile(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(to, content, 0o755)
}

// ancestors lists dir and the folders above it, up to the root of its repository.
func ancestors(dir string) []string {
	dirs := []string{dir}
	for dir != filepath.Dir(dir) && !exists(filepath.Join(dir, ".git")) {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

// findUp returns the nearest file of that name in dir or above it, or "".
func findUp(dir, name string) string {
	for _, dir := range ancestors(dir) {
		if path := filepath.Join(dir, name); exists(path) {
			return path
		}
	}
	return ""
}

// filesWithSuffix lists the project's own files under dir.
func filesWithSuffix(dir, suffix string) (paths []string, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := entry.Name()
		if entry.IsDir() && path != dir && (name[0] == '.' || name == "vendor" || name == "node_modules" || name == "testdata") {
			return fs.SkipDir
		}
		if !entry.IsDir() && strings.HasSuffix(name, suffix) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths, err
}

// readText returns nil if there is no such file. It allows a byte-order mark, CRLF, and the UTF-16 that PowerShell writes.
func readText(path string) ([]byte, error) {
	if !isFile(path) {
		return nil, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return append([]byte{}, bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))...), err
}

// readJSON leaves into alone if there is no such file.
func readJSON(path string, into any) error {
	content, err := readText(path)
	if content == nil {
		return err
	}
	err = json.Unmarshal(content, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: %w", path, 1+bytes.Count(content[:syntax.Offset], []byte("\n")), err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, folder+string(filepath.Separator))
}
