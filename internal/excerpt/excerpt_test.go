package excerpt

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/ledger"
)

func folderWith(t *testing.T, text string) Folder {
	g, top := NewWithT(t), t.TempDir()
	g.Expect(os.Mkdir(filepath.Join(top, ".git"), 0o755)).To(Succeed())
	g.Expect(os.MkdirAll(filepath.Join(top, "apps/pay"), 0o755)).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(top, "apps/pay/app"), []byte(text), 0o644)).To(Succeed())
	return In(filepath.Join(top, "apps/pay"))
}

func TestAStatementEndsWhereItsBracketsClose(t *testing.T) {
	g := NewWithT(t)
	folder := folderWith(t, "\uFEFFfirst()\r\n    put(  # (\r\n        note=\"(\",\r\n    )\r\n    next()\r\n"+strings.Repeat("x", 500))
	for line, want := range map[int][]string{
		1: {"first()"}, 2: {"put(  # (", `    note="(",`, ")"}, 6: {"… a line of 500 bytes"}, 7: nil,
	} {
		g.Expect(folder.Statement(ledger.Site{File: "app", Line: line}).Lines).To(Equal(want))
	}
	g.Expect(folder.Setting(ledger.Site{File: "app", Line: 2}).Lines).To(HaveLen(1))
	g.Expect(folder.InRepository()).To(Equal("apps/pay"))
	g.Expect(folder.Site(filepath.Join(folder.dir, "../template.yaml"), 3)).To(Equal(ledger.Site{File: "../template.yaml", Line: 3}))
}

func TestErrorPathsAreThoseThatCatchOrRaise(t *testing.T) {
	const code = `def handler():
    if gift:
        wrap()
    try:
        charge()
    except Declined:  # error
        if late:  # error

            refund()  # error
    raise Unknown()  # error
try {
  charge();
} catch (error) { // error
  refund(); // error
}
func handle() {
	if err := charge(); err != nil {
		refund() // error
	} else {
		ship()
	}
}`
	reached := map[ledger.Site]bool{}
	for i, line := range strings.Split(code, "\n") {
		reached[ledger.Site{File: "app", Line: i + 1}] = line == ""
	}
	file := folderWith(t, code).Lines(reached)[0]
	NewWithT(t).Expect(file.Reached).To(ConsistOf(8))
	for _, line := range file.Missed {
		NewWithT(t).Expect(line.ErrorPath).To(Equal(strings.HasSuffix(line.Text, " error")), line.Text)
	}
}
