// Package checkout copies a git commit's files elsewhere, leaving the working tree and the index alone.
package checkout

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Tree is a copy of a commit.
type Tree struct {
	// Dir stands for the folder that Copy was given.
	Dir string
	// original is the root of the working tree, and copied that of the copy.
	original, copied string
}

// Copy writes the repository around dir, as it was at ref, under the empty folder into. The whole
// repository is copied, with the submodules that are checked out, since a template may name code anywhere in it.
func Copy(ctx context.Context, dir, ref, into string) (Tree, error) {
	into, err := filepath.EvalSymlinks(into)
	if err != nil {
		return Tree{}, err
	}
	g := git{ctx, filepath.Join(into, "index")}
	root, err := g.run(dir, "rev-parse", "--show-toplevel")
	if err != nil {
		return Tree{}, err
	}
	inside, err := g.run(dir, "rev-parse", "--show-prefix")
	if err != nil {
		return Tree{}, err
	}
	tree, err := g.run(root, "rev-parse", "--verify", "--end-of-options", ref+"^{tree}")
	if err != nil {
		return Tree{}, fmt.Errorf("%q is not a commit here; a shallow clone must fetch it first (%w)", ref, err)
	}
	// The folder keeps its name, which an app takes as its own.
	copied := filepath.Join(into, "tree", filepath.Base(root))
	return Tree{filepath.Join(copied, inside), root, copied}, g.copy(root, tree, copied)
}

// LeadsBack is true for an absolute path, or a link, that ends in the working tree and not in the copy.
func (t Tree) LeadsBack(path string) bool {
	end, err := filepath.EvalSymlinks(path)
	within := func(root string) bool { return strings.HasPrefix(end+"/", root+"/") }
	return err == nil && filepath.IsAbs(path) && within(t.original) && !within(t.copied)
}

// git runs commands on an index of its own.
type git struct {
	ctx   context.Context
	index string
}

func (g git) run(in string, args ...string) (string, error) {
	cmd := exec.CommandContext(g.ctx, "git", append([]string{"-C", in, "-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"}, args...)...)
	// A hook is given these, and with them git takes any folder for the root.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "GIT_DIR=") || strings.HasPrefix(setting, "GIT_WORK_TREE=")
	})
	cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+g.index)
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(complaint.Bytes()))
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

func (g git) copy(repository, tree, to string) error {
	if _, err := g.run(repository, "read-tree", "--no-recurse-submodules", tree); err != nil {
		return err
	}
	if _, err := g.run(repository, "checkout-index", "--all", "--prefix="+to+string(filepath.Separator)); err != nil {
		return err
	}
	entries, err := g.run(repository, "ls-files", "--stage", "-z")
	if err != nil {
		return err
	}
	if err := os.Remove(g.index); err != nil {
		return err
	}
	for entry := range strings.SplitSeq(entries, "\x00") {
		rest, isSubmodule := strings.CutPrefix(entry, "160000 ")
		commit, path, _ := strings.Cut(rest, " 0\t")
		if !isSubmodule {
			continue
		}
		if _, err := os.Stat(filepath.Join(repository, path, ".git")); err != nil {
			continue
		}
		if err := g.copy(filepath.Join(repository, path), commit, filepath.Join(to, path)); err != nil {
			return fmt.Errorf("the submodule %s must have fetched %s: %w", path, commit, err)
		}
	}
	return nil
}
