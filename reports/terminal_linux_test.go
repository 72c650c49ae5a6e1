package reports_test

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/testenv"
	"github.com/aftermath/aftermath/reports"
)

func TestATerminalIsColouredUnlessItsUserSaysNot(t *testing.T) {
	tty, err := os.OpenFile("/dev/ptmx", os.O_WRONLY, 0)
	if err != nil {
		testenv.Missing(t, "needs a pseudo-terminal: "+err.Error())
	}
	defer tty.Close()
	for _, c := range []struct {
		term, noColor string
		want          bool
	}{{"xterm", "", true}, {"xterm", "1", false}, {"xterm", "0", false}, {"dumb", "", false}} {
		t.Setenv("TERM", c.term)
		t.Setenv("NO_COLOR", c.noColor)
		NewWithT(t).Expect(reports.ShowsColour(tty)).To(Equal(c.want), "%+v", c)
	}
}
