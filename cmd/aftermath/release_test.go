package main

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/drill/incident"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
)

// These tests hold today's command to files that the first release wrote.
const released = "testdata/release/"

func releasedProject(t *testing.T) project {
	t.Setenv("AFTERMATH_BACKEND", "")
	p := project{t, t.TempDir(), t.TempDir()}
	p.check(os.CopyFS(p.dir, os.DirFS(released+"app")))
	p.check(os.WriteFile(filepath.Join(p.dir, "go.mod"), []byte("module shop\n\ngo 1.22\n"), 0o644))
	return p
}

func (p project) load(dir string) *reports.Report {
	p.Helper()
	r, err := reports.Load(dir)
	p.check(err)
	return r
}

// document reads a JSON file, which may be gzipped.
func (p project) document(path string) (document any) {
	p.Helper()
	file, err := os.Open(path)
	p.check(err)
	defer file.Close()
	decoder := json.NewDecoder(file)
	if filepath.Ext(path) == ".gz" {
		unzipped, err := gzip.NewReader(file)
		p.check(err)
		decoder = json.NewDecoder(unzipped)
	}
	p.check(decoder.Decode(&document))
	return document
}

// asDocument gives a value as its JSON would be read.
func (p project) asDocument(value any) (document any) {
	p.Helper()
	text, err := json.Marshal(value)
	p.check(err)
	p.check(json.Unmarshal(text, &document))
	return document
}

// leaves maps the path of every value in a document to that value.
func leaves(path string, document any, into map[string]any) map[string]any {
	switch v := document.(type) {
	case map[string]any:
		for key, inner := range v {
			leaves(path+"/"+key, inner, into)
		}
	case []any:
		for i, inner := range v {
			leaves(fmt.Sprint(path, "/", i), inner, into)
		}
	default:
		into[path] = v
	}
	return into
}

func (p project) expectWhole(path string, opened any) {
	p.Helper()
	kept := leaves("", p.asDocument(opened), map[string]any{})
	for at, value := range leaves("", p.document(path), map[string]any{}) {
		if kept[at] != value {
			p.Errorf("%s%s was %v, and opens as %v", path, at, value, kept[at])
		}
	}
}

func TestReleasedFilesOpenWhole(t *testing.T) {
	p := project{T: t}
	for _, dir := range []string{released + "failed/", released + "passed/"} {
		r := p.load(dir)
		p.expectWhole(dir+"report.json", r)
		p.expectWhole(dir+"journals.json.gz", map[string]any{"schema": 1, "app": r.Subject, "journals": r.Journals})
	}
	text, err := os.ReadFile(released + "incident.json")
	p.check(err)
	var saved incident.Report
	p.check(json.Unmarshal(text, &saved))
	p.expectWhole(released+"incident.json", saved)
}

func TestReleasedJournalsAreJudgedAsTheyWere(t *testing.T) {
	for dir, code := range map[string]int{"failed": exitFindings, "passed": exitPass} {
		p := project{T: t, out: t.TempDir()}
		p.check(os.CopyFS(p.out, os.DirFS(released+dir)))
		before := p.load(p.out)
		p.expect(code, "", "report", p.out)
		after, g := p.load(p.out), NewWithT(t)
		for _, f := range before.Findings {
			g.Expect(after.Findings).To(ContainElement(And(HaveField("ID", f.ID), HaveField("Repro", f.Repro))))
		}
		g.Expect(after.Notes).To(ConsistOf(before.Notes), "a journal that is not judged as it was gets a note")
	}
}

func TestReleasedTokensShowTheirFindings(t *testing.T) {
	p := releasedProject(t)
	for _, f := range p.load(released + "failed").Findings {
		if f.Kind != ledger.KindConfig {
			p.expect(exitFindings, f.ID, "repro", f.Repro, p.dir)
		}
	}
}

const releasedScenarios = "--scenario=mid-batch,resend,sweep"

func TestAReleasedBaselineKnowsTheSameApp(t *testing.T) {
	p := releasedProject(t)
	g, r := NewWithT(t), p.gate(exitPass, "known findings", releasedScenarios, "--baseline", released+"failed/report.json")
	g.Expect(r.Baseline).To(And(HaveField("Fixed", BeEmpty()), HaveField("Unchecked", BeEmpty())))
	// The release did not check a role's permissions, and this app's role has none.
	for _, remark := range r.Baseline.New {
		g.Expect(r.Findings).To(ContainElement(And(HaveField("ID", remark.ID), HaveField("Rule", "role-permission"))))
	}
	p.gate(exitFindings, "duplicate-", "--scenario=resend", "--baseline", released+"passed/report.json")
}

func TestReleasedIDsAreStillAccepted(t *testing.T) {
	p := releasedProject(t)
	old := p.load(released + "failed").Findings
	list := "accept:\n"
	for _, f := range old {
		list += fmt.Sprintf("  - {id: %s, reason: known, expires: 2999-01-01}\n", f.ID)
	}
	p.edit("aftermath.yaml", "\nwork:", "\n"+list+"work:")
	// The verdict is left open: an id names one effect, and the release told two duplicates under one.
	execute(t.Context(), []string{"run", p.dir, "--out", p.out, releasedScenarios}, t.Output(), t.Output())
	r, g := p.load(p.out), NewWithT(t)
	for _, f := range old {
		g.Expect(r.Findings).To(ContainElement(And(HaveField("ID", f.ID), HaveField("Resource", f.Resource))))
		g.Expect(r.Acceptances).To(ContainElement(And(HaveField("ID", f.ID), HaveField("Expired", false))))
	}
}

func TestAReleasedDrillEndsAsItDid(t *testing.T) {
	p := project{T: t, out: t.TempDir()}
	t.Setenv("AFTERMATH_BACKEND", "")
	p.expect(exitPass, "CLOSED", "drill", released+"drill.yaml", "--out", p.out)
	before, after := savedDocument(p, released), savedDocument(p, p.out)
	for _, key := range []string{"schema", "verdict", "ending", "detectSeconds", "recoverSeconds", "invocations", "ledger"} {
		NewWithT(t).Expect(after).To(HaveKeyWithValue(key, before[key]))
	}
}

func savedDocument(p project, dir string) map[string]any {
	return p.document(filepath.Join(dir, "incident.json")).(map[string]any)
}

func TestReleasedCommandsAndFlagsAreStillThere(t *testing.T) {
	p := project{T: t}
	text, err := os.ReadFile(released + "flags.txt")
	p.check(err)
	for line := range strings.Lines(string(text)) {
		words := strings.Fields(line)
		help := p.expect(exitPass, "aftermath "+words[0], words[0], "--help")
		for _, flag := range words[1:] {
			NewWithT(t).Expect(help).To(MatchRegexp(`(?m)^ +(-\w, )?%s `, flag), line)
		}
	}
}

// keysOf lists the dotted keys that a JSON Schema allows.
func keysOf(path string, schema any) (keys []string) {
	node, isMap := schema.(map[string]any)
	if !isMap {
		return nil
	}
	properties, _ := node["properties"].(map[string]any)
	for name, inner := range properties {
		keys = append(append(keys, path+"."+name), keysOf(path+"."+name, inner)...)
	}
	return append(append(keys, keysOf(path, node["items"])...), keysOf(path+".*", node["additionalProperties"])...)
}

func TestReleasedConfigAndDrillKeysAreStillThere(t *testing.T) {
	p := project{T: t}
	for _, name := range []string{"aftermath.schema.json", "drill.schema.json"} {
		old, now := keysOf("", p.document(released+name)), keysOf("", p.document("../../schema/"+name))
		NewWithT(t).Expect(old).To(HaveEach(BeElementOf(now)))
	}
}
