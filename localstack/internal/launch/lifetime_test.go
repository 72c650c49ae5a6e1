package launch

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/moby/moby/client"
	"github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/localstack/internal/bridge"
	"github.com/aftermath/aftermath/localstack/internal/deploy"
	"github.com/aftermath/aftermath/stack"
)

const peerVariable = "AFTERMATH_TEST_PEER"

func TestMain(m *testing.M) {
	if settings := os.Getenv(peerVariable); settings != "" {
		if err := actAsPeer(settings); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		return
	}
	os.Exit(m.Run())
}

// actAsPeer is another process of a parallel suite. It starts a run, and never cleans up.
func actAsPeer(settings string) error {
	var s Settings
	if err := json.Unmarshal([]byte(settings), &s); err != nil {
		return err
	}
	instance, err := Open(context.Background(), s)
	if err != nil {
		return err
	}
	if _, err := deployQueue(context.Background(), instance); err != nil {
		return err
	}
	fmt.Println(instance.Endpoint, instance.Lease)
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

func deployQueue(ctx context.Context, instance *Instance) (backend.Deployment, error) {
	s := stack.Stack{Queues: []stack.Queue{{Resource: stack.Resource{ID: "Jobs", Name: "jobs"}, Retention: time.Hour}}}
	return deploy.NewBackend(instance.Conn, instance.Close).Deploy(ctx, s, backend.Setup{Clock: backend.NewClock(time.Now())})
}

type peer struct {
	kill   func()
	output *bufio.Reader
}

func startPeer(t *testing.T, s Settings) peer {
	settings, _ := json.Marshal(s)
	command := exec.Command(os.Args[0])
	command.Env, command.Stderr = append(os.Environ(), peerVariable+"="+string(settings)), os.Stderr
	_, inErr := command.StdinPipe()
	output, outErr := command.StdoutPipe()
	if err := errors.Join(inErr, outErr, command.Start()); err != nil {
		t.Fatal(err)
	}
	p := peer{output: bufio.NewReader(output), kill: func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	}}
	t.Cleanup(p.kill)
	return p
}

func (p peer) ready(t *testing.T) (endpoint, lease string) {
	line, err := p.output.ReadString('\n')
	if err != nil {
		t.Fatal("the peer did not start: ", err)
	}
	endpoint, lease, _ = strings.Cut(strings.TrimSpace(line), " ")
	return endpoint, lease
}

func containerSettings(t *testing.T) Settings {
	s := Settings{Image: os.Getenv(ImageVariable), Session: fmt.Sprint(os.Getpid(), t.Name())}
	if s.Image == "" {
		t.Skipf("needs LocalStack: set %s, or run under .ci/with-localstack", ImageVariable)
	}
	return s
}

// eachWay gives a test a session of its own, and a way to see whether anything of its LocalStack is left.
func eachWay(t *testing.T, test func(t *testing.T, s Settings, exists func() bool)) {
	t.Run("container", func(t *testing.T) {
		s := containerSettings(t)
		engine, err := client.New(client.FromEnv)
		if err != nil {
			t.Fatal(err)
		}
		defer engine.Close()
		test(t, s, func() bool {
			_, err := engine.ContainerInspect(t.Context(), s.name(), client.ContainerInspectOptions{})
			return err == nil
		})
	})
	t.Run("process", func(t *testing.T) {
		s := Settings{Python: os.Getenv("AFTERMATH_TEST_LOCALSTACK_PYTHON")}
		if s.Python == "" {
			t.Skip("needs LocalStack: set AFTERMATH_TEST_LOCALSTACK_PYTHON, or run under .ci/with-localstack")
		}
		home := filepath.Join(ownCache(t), s.name())
		test(t, s, func() bool {
			_, err := os.Stat(home)
			return err == nil
		})
	})
}

func TestProcessesShareOneUntilTheLastLeaves(t *testing.T) {
	eachWay(t, func(t *testing.T, s Settings, exists func() bool) {
		g := gomega.NewWithT(t)
		first, second := startPeer(t, s), startPeer(t, s)
		endpoint, lease := first.ready(t)
		same, _ := second.ready(t)
		g.Expect(same).To(gomega.Equal(endpoint))

		ours, err := Open(t.Context(), s)
		g.Expect(err).NotTo(gomega.HaveOccurred())
		attached, err := Open(t.Context(), Settings{Endpoint: endpoint})
		g.Expect(err).NotTo(gomega.HaveOccurred())
		g.Expect(attached.Close()).To(gomega.Succeed())

		runs := func(lease string) ([]string, error) {
			var answer struct{ Accounts []string }
			err := ours.Call(t.Context(), "runs", map[string]string{"lease": lease}, &answer)
			return answer.Accounts, err
		}
		g.Expect(runs(lease)).To(gomega.HaveLen(1))
		first.kill()
		g.Eventually(runs, stopLimit).WithArguments(lease).Should(gomega.BeEmpty(), "a killed process's run is removed")

		g.Expect(ours.Close()).To(gomega.Succeed())
		g.Expect(exists()).To(gomega.BeTrue(), "another process still holds it")
		second.kill()
		g.Eventually(exists, stopLimit).Should(gomega.BeFalse(), "nobody holds it")
	})
}

func TestAnInterruptedStartLeavesNothing(t *testing.T) {
	eachWay(t, func(t *testing.T, s Settings, exists func() bool) {
		ctx, interrupt := context.WithCancel(t.Context())
		var watching sync.WaitGroup
		watching.Go(func() {
			for ctx.Err() == nil && !exists() {
				runtime.Gosched()
			}
			interrupt()
		})
		_, err := Open(ctx, s)
		interrupt()
		watching.Wait()
		if !errors.Is(err, context.Canceled) || exists() {
			t.Errorf("got %v; something is left: %t", err, exists())
		}
	})
}

func TestDeathIsAnErrorAndTheNextStartIsClean(t *testing.T) {
	eachWay(t, func(t *testing.T, s Settings, exists func() bool) {
		g := gomega.NewWithT(t)
		doomed, err := Open(t.Context(), s)
		g.Expect(err).NotTo(gomega.HaveOccurred())
		run, err := deployQueue(t.Context(), doomed)
		g.Expect(err).NotTo(gomega.HaveOccurred())

		g.Expect(doomed.Call(t.Context(), "exit", nil, nil)).To(gomega.MatchError(bridge.ErrStopped))
		_, err = run.Inventory(t.Context())
		g.Expect(err).To(gomega.MatchError(bridge.ErrStopped))
		_, err = run.Next(t.Context(), time.Time{})
		g.Expect(err).To(gomega.MatchError(bridge.ErrStopped), "a dead LocalStack must not look like one at rest")
		g.Expect(run.Close()).To(gomega.Succeed())

		successor, err := Open(t.Context(), s)
		g.Expect(err).NotTo(gomega.HaveOccurred())
		g.Expect(doomed.Close()).To(gomega.Succeed())
		g.Expect(exists()).To(gomega.BeTrue())
		g.Expect(successor.Close()).To(gomega.Succeed())
		g.Expect(exists()).To(gomega.BeFalse(), "Close returns when it is gone")
	})
}
