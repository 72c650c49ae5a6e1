package host

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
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
