package serverless

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/testenv"
	"github.com/aftermath/aftermath/internal/yamlfile"
)

const worker = "WorkerLambdaFunction"

// timing returns a service whose function has a timeout, on line 6.
func timing(timeout string) string {
	return `service: shop
provider: {name: aws, runtime: python3.13}
functions:
  worker:
    handler: app.handler
    timeout: ` + timeout + `
    events: [{sqs: "arn:aws:sqs:us-east-1:123456789012:jobs"}]
`
}

func TestVariablesResolve(t *testing.T) {
	const sections = "custom: {dev: 11, prod: 12, key: prod}\nparams: {default: {wait: 13}, prod: {wait: 14}}\n"
	for _, c := range []struct {
		timeout, stage string
		want           int
	}{
		{"", "", 6},
		{"${self:custom.${sls:stage}}", "", 11},
		{"${self:custom.${opt:stage, 'dev'}}", "prod", 12},
		{"${self:custom.${self:custom.key}}", "", 12},
		{"${param:wait}", "", 13},
		{"${param:wait}", "prod", 14},
		{"${self:custom.none, 15}", "", 15},
		{"${file(./more.yml):wait}", "", 16},
	} {
		given := map[string]string{}
		if c.stage != "" {
			given["stage"] = c.stage
		}
		s := mustRead(t, files{"serverless.yml": timing(c.timeout) + sections, "more.yml": "wait: 16"}, given).Stack
		NewWithT(t).Expect(s.Function(worker).Timeout).To(Equal(time.Duration(c.want)*time.Second), c.timeout)
	}
}

func TestEnvFilesExpand(t *testing.T) {
	g, service := NewWithT(t), timing("${env:WAIT}")+"useDotenv: true"
	s := mustRead(t, files{"serverless.yml": service, ".env": "TENS=4\r\nWAIT=${TENS}${UNITS:-2}\r\n"}, nil).Stack
	g.Expect(s.Function(worker).Timeout).To(Equal(42 * time.Second))
	g.Expect(reach(write(t, files{"serverless.yml": service, ".env": "WAIT=$WAIT$WAIT"}), nil)).Error().To(MatchError(ContainSubstring("limit")))
}

func TestVersion4HasStages(t *testing.T) {
	s := mustRead(t, files{"serverless.yml": timing("${param:wait}") + "stages: {default: {params: {wait: 20}}, prod: {params: {wait: 21}}}"},
		map[string]string{"stage": "prod"}).Stack
	NewWithT(t).Expect(*s.Function(worker)).To(And(HaveField("Timeout", 21*time.Second), HaveField("Name", "shop-prod-worker")))
}

func TestTypeScriptIsEvaluatedAndKeepsItsLines(t *testing.T) {
	testenv.Need(t, "node")
	s := mustRead(t, files{"worker.ts": "export default {\n  handler: 'app.handler',\n  timeout: 5 * 8,\n};", "serverless.ts": `
import type { AWS } from "@serverless/typescript";
import worker from "./worker";
const service: AWS = { service: "shop", provider: { name: "aws", runtime: "nodejs22.x" }, functions: { worker } };
module.exports = service;`}, nil).Stack
	f := s.Function(worker)
	_, file, line := f.Position.Setting("Timeout")
	NewWithT(t).Expect(fmt.Sprint(f.Timeout, " ", filepath.Base(file), ":", line)).To(Equal("40s worker.ts:3"))
}

func TestWhatCannotBeKnownIsListed(t *testing.T) {
	t.Setenv("WAIT", "7") // the machine's own environment must not decide a verdict
	for want, service := range map[string]string{
		"ssm:/shop/wait":   timing("${ssm:/shop/wait}"),
		"WAIT":             timing("${env:WAIT}"),
		"serverless-magic": timing("5") + "plugins: [serverless-magic]",
	} {
		part := mustRead(t, files{"serverless.yml": service}, nil)
		NewWithT(t).Expect(append(part.Assumptions, part.Edges...)).To(ContainElement(ContainSubstring(want)))
	}
}

func TestBadInputHasItsFileLineAndCause(t *testing.T) {
	doubling := "custom:\n  a0: xxxxxxxx\n"
	for i := 1; i < 40; i++ {
		doubling += fmt.Sprintf("  a%d: ${self:custom.a%[2]d}${self:custom.a%[2]d}\n", i, i-1)
	}
	for name, c := range map[string]struct{ text, want string }{
		"no such key":    {timing("${self:custom.wiat}") + "custom: {wait: 1}", `yml:6: .*wiat.*wait`},
		"no such source": {timing("${slef:custom.wait}"), `yml:6: .*slef`},
		"no such file":   {timing("${file(./gone.yml):wait}"), `yml:6: .*gone.yml`},
		"not closed":     {timing("${self:custom.wait"), `yml:6: .*closed`},
		"not a number":   {timing("soon"), `yml:6: .*timeout`},
		"a cycle":        {timing("${self:custom.a}") + "custom:\n  a: ${self:custom.b}\n  b: ${self:custom.a}", `yml:\d+: .*(itself|each other)`},
		"too deep":       {timing(strings.Repeat("${self:", 5000) + strings.Repeat("}", 5000)), `yml:6: .*limit`},
		"too much text":  {timing("${self:custom.a39}") + doubling, `yml:\d+: .*limit`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := reach(write(t, files{"serverless.yml": c.text}), nil)
			NewWithT(t).Expect(err).To(MatchError(MatchRegexp(c.want)))
		})
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range []string{"events", "variables", "plugins", "custom"} {
		text, err := os.ReadFile(filepath.Join("testdata", name, "serverless.yml"))
		NewWithT(f).Expect(err).NotTo(HaveOccurred())
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "..") || strings.Contains(text, "(/") {
			t.Skip("it could read outside its folder")
		}
		_, err := reach(write(t, files{"serverless.yml": text}), nil)
		if located, ok := errors.AsType[*yamlfile.Error](err); err != nil && (!ok || located.File == "") {
			t.Errorf("no file is named in: %v", err)
		}
	})
}

func FuzzVariableSyntax(f *testing.F) {
	for _, seed := range []string{"a-${self:custom.${opt:stage, 'dev'}}", "${file(./a.yml):b, ${env:C}, null}", `\${x} ${AWS::Region} ${ssm(raw):/a}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parse(text); err != nil && !strings.Contains(text, "${") {
			t.Errorf("%q has no variable, and gives: %v", text, err)
		}
	})
}
