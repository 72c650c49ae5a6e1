package host

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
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

// cached returns the cache's folder for a key, having fill make it if it is not there. The folder appears whole
// or not at all. It changes afterwards only if it has lost files, as to a cleaner or a partial restore in CI.
func cached(ctx context.Context, kind string, key []string, fill func(dir string) error) (string, error) {
	dir, err := cachePath(kind, key...)
	if err != nil || checkInventory(dir) == nil {
		return dir, err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return "", err
	}
	defer lock.Close()
	damage := checkInventory(dir)
	if damage == nil {
		return dir, nil
	}
	partial := dir + ".partial"
	defer os.RemoveAll(partial)
	if err := errors.Join(os.RemoveAll(partial), os.Mkdir(partial, 0o755)); err != nil {
		return "", err
	}
	if err = fill(partial); err == nil {
		err = errors.Join(writeInventory(partial), os.RemoveAll(dir))
	}
	if err != nil && exists(dir) {
		return "", fmt.Errorf("the cache entry %s is damaged (%w), and could not be made again: %w", dir, damage, err)
	} else if err != nil {
		return "", err
	}
	return dir, os.Rename(partial, dir)
}

// inventoryFile lists an entry's files with their sizes.
const inventoryFile = ".inventory"

func writeInventory(dir string) error {
	sizes := map[string]int64{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			sizes[relative(dir, path)] = info.Size()
		}
		return err
	})
	content, _ := json.Marshal(sizes)
	return errors.Join(err, os.WriteFile(filepath.Join(dir, inventoryFile), content, 0o644))
}

func checkInventory(dir string) error {
	var sizes map[string]int64
	content, _ := os.ReadFile(filepath.Join(dir, inventoryFile))
	if json.Unmarshal(content, &sizes) != nil {
		return errors.New("its list of files is missing")
	}
	for name, size := range sizes {
		if info, err := os.Lstat(filepath.Join(dir, name)); err != nil || info.Size() != size {
			return fmt.Errorf("%s is missing or changed", name)
		}
	}
	return nil
}
