package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// outage takes the table down for long enough that work is dead-lettered, and then redrives it.
const outage = `version: 1
hypothesis: A redrive bills each report once.
app: .
traffic: [{for: 3m, perMinute: 1}]
faults: [{at: 1m, kind: outage, resource: %s}]
recovery: [{at: 12m, endFaults: true}, {redrive: %s}]
close: {by: 20m, stableFor: 1m}
`

func TestAgainstAndDrillsTakeTerraformAndServerless(t *testing.T) {
	for _, c := range []struct{ file, table, dlq string }{
		{"main.tf", "aws_dynamodb_table.bills", "aws_sqs_queue.failed"},
		{"serverless.yml", "Bills", "FailedUsage"},
	} {
		t.Run(c.file, func(t *testing.T) {
			p := copyMeter(t)
			text, err := os.ReadFile(filepath.Join("testdata/stacks", c.file))
			p.check(err)
			p.check(os.Remove(filepath.Join(p.dir, "template.yaml")))
			p.write(c.file, string(text))
			p.write("outage.yaml", fmt.Sprintf(outage, c.table, c.dlq))
			p.expect(exitPass, "Wrote", "init", "--no-run", p.dir)

			drill := []string{"drill", filepath.Join(p.dir, "outage.yaml"), "--out", p.out}
			p.expect(exitPass, "\nCLOSED\n", drill...)
			p.edit("outage.yaml", "redrive: "+c.dlq, "note: done")
			p.expect(exitFindings, "quarantined in "+c.dlq, drill...)

			p.git("init")
			p.commit()
			p.dropGuard()
			b := p.gate(exitFindings, "duplicate", "--against", "HEAD", "--scenario", "resend").Baseline
			if len(b.New) != 1 || !strings.HasPrefix(b.New[0].ID, "duplicate-") || len(b.Known) != 1 {
				t.Errorf("want the duplicate as new, and the stack's warning as known: %+v", b)
			}
		})
	}
}
