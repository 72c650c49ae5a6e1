package drill

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/drill/builtin"
	"github.com/aftermath/aftermath/internal/drill/incident"
	"github.com/aftermath/aftermath/internal/engine"
)

var shared *engine.Engine

func TestMain(m *testing.M) {
	if slices.Equal(os.Args[1:], builtin.HandlerArgs) {
		builtin.Handle()
	}
	var err error
	if shared, err = engine.New(context.Background(), engine.Options{Backend: backend.Embedded}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer shared.Close()
	m.Run()
}

// script is a short drill on a built-in app: ten items in ten minutes, unless the body has its own traffic.
func script(app, body string) string {
	if !strings.Contains(body, "traffic:") {
		body += "\ntraffic: [{for: 10m, perMinute: 1}]"
	}
	return "version: 1\nhypothesis: It holds.\napp: builtin:" + app + "\n" + body + "\n"
}

func parse(t *testing.T, text string) *Drill {
	t.Helper()
	d, err := Parse("drill.yaml", []byte(text))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return d
}

// edited returns a built-in drill's file with each old text replaced by the new one after it.
func edited(t *testing.T, name string, changes ...string) string {
	t.Helper()
	source, _ := builtin.Source(name)
	text := string(source)
	for change := range slices.Chunk(changes, 2) {
		NewWithT(t).Expect(text).To(ContainSubstring(change[0]))
		text = strings.Replace(text, change[0], change[1], 1)
	}
	return text
}

func play(t *testing.T, text string) *incident.Report {
	t.Helper()
	r, err := Run(t.Context(), shared, parse(t, text))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return r
}

func start(t *testing.T, e *engine.Engine, text string, o Options) *Game {
	t.Helper()
	g, err := Start(t.Context(), e, parse(t, text), o)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { NewWithT(t).Expect(g.Close()).To(Succeed()) })
	return g
}

func timeline(r *incident.Report) (lines []string) {
	for _, e := range r.Timeline {
		lines = append(lines, e.Clock()+" "+e.Told())
	}
	return lines
}
