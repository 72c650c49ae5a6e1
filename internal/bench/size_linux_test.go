package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"text/template"

	. "github.com/onsi/gomega"
)

// size describes an app: a chain of functions, each of which stores every payment in so many rows.
type size struct{ functions, calls, unreadRows, sampleLines int }

var sizedTemplate = template.Must(template.New("").Parse(`Transform: AWS::Serverless-2016-10-31
Resources:
  Ledger: {Type: AWS::Serverless::SimpleTable}
  Failed: {Type: AWS::SQS::Queue, Properties: {MessageRetentionPeriod: 1209600}}
{{- range $n, $next := .Next}}
  Queue{{$n}}:
    Type: AWS::SQS::Queue
    Properties: {VisibilityTimeout: 125, RedrivePolicy: {deadLetterTargetArn: !GetAtt Failed.Arn, maxReceiveCount: 5}}
  Consumer{{$n}}:
    Type: AWS::Serverless::Function
    Properties:
      Runtime: provided.al2023
      CodeUri: {{printf "%q" $.Code}}
      Handler: bootstrap
      Timeout: 20
      Environment: {Variables: {LEDGER: !Ref Ledger, CALLS: "{{$.Calls}}", NEXT: {{$next}}}}
      Events:
        Queue: {Type: SQS, Properties: {Queue: !GetAtt Queue{{$n}}.Arn, FunctionResponseTypes: [ReportBatchItemFailures]}}
{{- end}}
`))

// write returns the app's folder.
func (s size) write(b *testing.B) string {
	g, dir := NewWithT(b), b.TempDir()
	code, err := filepath.Abs("testdata/sized")
	g.Expect(err).NotTo(HaveOccurred())
	var next []string
	for n := 1; n < s.functions; n++ {
		next = append(next, fmt.Sprint("!Ref Queue", n))
	}
	var stack, config strings.Builder
	g.Expect(sizedTemplate.Execute(&stack, map[string]any{"Code": code, "Calls": s.calls, "Next": append(next, `""`)})).To(Succeed())

	config.WriteString("work:\n  - to: Queue0\n    id: paymentId\n    sample: {paymentId: pay-1, lines: [")
	for n := range s.sampleLines {
		fmt.Fprintf(&config, "{sku: sku-%05d, units: %d, note: %s},", n, n%9+1, strings.Repeat("some words ", 5)+"at all")
	}
	config.WriteString("]}\ntables:\n  Ledger:\n    - {id: settings}\n")
	for n := 1; n < s.unreadRows; n++ {
		fmt.Fprintf(&config, "    - {id: customer-%05d, tier: gold, limit: %d}\n", n, n)
	}
	g.Expect(os.WriteFile(filepath.Join(dir, "template.yaml"), []byte(stack.String()), 0o600)).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(dir, "aftermath.yaml"), []byte(config.String()), 0o600)).To(Succeed())
	return dir
}

// BenchmarkSize holds an app against one that is larger in one way. A line of the sample has 100 bytes.
func BenchmarkSize(b *testing.B) {
	binary := build(b, "../..")
	for _, c := range []struct {
		name, scenarios string
		small, large    size
	}{
		{"10,000 unread rows against none", "poison,duplicate-delivery", size{1, 3, 0, 0}, size{1, 3, 10_000, 0}},
		{"200 KB against 20 KB", "clean", size{1, 1, 0, 200}, size{1, 1, 0, 2000}},
		{"100 calls against 30", "poison,duplicate-delivery", size{1, 30, 0, 0}, size{1, 100, 0, 0}},
		{"5 functions against 1", "poison,duplicate-delivery", size{1, 3, 0, 0}, size{5, 3, 0, 0}},
	} {
		b.Run(c.name, func(b *testing.B) {
			small, large := newGate(b, c.small.write(b), binary), newGate(b, c.large.write(b), binary)
			var less, more cost
			for b.Loop() {
				less.add(small.run("--scenario", c.scenarios))
				more.add(large.run("--scenario", c.scenarios))
			}
			ratio := float64(more.cpu) / float64(less.cpu)
			b.ReportMetric(more.cpu.Seconds()/float64(b.N), "cpu-s/larger")
			b.ReportMetric(ratio, "times-the-cpu")
			b.ReportMetric(ratio*float64(small.report().Stats.Runs)/float64(large.report().Stats.Runs), "times-the-cpu/run")
		})
	}
}
