package corpus

import (
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/reconcile"
)

// An excuse that no app needs should go, and one that the manual lacks hides bugs in secret.
func TestEveryExcuseHasAnAppAndARowInTheManual(t *testing.T) {
	g := NewWithT(t)
	var needed, listed []string
	for _, e := range entries(t) {
		needed = append(needed, e.Excused...)
	}
	g.Expect(needed).To(ContainElements(reconcile.ExcuseNames()))

	page, err := os.ReadFile("../../docs/findings.md")
	g.Expect(err).NotTo(HaveOccurred())
	_, section, _ := strings.Cut(string(page), "\n## Excuses\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\| .+ \\| .+ \\|$").FindAllStringSubmatch(section, -1) {
		listed = append(listed, row[1])
	}
	g.Expect(listed).To(ConsistOf(reconcile.ExcuseNames()))
}
