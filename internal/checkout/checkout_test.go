package checkout

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/testenv"
)

func TestACopyHoldsTheCommitAndItsSubmodules(t *testing.T) {
	g := NewWithT(t)
	root := t.TempDir()
	app, library := filepath.Join(root, "services", "métier app"), filepath.Join(root, "the library")
	run := func(in string, args ...string) {
		settings := []string{"-C", in, "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}
		out, err := exec.Command(testenv.Need(t, "git"), append(settings, args...)...).CombinedOutput()
		g.Expect(err).NotTo(HaveOccurred(), "%s", out)
	}
	write := func(text string) {
		for _, dir := range []string{app, library} {
			g.Expect(os.MkdirAll(dir, 0o755)).To(Succeed())
			g.Expect(os.WriteFile(filepath.Join(dir, "code"), []byte(text), 0o644)).To(Succeed())
		}
	}
	write("committed")
	g.Expect(os.Symlink(library, filepath.Join(app, "link"))).To(Succeed())
	for _, repository := range []string{library, root} {
		run(repository, "init")
		run(repository, "add", "-A")
		run(repository, "commit", "-m", "first")
	}
	write("edited")
	t.Setenv("GIT_DIR", filepath.Join(root, ".git")) // as in a hook

	tree, err := Copy(t.Context(), app, "HEAD", t.TempDir())
	g.Expect(err).NotTo(HaveOccurred())
	for _, path := range []string{"code", "../../the library/code"} {
		g.Expect(os.ReadFile(filepath.Join(tree.Dir, path))).To(BeEquivalentTo("committed"))
	}
	g.Expect(tree.LeadsBack(tree.Dir)).To(BeFalse())
	g.Expect(tree.LeadsBack(app)).To(BeTrue())
	g.Expect(tree.LeadsBack(filepath.Join(tree.Dir, "link"))).To(BeTrue())

	g.Expect(Copy(t.Context(), app, "HEAD~1", t.TempDir())).Error().To(MatchError(ContainSubstring("not a commit here")))
}
