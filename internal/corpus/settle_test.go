package corpus

import (
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"

	"github.com/aftermath/aftermath/internal/gate"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
)

// settle does what an owner who agrees would do: it puts a report's suggestions into the config, and runs the gate again.
func (e entry) settle(t *testing.T, r *reports.Report, o gate.Options) {
	if !e.Settles || r.Verdict == ledger.Pass {
		return
	}
	var suggestions []*ledger.Suggestion
	for _, f := range r.Findings {
		if f.Severity == ledger.Error {
			suggestions = append(suggestions, f.Suggestion)
		}
	}
	for _, q := range r.Questions {
		suggestions = append(suggestions, q.Suggestion)
	}
	g := NewWithT(t)
	var config map[string]any
	g.Expect(yaml.Unmarshal([]byte(e.files["aftermath.yaml"]), &config)).To(Succeed())
	for _, s := range slices.DeleteFunc(suggestions, func(s *ledger.Suggestion) bool { return s == nil }) {
		var fragment map[string]any
		g.Expect(yaml.Unmarshal(s.Config, &fragment)).To(Succeed())
		follow(config, fragment)
	}
	text, err := yaml.Marshal(config)
	g.Expect(err).NotTo(HaveOccurred())
	e.files = maps.Clone(e.files)
	e.files["aftermath.yaml"] = string(text)
	if after := outcomeOf(e.play(t, o)); after.verdict != ledger.Pass {
		t.Errorf("its suggestions do not settle it:\n%s\ngot %s", text, after)
	}
}

// follow merges a fragment as the manual says: a list's entries go first, and those of `work` into the one at their index.
func follow(config, fragment map[string]any) {
	for key, value := range fragment {
		old, _ := config[key].([]any)
		switch list, isList := value.([]any); {
		case key == "work":
			for i, addition := range list {
				follow(old[i].(map[string]any), addition.(map[string]any))
			}
		case isList:
			config[key] = slices.Concat(list, old)
		default:
			config[key] = value
		}
	}
}
