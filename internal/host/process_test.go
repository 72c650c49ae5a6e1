package host

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	"go.uber.org/goleak"

	"github.com/aftermath/aftermath/internal/testenv"
	"github.com/aftermath/aftermath/stack"
)

// stateOf returns the first letter of a process's state, with Z for one that is gone.
func stateOf(pid int) string {
	output, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
	return (strings.TrimSpace(string(output)) + "Z")[:1]
}

func expectState(t *testing.T, state string, pids ...int) {
	t.Helper()
	testenv.Need(t, "ps")
	for _, pid := range pids {
		NewWithT(t).Eventually(stateOf, patience).WithArguments(pid).Should(Equal(state))
	}
}

func TestStateStaysWithinAProcess(t *testing.T) {
	type state struct {
		Born   string
		Count  int
		Marked bool
	}
	eachLanguage(t, func(t *testing.T, _ string, program *Program) {
		g, r := NewWithT(t), start(t, program)
		first := result[state](r, "state", "")
		g.Expect(result[state](r, "state", "")).To(Equal(state{first.Born, 2, true}))
		other := result[state](start(t, program), "state", "")
		g.Expect(other).To(Equal(state{other.Born, 1, false}))
		g.Expect("/tmp/aftermath-test-mark").NotTo(BeAnExistingFile())
		g.Expect(other.Born).NotTo(Equal(first.Born))
	})
}

func TestAnInvocationThatGoesWrong(t *testing.T) {
	eachLanguage(t, func(t *testing.T, _ string, program *Program) {
		g, r := NewWithT(t), start(t, program)
		event := r.run("fail", "")
		g.Expect(event.Kind).To(Equal(Failed))
		g.Expect(string(event.Payload)).To(MatchRegexp(`"errorMessage": ?"broken"`)) // RT-3
		g.Expect(r.Logs()).To(ContainElement("about to fail"))

		event = r.run("big", "")
		g.Expect(event.Kind).To(Equal(Failed))
		g.Expect(string(event.Payload)).To(ContainSubstring("Function.ResponseSizeTooLarge")) // RT-8

		result[any](r, "flood", "")
		logs := r.Logs()
		g.Expect(len(logs)).To(BeNumerically("~", (logHeadBytes+logTailBytes)/100, 10))
		g.Expect(logs[len(logs)-1]).To(Equal("the end"))
		g.Expect(r.Logs()).To(BeEmpty())

		event = r.run("exit", "")
		g.Expect(event.Kind).To(Equal(Exited))
		g.Expect(event.Payload).To(MatchJSON(`{"errorType": "Runtime.ExitError",
			"errorMessage": "RequestId: r-1 Error: Runtime exited with error: exit status 3"}`)) // RT-7
	})
}

func TestKillEndsASpinningHandlerAndItsChildren(t *testing.T) {
	eachLanguage(t, func(t *testing.T, _ string, program *Program) {
		r := start(t, program)
		pids := result[[]int](r, "child", "")
		expectState(t, "T", pids[0]) // RT-11
		r.send("spin", "")
		r.Kill()
		r.Kill()
		expectState(t, "Z", pids...)
		NewWithT(t).Eventually(r.tmp, patience).ShouldNot(BeADirectory())
	})
}

func TestADaemonDoesNotOutliveTheHost(t *testing.T) {
	testenv.Need(t, "setsid")
	g, h := NewWithT(t), must(New(Options{}))
	defer h.Close()
	r := start(t, prepare(t, h, stack.Code{Command: []string{"sh", "-c", `(setsid sh -c 'echo $$; exec sleep 600' &); sleep 600`}}))
	var logs []string
	g.Eventually(func() []string { logs = r.Logs(); return logs }, patience).ShouldNot(BeEmpty())
	g.Expect(h.Close()).To(Succeed())
	expectState(t, "Z", must(strconv.Atoi(logs[0])))
}

// idle never asks for an event, which is a hang at init. A test can speak the Runtime API in its place.
var idle = stack.Code{Command: []string{"sleep", "600"}}

func TestTheRuntimeAPITakesOneAnswer(t *testing.T) { // RT-1
	g, r := NewWithT(t), start(t, prepare(t, warm, idle))
	call := func(method, path, body string) int {
		response, err := http.DefaultClient.Do(must(http.NewRequest(method, "http://"+r.address+runtimePrefix+path, strings.NewReader(body))))
		if err != nil {
			return 0
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	r.send("", "")
	g.Expect(call("GET", "invocation/next", "")).To(Equal(200))
	g.Expect(call("POST", "init/error", "{}")).To(Equal(403))
	g.Expect(call("POST", "invocation/other/response", "0")).To(Equal(400))
	g.Expect(call("POST", "invocation/r-1/response", "1")).To(Equal(202))
	g.Expect(call("POST", "invocation/r-1/response", "2")).To(Equal(403))
	g.Expect(call("POST", "invocation/r-1/error", "{}")).To(Equal(403))
	g.Expect(r.Events()).NotTo(Receive(), "an invocation ends only at the next request for one")
	go call("GET", "invocation/next", "")
	g.Eventually(r.Events(), patience).Should(Receive(Equal(Event{Kind: Responded, Payload: []byte("1")})))
}

func TestStartsLeakNothing(t *testing.T) {
	for name, code := range map[string]stack.Code{
		"go":     twins["go"],
		"python": {Runtime: "python3.12", Handler: "index.handler", Inline: "def handler(event, context): pass"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			h := must(New(Options{CAPEM: authority.PEM()}))
			defer h.Close()
			program, decoy := prepare(t, h, code), newDecoy(t)
			others := goleak.IgnoreCurrent()
			descriptors := func() int { return len(must(os.ReadDir("/dev/fd"))) }
			before := descriptors()
			for i := range 30 {
				r := start(t, program)
				if i%3 > 0 {
					result[any](r, "default", decoy.url("https://localhost"))
				}
				r.Kill()
			}
			g.Eventually(descriptors, patience).Should(BeNumerically("<=", before))
			g.Eventually(func() error { return goleak.Find(others) }, patience).Should(Succeed())
			g.Expect(filepath.Glob(filepath.Join(h.root, "tmp-*"))).To(BeEmpty())

			left := start(t, program)
			g.Expect(h.Close()).To(Succeed())
			g.Expect(h.root).NotTo(BeADirectory())
			g.Expect(syscall.Kill(left.child.pid, 0)).To(MatchError(syscall.ESRCH))
			g.Expect(program.Start(context.Background(), Launch{})).Error().To(MatchError(errClosed))
		})
	}
}

// The test runs itself as the harness that is to be killed.
func TestKillingTheHarnessLeavesNothing(t *testing.T) {
	const variable = "HOST_TEST_HARNESS"
	if language := os.Getenv(variable); language != "" {
		program := prepare(t, warm, twins[language])
		pids := result[[]int](start(t, program), "child", "")
		parent := pids[0]
		if python, ok := program.runtime.(*pythonRuntime); ok && python.zygote != nil {
			parent = python.zygote.process.pid
		}
		fmt.Printf("%q %d %d %d\n", warm.root, pids[0], pids[1], parent)
		_, _ = io.ReadAll(os.Stdin)
		return
	}
	for _, language := range []string{"go", "python", "node"} {
		t.Run(language, func(t *testing.T) {
			g := NewWithT(t)
			prepare(t, warm, twins[language])
			harness := exec.Command(os.Args[0], "-test.run=^TestKillingTheHarnessLeavesNothing$")
			harness.Env = append(os.Environ(), variable+"="+language)
			defer must(harness.StdinPipe()).Close()
			output := bufio.NewReader(must(harness.StdoutPipe()))
			g.Expect(harness.Start()).To(Succeed())
			var root string
			pids := make([]int, 3)
			g.Expect(fmt.Fscanf(output, "%q %d %d %d", &root, &pids[0], &pids[1], &pids[2])).To(Equal(4))
			expectState(t, "T", pids[0])

			g.Expect(harness.Process.Kill()).To(Succeed())
			_ = harness.Wait()
			expectState(t, "Z", pids...)
			g.Eventually(root, patience).ShouldNot(BeADirectory())
		})
	}
}
