// Package checkout copies a git commit's files elsewhere, leaving the working tree and the index alone.
package checkout

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Copy writes the repository around dir, as it was at ref, under the empty folder into. It returns
// the path there that stands for dir. The whole repository is copied, since a template may name code
// anywhere in it.
func Copy(ctx context.Context, dir, ref, into string) (string, error) {
	git := func(in string, args ...string) (string, error) {
		cmd := exec.CommandContext(ctx, "git", append([]string{"-C", in, "-c", "core.sparseCheckout=false"}, args...)...)
		cmd.Env = append(os.Environ(), "GIT_INDEX_FILE="+filepath.Join(into, "index"))
		var complaint bytes.Buffer
		cmd.Stderr = &complaint
		out, err := cmd.Output()
		if err != nil {
			return "", fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(complaint.Bytes()))
		}
		return strings.TrimSuffix(string(out), "\n"), nil
	}
	root, err := git(dir, "rev-parse", "--show-toplevel")
	if err != nil {
		return "", err
	}
	inside, err := git(dir, "rev-parse", "--show-prefix")
	if err != nil {
		return "", err
	}
	tree, err := git(root, "rev-parse", "--verify", "--end-of-options", ref+"^{tree}")
	if err != nil {
		return "", fmt.Errorf("%q is not a commit here; a shallow clone must fetch it first (%w)", ref, err)
	}
	if _, err := git(root, "read-tree", tree); err != nil {
		return "", err
	}
	// The folder keeps its name, which an app takes as its own.
	copied := filepath.Join(into, "tree", filepath.Base(root))
	_, err = git(root, "checkout-index", "--all", "--prefix="+copied+string(filepath.Separator))
	return filepath.Join(copied, inside), err
}
