package terraform

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

const consumer = `
variable "wait" { default = 90 }
resource "aws_sqs_queue" "dead" { name = "dead" }
resource "aws_sqs_queue" "jobs" {
  name                       = "jobs-${terraform.workspace}"
  visibility_timeout_seconds = var.wait
  redrive_policy = <<-JSON
    {"deadLetterTargetArn": "${aws_sqs_queue.dead.arn}", "maxReceiveCount": 4}
  JSON
}
data "archive_file" "code" {
  type        = "zip"
  source_dir  = "${path.module}/src"
  output_path = "code.zip"
}
resource "aws_lambda_function" "worker" {
  function_name = "worker"
  role          = "arn:aws:iam::123456789012:role/worker"
  runtime       = "python3.13"
  handler       = "app.handler"
  filename      = data.archive_file.code.output_path
}
resource "aws_lambda_event_source_mapping" "jobs" {
  event_source_arn        = aws_sqs_queue.jobs.arn
  function_name           = aws_lambda_function.worker.arn
  function_response_types = ["ReportBatchItemFailures"]
}
`

const jobs = "aws_sqs_queue.jobs"

func TestAConsumerIsReadInItsOwnWords(t *testing.T) {
	g := NewWithT(t)
	s := mustRead(t, files{"main.tf": consumer, "src/app.py": ""}, jobs).Stack
	q := s.Queue(jobs)
	g.Expect(*q).To(And(HaveField("Visibility", 90*time.Second), HaveField("DeadLetter", "aws_sqs_queue.dead"), HaveField("MaxReceiveCount", 4)))
	word, file, line := q.Position.Setting("VisibilityTimeout")
	g.Expect(fmt.Sprint(word, " ", filepath.Base(file), ":", line)).To(Equal("visibility_timeout_seconds main.tf:6"))
	g.Expect(s.Mappings).To(ConsistOf(And(HaveField("PartialResponses", true), HaveField("BatchSize", 10))))
	g.Expect(s.Functions).To(ConsistOf(And(HaveField("Timeout", 3*time.Second), HaveField("Code.Dir", HaveSuffix("src")))))
}

func TestAFileAsPeopleSaveItReadsTheSame(t *testing.T) {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(consumer)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(consumer, "\n", "\r\n"), "BOM": "\ufeff" + consumer, "UTF-16": string(wide),
		"tabs": strings.ReplaceAll(consumer, "  ", "\t"), "no last newline": strings.TrimSpace(consumer),
	} {
		s := mustRead(t, files{"main.tf": text}, jobs).Stack
		NewWithT(t).Expect(*s.Queue(jobs)).To(And(HaveField("Name", "jobs-default"), HaveField("MaxReceiveCount", 4)), name)
	}
}

func TestVariablesComeFromTheConfigThenVarFilesThenAutomaticFiles(t *testing.T) {
	g := NewWithT(t)
	dir := files{"main.tf": consumer, "terraform.tfvars": "wait = 100", "prod.tfvars": "wait = 200"}.Write(t)
	prod := Options{VarFiles: []string{filepath.Join(dir, "prod.tfvars")}, Workspace: "prod"}
	queue := func(o Options, given map[string]string) stack.Queue {
		part, err := reach(dir, o, given, jobs)
		g.Expect(err).NotTo(HaveOccurred())
		return *part.Stack.Queue(jobs)
	}
	g.Expect(queue(Options{}, nil).Visibility).To(Equal(100 * time.Second))
	g.Expect(queue(prod, nil)).To(And(HaveField("Visibility", 200*time.Second), HaveField("Name", "jobs-prod")))
	g.Expect(queue(prod, map[string]string{"wait": "300"}).Visibility).To(Equal(300 * time.Second))
}

func TestTheRegistrysModulesNeedNotBeInstalled(t *testing.T) {
	g := NewWithT(t)
	const queue = "module.jobs.aws_sqs_queue.this[0]"
	s := mustRead(t, files{"src/app.py": "", "main.tf": `
module "jobs" {
  source     = "terraform-aws-modules/sqs/aws"
  name       = "jobs"
  create_dlq = true
}
module "worker" {
  source        = "terraform-aws-modules/lambda/aws"
  function_name = "worker"
  runtime       = "python3.13"
  handler       = "app.handler"
  source_path   = "src"
  event_source_mapping = { sqs = { event_source_arn = module.jobs.queue_arn, batch_size = 3 } }
}`}, queue).Stack
	g.Expect(*s.Queue(queue)).To(And(HaveField("DeadLetter", "module.jobs.aws_sqs_queue.dlq[0]"), HaveField("MaxReceiveCount", 5)))
	g.Expect(s.Mappings).To(ConsistOf(HaveField("BatchSize", 3)))
	g.Expect(s.Functions).To(ConsistOf(HaveField("Code.Dir", HaveSuffix("src"))))
}

func TestWhatCannotBeKnownIsListed(t *testing.T) {
	for want, more := range map[string]files{
		"data.aws_ssm_parameter.wait": {"main.tf": strings.Replace(consumer, "var.wait", "data.aws_ssm_parameter.wait.value", 1) +
			`data "aws_ssm_parameter" "wait" { name = "/wait" }`},
		"wait": {"main.tf": strings.Replace(consumer, "default = 90", "", 1)},
		"module.audit": {"main.tf": consumer + `module "audit" {
  source = "git::https://git.example.com/audit"
  queue  = aws_sqs_queue.jobs.arn
}`},
	} {
		part := mustRead(t, more, jobs)
		NewWithT(t).Expect(append(part.Assumptions, part.Edges...)).To(ContainElement(ContainSubstring(want)))
	}
}

// using returns a queue whose visibility timeout is an expression, on line 2.
func using(expression string) string {
	return "resource \"aws_sqs_queue\" \"jobs\" {\n  visibility_timeout_seconds = " + expression + "\n}\n"
}

func TestBadInputHasItsFileLineAndCause(t *testing.T) {
	doubling := "locals {\n  a0 = \"xxxxxxxx\"\n"
	for i := 1; i < 40; i++ {
		doubling += fmt.Sprintf("  a%d = \"${local.a%[2]d}${local.a%[2]d}\"\n", i, i-1)
	}
	for name, c := range map[string]struct{ text, want string }{
		"syntax":              {using("1 +"), `main.tf:2: `},
		"no such local":       {using("local.wiat") + "locals { wait = 1 }", `main.tf:2: .*wiat`},
		"no such function":    {using("maxx(1)"), `main.tf:2: .*maxx`},
		"not a number":        {using(`"soon"`), `main.tf:2: .*visibility_timeout_seconds`},
		"misspelt":            {strings.Replace(using("1"), "seconds", "second", 1), `main.tf:2: .*visibility_timeout_seconds`},
		"a cycle":             {using("local.a") + "locals {\n  a = local.b\n  b = local.a\n}", `main.tf:\d+: .*local\.[ab]`},
		"declared twice":      {using("1") + using("2"), `main.tf:4: .*jobs`},
		"no module":           {using("1") + `module "m" { source = "./gone" }`, `main.tf:4: .*gone`},
		"calls itself":        {using("1") + `module "m" { source = "./" }`, `main.tf:4: `},
		"too many":            {strings.Replace(using("1"), "{", "{\n  count = 1e9", 1), `main.tf:\d+: .*limit`},
		"too deep":            {using(strings.Repeat("(", 50_000) + "1" + strings.Repeat(")", 50_000)), `main.tf:2: .*limit`},
		"too much text":       {using("length(local.a39)") + doubling + "}", `main.tf:\d+: .*limit`},
		"too much padding":    {using(`length(format("%999999999d", 1))`), `main.tf:2: .*limit`},
		"too large a product": {using("length(setproduct(range(999), range(999), range(999)))"), `main.tf:2: .*limit`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := reach(files{"main.tf": c.text}.Write(t), Options{}, nil)
			NewWithT(t).Expect(err).To(MatchError(MatchRegexp(c.want)))
		})
	}
}

func FuzzRead(f *testing.F) {
	f.Add(consumer, false)
	for path, isJSON := range map[string]bool{"shop/main.tf": false, "json/main.tf.json": true} {
		text, err := os.ReadFile(filepath.Join("testdata", path))
		NewWithT(f).Expect(err).NotTo(HaveOccurred())
		f.Add(string(text), isJSON)
	}
	f.Fuzz(func(t *testing.T, text string, isJSON bool) {
		if strings.Contains(text, "..") || strings.Contains(text, `"/`) {
			t.Skip("it could read outside its folder")
		}
		name := "main.tf"
		if isJSON {
			name += ".json"
		}
		_, err := reach(files{name: text}.Write(t), Options{}, nil)
		if located, ok := errors.AsType[*yamlfile.Error](err); err != nil && (!ok || located.File == "") {
			t.Errorf("no file is named in: %v", err)
		}
	})
}
