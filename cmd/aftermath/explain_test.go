package main

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
)

const secondConsumer = `Resources:
  Refunds:
    Type: AWS::SQS::Queue
    Properties: {VisibilityTimeout: 600}
  Refunder:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      {CodeUri: ., Runtime: provided.al2023, Handler: bootstrap, Events: {Work: {Type: SQS, Properties: {Queue: !GetAtt Refunds.Arn}}},
       Environment: {Variables: {TABLE: !Ref Bills}}}
`

func TestAReportShowsTheLineAndWhatItCovers(t *testing.T) {
	g, p := NewWithT(t), newProject(t)
	p.dropGuard()
	p.edit("template.yaml", "Resources:\n", "Parameters:\n  Tenant: {Type: String, NoEcho: true, Default: walnut-grove}\n"+secondConsumer)
	p.edit("template.yaml", "{TABLE:", "{TENANT: !Ref Tenant, TABLE:")
	p.edit("main.go", "\tvar usage struct", "\tfmt.Println(\"billing for\", os.Getenv(\"TENANT\"))\n\tvar usage struct")

	r := p.gate(exitFindings, "1 of 2 consumers tested", "--scenario", "resend", "--cover")
	finding := r.Findings[0]
	g.Expect(finding.Sites[0]).To(Equal(ledger.Site{File: "main.go", Line: 32}))
	g.Expect(r.Scope.Untested).To(ConsistOf(reports.Untested{Function: "Refunder", Reason: "no sample under `work` reaches it"}))
	g.Expect(r.Scope.Partial).To(BeTrue())

	files, err := filepath.Glob(filepath.Join(p.out, "[^.]*"))
	g.Expect(files, err).To(ContainElements(HaveSuffix("report.sarif"), HaveSuffix("coverage.goprofile")))
	for _, file := range files {
		g.Expect(os.ReadFile(file)).NotTo(ContainSubstring("walnut-grove"), file)
	}
	said := p.expect(exitFindings, "32 │ response, err := http.DefaultClient.Do(request)", "repro", "--logs", finding.Repro, p.dir)
	g.Expect(said).To(And(MatchRegexp(`request \w{8}, with \S+: succeeded\n  │ billing for \[redacted]`), Not(ContainSubstring("walnut-grove"))))
}

func TestAKnownFindingCoversNoOtherEffectAndIsFixedOnlyWhereItRan(t *testing.T) {
	g, p := NewWithT(t), newProject(t)
	p.dropGuard()
	p.edit("template.yaml", "Resources:\n", secondConsumer)
	p.gate(exitFindings, "duplicate", "--scenario", "resend")
	baseline := filepath.Join(t.TempDir(), "baseline.json")
	p.check(os.Rename(filepath.Join(p.out, "report.json"), baseline))
	flags := []string{"--scenario", "resend", "--baseline", baseline}

	p.edit("main.go", "\trequest, _ :=", "\thttp.Post(\"https://pay.example.com/charges\", \"application/json\", strings.NewReader(body))\n\trequest, _ :=")
	r := p.gate(exitFindings, "pay.example.com", flags...)
	g.Expect(r.Baseline.New).To(ConsistOf(HaveField("ID", HavePrefix("duplicate-"))))
	g.Expect(r.Baseline.Known).To(ContainElement(HavePrefix("duplicate-")))

	p.edit("aftermath.yaml", "to: Usage", "to: Refunds")
	r = p.gate(exitFindings, "Refunder", flags...)
	g.Expect(r.Baseline.Fixed).To(BeEmpty())
	g.Expect(r.Baseline.Unchecked).To(ContainElement(HaveField("ID", HavePrefix("duplicate-"))))
}
