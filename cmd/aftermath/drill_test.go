package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/drill/builtin"
	"github.com/aftermath/aftermath/internal/drill/incident"
)

// A built-in drill starts this binary as its handler.
func init() {
	if slices.Equal(os.Args[1:], builtin.HandlerArgs) {
		main()
	}
}

// onBareMachine leaves the test in an empty folder, with no program to be found.
func onBareMachine(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PATH", "")
	t.Setenv("AFTERMATH_BACKEND", "")
}

func drillWith(t *testing.T, args ...string) (code int, output string) {
	var text strings.Builder
	return execute(t.Context(), append([]string{"drill"}, args...), &text, &text), text.String()
}

func savedIncident(t *testing.T, dir string) (r incident.Report) {
	g := NewWithT(t)
	content, err := os.ReadFile(filepath.Join(dir, "incident.json"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(json.Unmarshal(content, &r)).To(Succeed())
	g.Expect([]string{filepath.Join(dir, "incident.html"), filepath.Join(dir, "incident.md")}).To(HaveEach(BeARegularFile()))
	return r
}

// serveInBackground starts a command that announces an endpoint. stop interrupts it, and returns its exit code.
func serveInBackground(t *testing.T, args ...string) (endpoint string, stop func() int) {
	ctx, interrupt := context.WithCancel(t.Context())
	output, writer := io.Pipe()
	code := make(chan int, 1)
	go func() {
		code <- execute(ctx, append(args, "--port", "0"), writer, writer)
		writer.Close()
	}()
	var said string
	for lines := bufio.NewScanner(output); endpoint == "" && lines.Scan(); said += lines.Text() {
		endpoint = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(lines.Text())
	}
	go func() { _, _ = io.Copy(io.Discard, output) }()
	stop = func() int { interrupt(); return <-code }
	NewWithT(t).Expect(endpoint).NotTo(BeEmpty(), said)
	return endpoint, stop
}

func TestABuiltInDrillNeedsNoSetUp(t *testing.T) {
	onBareMachine(t)
	g := NewWithT(t)
	code, list := drillWith(t, "--list")
	g.Expect(code).To(BeZero())
	g.Expect(strings.Split(strings.TrimSpace(list), "\n")).To(And(HaveLen(len(builtin.Names())), HaveEach(MatchRegexp(`^[a-z-]+  +[A-Z]`))))

	code, plan := drillWith(t, "zero-concurrency", "--plan")
	g.Expect([]any{code, plan}).To(HaveExactElements(0, ContainSubstring("lands in BookFailures")))
	g.Expect(defaultOut).NotTo(BeAnExistingFile())

	code, output := drillWith(t, "zero-concurrency")
	g.Expect([]any{code, output}).To(HaveExactElements(exitPass, ContainSubstring("\nCLOSED\n")))
	g.Expect(savedIncident(t, defaultOut)).To(And(HaveField("Schema", 1), HaveField("Ending", incident.Closed)))

	_, source := drillWith(t, "zero-concurrency", "--source")
	g.Expect(os.WriteFile("wrong.yaml", []byte(strings.Replace(source, "redrive: BookFailures", "note: done", 1)), 0o600)).To(Succeed())
	code, output = drillWith(t, "wrong.yaml", "--out", "wrong")
	g.Expect([]any{code, output}).To(HaveExactElements(exitFindings, ContainSubstring("quarantined in BookFailures")))
	g.Expect(savedIncident(t, "wrong").Open).To(HaveLen(54))

	drillWith(t, "zero-concurrency", "--backend", "none")
	g.Expect(filepath.Join(defaultOut, "incident.json")).NotTo(BeAnExistingFile(), "an earlier pass must not stand for a drill that never ran")
}

func TestAnInterruptedLiveDrillWritesItsReport(t *testing.T) {
	onBareMachine(t)
	g := NewWithT(t)
	endpoint, stop := serveInBackground(t, "drill", "zero-concurrency", "--live", "--paused")
	response, err := http.Post(endpoint+"/skip", "application/x-www-form-urlencoded", strings.NewReader("by=15m"))
	g.Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	g.Expect(stop()).To(Equal(exitInconclusive))
	g.Expect(savedIncident(t, defaultOut)).To(And(
		HaveField("Ending", incident.Interrupted), HaveField("Rollback", incident.RolledBack), HaveField("Open", Not(BeEmpty())), HaveField("Live", true)))
}

func TestABusyPortLeavesTheLastReport(t *testing.T) {
	onBareMachine(t)
	g, last := NewWithT(t), filepath.Join(defaultOut, incident.Page)
	g.Expect(incident.Save(defaultOut, &incident.Report{})).To(Succeed())
	taken, err := net.Listen("tcp4", "127.0.0.1:0")
	g.Expect(err).NotTo(HaveOccurred())
	defer taken.Close()
	_, port, _ := net.SplitHostPort(taken.Addr().String())

	code, _ := drillWith(t, "zero-concurrency", "--live", "--port", port)
	g.Expect(code).To(Equal(exitBadInput))
	g.Expect(last).To(BeAnExistingFile())
}

func TestBadUsageOfDrill(t *testing.T) {
	onBareMachine(t)
	for args, cause := range map[string]string{
		"": "give a drill", "--list zero-concurrency": "by itself", "nothing.yaml": "no such file or built-in drill", "nothing --source": "no built-in drill",
		"zero-concurrency --speed 5": "needs --live", "zero-concurrency --live --speed 0": "above 0", "zero-concurrency --live --port 70000": "--port 70000",
		"zero-concurrency --live --plan": "none of the others", "zero-concurrency --backend aws": "unknown backend",
	} {
		code, output := drillWith(t, strings.Fields(args)...)
		NewWithT(t).Expect([]any{code, output}).To(HaveExactElements(exitBadInput, ContainSubstring(cause)), args)
	}
}
