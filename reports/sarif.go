package reports

import (
	"encoding/json"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
)

// object is a JSON object of SARIF 2.1.0.
type object = map[string]any

// guarantees say what each kind of finding breaks.
var guarantees = map[ledger.Kind]string{
	ledger.KindLost:       "Work must not be acknowledged or dropped before its effects have happened.",
	ledger.KindDuplicate:  "An effect must happen once, however often its work is delivered.",
	ledger.KindRepeat:     "A message or notice was sent more than once.",
	ledger.KindOrder:      "Older work must not overtake or overwrite newer work.",
	ledger.KindDiverged:   "A run with faults must end in the same state as one without.",
	ledger.KindRetrySet:   "A batch must hand back exactly the items that are not done.",
	ledger.KindCollateral: "Healthy work must not be quarantined along with work that fails.",
	ledger.KindSnowball:   "Work that keeps failing must stop being retried.",
	ledger.KindCapture:    "Work that is given up on must be kept somewhere.",
	ledger.KindInvariant:  "The app's invariants must hold at the end of every run.",
	ledger.KindConfig:     "A setting of the stack puts work at risk.",
	"":                    "Only the app's owner can tell whether this is intended.",
}

// writeSARIF gives one result for each cause and each question.
func writeSARIF(w io.Writer, r *Report) error {
	o := outlineOf(r)
	rules, results, notifications := []object{}, []object{}, []object{}
	for _, n := range o.notices() {
		if !slices.ContainsFunc(rules, func(rule object) bool { return rule["id"] == n.rule }) {
			about := sarifMessage(guarantees[n.lead.Kind])
			rules = append(rules, object{"id": n.rule, "shortDescription": about, "fullDescription": about, "help": about})
		}
		results = append(results, o.sarifResult(n))
	}
	for _, d := range o.Unsettled {
		notifications = append(notifications, object{"level": "error", "message": sarifMessage(append([]string{d.Heading()}, d.Details()...)...)})
	}
	for _, line := range slices.Concat(o.scopeLines(), prefixed("No run reached ", o.missedLines()...)) {
		notifications = append(notifications, object{"level": "note", "message": sarifMessage(line)})
	}
	run := object{
		"tool":        object{"driver": object{"name": "Aftermath", "rules": rules}},
		"invocations": []object{{"executionSuccessful": r.Verdict != ledger.Inconclusive, "toolExecutionNotifications": notifications}},
		"results":     results,
		"properties":  object{"verdict": r.Verdict, "headline": o.Headline(), "scope": r.Scope},
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(object{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": []object{run}})
}

func (o outline) sarifResult(n notice) object {
	result := object{"ruleId": n.rule, "level": n.level, "message": sarifMessage(n.lines...)}
	var locations []object
	for _, p := range n.sites {
		locations = append(locations, o.sarifLocation(p))
	}
	if len(locations) > 0 {
		result["locations"], result["relatedLocations"] = locations[:1], locations[1:]
	} else {
		// GitHub refuses a file in which a result has no location.
		result["locations"] = []object{o.sarifLocation(shownSite{Label: "Config", site: ledger.Site{File: "aftermath.yaml", Line: 1}})}
	}
	if n.lead.ID == "" {
		return result
	}
	result["partialFingerprints"] = object{"findingId/v1": n.lead.ID}
	if a := o.acceptance(n.lead.Finding); a != nil {
		result["suppressions"] = []object{{"kind": "external", "status": "accepted", "justification": a.Reason}}
	}
	switch {
	case n.lead.New:
		result["baselineState"] = "new"
	case o.Baseline != nil:
		result["baselineState"] = "unchanged"
	}
	return result
}

func (o outline) sarifLocation(p shownSite) object {
	file := &url.URL{Path: o.fromRepository(p.site.File)}
	if path.IsAbs(file.Path) {
		file.Scheme = "file"
	}
	region := object{"startLine": p.site.Line}
	if len(p.Lines) > 0 {
		var text []string
		for _, line := range p.Lines {
			text = append(text, line.Text)
		}
		region["endLine"], region["snippet"] = p.Lines[len(p.Lines)-1].Number, object{"text": plainLines(text)}
	}
	return object{
		"message":          sarifMessage(p.Label),
		"physicalLocation": object{"artifactLocation": object{"uri": file.String()}, "region": region},
	}
}

// escapeSARIF keeps braces from being placeholders, and brackets from being links (SARIF 3.11.5, 3.11.6).
var escapeSARIF = strings.NewReplacer("{", "{{", "}", "}}", "[", `\[`, "]", `\]`)

func sarifMessage(lines ...string) object {
	return object{"text": escapeSARIF.Replace(plainLines(lines))}
}
