package reports_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"

	"github.com/aftermath/aftermath/internal/testenv"
)

func write(t *testing.T, path, text string) {
	g := NewWithT(t)
	g.Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
	g.Expect(os.WriteFile(path, []byte(text), 0o755)).To(Succeed())
}

func TestActionlintAcceptsTheActionAndTheManualsWorkflows(t *testing.T) {
	actionlint := testenv.Need(t, "actionlint")
	lint := func(workflow string) (string, error) {
		// It reads a local action only inside what looks like a repository with workflows.
		repo := t.TempDir()
		write(t, filepath.Join(repo, ".git/HEAD"), "")
		write(t, filepath.Join(repo, "action.yml"), read(t, "../action.yml"))
		write(t, filepath.Join(repo, ".github/workflows/example.yml"), workflow)
		cmd := exec.Command(actionlint)
		cmd.Dir = repo
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	g := NewWithT(t)
	example := read(t, "testdata/workflow.yml")
	workflows := []string{example}
	for _, block := range regexp.MustCompile("(?s)```yaml\n(on:.*?)```").FindAllStringSubmatch(read(t, "../docs/ci.md"), -1) {
		workflows = append(workflows, strings.ReplaceAll(block[1], "YOUR-ORG/aftermath@main", "./"))
	}
	g.Expect(workflows).To(HaveLen(3))
	for _, workflow := range workflows {
		out, err := lint(workflow)
		g.Expect(err).NotTo(HaveOccurred(), out)
	}
	out, _ := lint(strings.Replace(example, "against:", "since:", 1))
	g.Expect(out).To(ContainSubstring(`input "since" is not defined`))
}

// commandDouble stands in for aftermath: it prints its arguments, and leaves a summary unless its input was bad.
const commandDouble = `#!/bin/sh
printf '[%s]' "$@"
[ "$STATUS" = 2 ] || { mkdir -p .aftermath; echo new >.aftermath/summary.md; }
exit "$STATUS"
`

// gateStep runs the action's main script in dir as a runner would. It returns what the script printed,
// followed by its outputs and the job's summary, and its exit code.
func gateStep(t *testing.T, dir, status string, inputs map[string]string) (string, int) {
	g := NewWithT(t)
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct {
			Steps []struct {
				ID, Run string
				Env     map[string]string
			}
		}
	}
	g.Expect(yaml.Unmarshal([]byte(read(t, "../action.yml")), &action)).To(Succeed())
	step, runner := action.Runs.Steps[2], t.TempDir()
	g.Expect(step.ID).To(Equal("gate"))
	results := filepath.Join(runner, "results")
	write(t, results, "\n")
	write(t, filepath.Join(runner, "aftermath"), commandDouble)
	cmd := exec.Command(testenv.Need(t, "bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + runner + ":" + os.Getenv("PATH"), "STATUS=" + status, "GITHUB_OUTPUT=" + results, "GITHUB_STEP_SUMMARY=" + results}
	for variable, expression := range step.Env {
		name := strings.TrimSuffix(strings.TrimPrefix(expression, "${{ inputs."), " }}")
		g.Expect(action.Inputs).To(HaveKey(name))
		value, given := inputs[name]
		if !given {
			value = action.Inputs[name].Default
		}
		cmd.Env = append(cmd.Env, variable+"="+value)
	}
	out, _ := cmd.Output()
	return string(out) + read(t, results), cmd.ProcessState.ExitCode()
}

func TestTheActionPassesOnItsInputsAndTheVerdict(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "all shards/1/report.json"), "")
	write(t, filepath.Join(dir, "all shards/2/report.json"), "")
	for _, c := range []struct {
		inputs map[string]string
		status string
		want   string
	}{
		{nil, "0", "[run][--out][.aftermath][--annotate][--][.]\nverdict=pass\nnew\n"},
		{map[string]string{"annotate": "false"}, "2", "[run][--out][.aftermath][--][.]\nverdict=error\n"},
		{
			map[string]string{"directory": "my app", "baseline": "$HOME; a.json", "shard": "1/2", "args": "--strict\n--scenario *"}, "1",
			"[run][--out][.aftermath][--baseline][$HOME; a.json][--shard][1/2][--strict][--scenario][*][--][my app]\nverdict=fail\nnew\n",
		},
		{map[string]string{"merge": "all shards"}, "3", "[merge][--out][.aftermath][--annotate][--][all shards/1/][all shards/2/]\nverdict=inconclusive\nnew\n"},
		{map[string]string{"merge": "all shards", "against": "main"}, "2", "::error::against, baseline, shard and args belong on the shards' jobs, and not with merge\n\n"},
	} {
		out, code := gateStep(t, dir, c.status, c.inputs)
		NewWithT(t).Expect(out).To(Equal(c.want))
		NewWithT(t).Expect(code).To(BeEquivalentTo(c.status[0] - '0'))
	}
}

func TestTheActionFetchesABaseThatAShallowCloneLacks(t *testing.T) {
	g := NewWithT(t)
	program, dir := testenv.Need(t, "git"), t.TempDir()
	git := func(args ...string) string {
		cmd := exec.Command(program, append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
		out, err := cmd.CombinedOutput()
		g.Expect(err).NotTo(HaveOccurred(), string(out))
		return strings.TrimSpace(string(out))
	}
	git("init", "--initial-branch=main")
	git("commit", "--allow-empty", "--message=base")
	base := git("rev-parse", "HEAD")
	git("switch", "--create", "change")
	git("commit", "--allow-empty", "--message=change")
	git("clone", "--depth=1", "file://"+dir, "clone")
	for _, ref := range []string{base, "main", "origin/main"} {
		out, _ := gateStep(t, dir, "0", map[string]string{"directory": "clone", "against": ref})
		g.Expect(out).To(ContainSubstring("[--against][" + base + "]"))
	}
	out, code := gateStep(t, dir, "0", map[string]string{"directory": "clone", "against": "no-such-branch"})
	g.Expect(out).NotTo(ContainSubstring("verdict=pass"))
	g.Expect(code).NotTo(BeZero())
}
