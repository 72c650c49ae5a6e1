package reports

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/aftermath/aftermath/ledger"
)

// asked is a question as it is shown.
type asked struct {
	ledger.Question
	Sites   []shownSite
	Answers []answer
	// Command reproduces it.
	Command string
}

// An answer is a suggestion, as lines of aftermath.yaml.
type answer struct {
	Why   string
	Lines []string
}

func (r *Report) ask(q ledger.Question) asked {
	return asked{q, r.placeOf("Code", q.Sites), answersOf(q.Suggestion), r.reproCommand(q.Repro)}
}

// Title names the function, if the question is about one.
func (a asked) Title() string { return join(" about ", "question", a.Function) }

func answersOf(s *ledger.Suggestion) []answer {
	var config any
	// JSON is YAML, and this decoder keeps whole numbers whole.
	if s == nil || yaml.Unmarshal(s.Config, &config) != nil {
		return nil
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	_ = encoder.Encode(config) // it was just decoded
	why := strings.TrimRight(s.Why, ".:,") + ", add this to aftermath.yaml:"
	return []answer{{why, strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")}}
}

func (r *Report) mergeQuestions(p *Report) {
	for _, q := range p.Questions {
		same := func(known ledger.Question) bool { return known.Function == q.Function && known.Summary == q.Summary }
		if !slices.ContainsFunc(r.Questions, same) {
			r.Questions = append(r.Questions, q)
		}
	}
	for _, e := range p.Excused {
		i := slices.IndexFunc(r.Excused, func(known ledger.Excuse) bool {
			known.Runs = e.Runs
			return known == e
		})
		if i < 0 {
			r.Excused = append(r.Excused, e)
		} else {
			r.Excused[i].Runs += e.Runs
		}
	}
}
