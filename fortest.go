package aftermath

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/engine"
)

// TestingT is the part of a *testing.T that Aftermath uses. Fatal and Skip must not return.
type TestingT interface {
	Helper()
	Cleanup(func())
	Failed() bool
	Skipped() bool
	Error(...any)
	Fatal(...any)
	Skip(...any)
}

type testKey struct{}

// ForTest returns the context to use outside Ginkgo. Whatever is started with it fails, skips and
// ends with t.
func ForTest(t TestingT) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	return context.WithValue(ctx, testKey{}, t)
}

// test is the spec or the plain test that a call belongs to.
type test struct {
	TestingT
	// inSpec is set when Ginkgo runs it, so that it has a place in the suite's report.
	inSpec bool
	// secrets are those of the app, which no message may show.
	secrets []string
}

func testOf(ctx context.Context) test {
	if t, ok := ctx.Value(testKey{}).(TestingT); ok {
		return test{TestingT: t}
	}
	if ginkgo.CurrentSpecReport().LeafNodeType == types.NodeTypeInvalid {
		panic("aftermath: outside a Ginkgo spec, pass the context that aftermath.ForTest(t) returns")
	}
	return test{TestingT: ginkgo.GinkgoT(), inSpec: true}
}

// must ends the test unless err is nil.
func (t test) must(err error) {
	t.Helper()
	if err == nil {
		return
	}
	if unsupported, ok := errors.AsType[*backend.UnsupportedError](err); ok {
		t.Skip(unsupported.Reason)
	}
	message := refusal(err, t.secrets)
	noteRefusal(message)
	t.Fatal(message)
}

func (t test) need(e *engine.Engine, capability backend.Capability) {
	t.Helper()
	if reason := e.Lacks(capability); reason != "" {
		t.Skip(reason)
	}
}

// Main runs a package's plain tests on one engine, where each would otherwise start and stop its own.
// It is the whole body of a TestMain.
func Main(m *testing.M) {
	release := hold()
	code := m.Run()
	if err := release(); err != nil {
		fmt.Fprintln(os.Stderr, "aftermath could not clean up:", err)
		code = 1
	}
	os.Exit(code)
}
