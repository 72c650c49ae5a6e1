package template

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

func TestSlipsArePlacedAndExplained(t *testing.T) {
	for _, c := range []struct{ right, wrong, want string }{
		{"Resources:", "Resource:", "needs a map of Resources"},
		{"VisibilityTimeout", "VisibiltyTimeout", `:6: Orders has no property "VisibiltyTimeout"; did you mean "VisibilityTimeout"?`},
		{"maxReceiveCount", "MaxReceiveCount", `:7: Orders has no property "MaxReceiveCount"; did you mean "maxReceiveCount"?`},
		{"    Properties:\n      Visib", "    Propertes:\n      Visib", `:5: Orders has no property "Propertes"; did you mean "Properties"?`},
		{"Failed.Arn", "Faild.Arn", `:7: there is no resource or parameter "Faild"; did you mean "Failed"?`},
		{"Failed.Arn", "Worker.Arn", ":7: deadLetterTargetArn of Orders must be a queue, not the function Worker"},
		{"Timeout: 10", "Timeout: 10s", `:19: Timeout of Worker must be a whole number, not "10s"`},
		{"Variables", "Variabels", `:20: Worker has no property "Variabels"; did you mean "Variables"?`},
		{"Type: SQS", "Type: Sqs", `:23: there is no event type "Sqs"; did you mean "SQS"?`},
		{"Queue: !GetAtt", "Queu: !GetAtt", `:25: WorkerPoll has no property "Queu"; did you mean "Queue"?`},
		{"Orders.Arn", "Ordres.Arn", `:25: there is no resource or parameter "Ordres"; did you mean "Orders"?`},
		{"Orders.Arn", "OrdersQueue.Arn", `:25: there is no resource or parameter "OrdersQueue"`},
		{"!GetAtt Orders.Arn", "!Ref Orders", ":25: the source of WorkerPoll must be the queue's ARN, not its URL: use !GetAtt Orders.Arn"},
		{"FunctionResponseTypes", "FunctionResponseType", `:28: WorkerPoll has no property "FunctionResponseType"; did you mean`},
		{"[ReportBatchItemFailures]", "[ReportBatchItemFailure]", `:28: FunctionResponseTypes of WorkerPoll cannot hold "ReportBatchItemFailure"; did you mean`},
		{"Type: Number", "Type: Integer", `the key attribute "n" of Rows needs`},
		{"{Type: AWS::SQS::Queue}", "{Type: AWS::SQS::Queue, Properties: [a]}", ":8: Properties of Failed must be a map"},
		{"{Type: AWS::SQS::Queue}", "{Type: AWS::SQS::Queue, Properties: {QueueName: app-Orders}}", ":8: Failed has the same name as Orders"},
	} {
		_, err := reach(folder(t, strings.Replace(samForm, c.right, c.wrong, 1)), nil, "Orders")
		wantError(t, err, c.want)
	}
}

func TestAMisspeltTypeIsAnEdge(t *testing.T) {
	dir := folder(t, strings.Replace(samForm, "::Function", "::Fynction", 1))
	same(t, mustReach(t, dir, nil, "Orders").Edges, []string{
		dir + `/template.yaml:13: Worker is of the unknown type AWS::Serverless::Fynction, so it is not followed; did you mean "AWS::Serverless::Function"?`,
	})
}

func TestLimits(t *testing.T) {
	numbers := func(n int) string {
		var b strings.Builder
		for i := range n {
			fmt.Fprint(&b, i, ",")
		}
		return "[" + b.String() + "]"
	}
	doubling := "x"
	for range 30 {
		doubling = `!Sub ["${a}${a}", {a: ` + doubling + "}]"
	}
	for want, template := range map[string]string{
		"limit of 200 stacks":        "Resources: {Me: {Type: AWS::Serverless::Application, Properties: {Location: template.yaml}}}",
		"does a file include itself": "Fn::Transform: {Name: AWS::Include, Parameters: {Location: template.yaml}}",
		"limit of 10000 resources":   fmt.Sprintf("Resources: {Fn::ForEach::A: [A, %s, {'Q${A}': {Type: AWS::SQS::Queue}}]}", numbers(maxResources+1)),
		"expands to more than":       fmt.Sprintf("Resources: {Fn::ForEach::A: [A, %s, {Fn::ForEach::B: [B, %[1]s, {Fn::ForEach::C: [C, %[1]s, {}]}]}]}", numbers(999)),
		"limit of 5000 values":       fmt.Sprintf("Resources: {Fn::ForEach::A: [A, %s, {'Q${A}': {Type: AWS::SQS::Queue, Properties: {QueueName: !ImportValue 'n${A}'}}}]}", numbers(maxInvented+1)),
		"limit of 1 MiB":             "Resources: {Q: {Type: AWS::SQS::Queue, Properties: {QueueName: " + doubling + "}}}",
	} {
		t.Run(want, func(t *testing.T) {
			_, err := reach(folder(t, template), nil)
			wantError(t, err, want)
		})
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{samForm, plainForm, toJSON(f, samForm), bundled, pipeline, withVariable(`!Sub "${Stage}"`)} {
		f.Add([]byte(seed))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(filepath.Join(dir, "template.yaml"), data, 0o600); err != nil {
			t.Fatal(err)
		}
		readsOrRefuses(t, dir)
	})
}

func readsOrRefuses(t *testing.T, dir string) {
	part, err := reach(dir, nil)
	if err != nil {
		if bad, ok := errors.AsType[*yamlfile.Error](err); !ok || bad.File == "" {
			t.Fatalf("an error without its file: %v", err)
		}
		return
	}
	for _, m := range part.Stack.Mappings {
		if part.Stack.Queue(m.Queue) == nil || part.Stack.Function(m.Function) == nil {
			t.Fatalf("%s joins what the stack lacks", m.ID)
		}
	}
}

// Byte-level fuzzing seldom keeps a template valid, so this puts each wrong shape in each place.
func TestEveryValueMayHaveTheWrongShape(t *testing.T) {
	dir := t.TempDir()
	for _, template := range []string{samForm, samEvents, pipeline, plainForm, bundled, withVariable(`!Sub ["${Stage}", {a: !If [Either, !Select [0, !Ref Zones], !FindInMap [By, dev, Level]]}]`)} {
		root, _ := yamlfile.Parse("t.json", []byte(toJSON(t, template)))
		var visit func(n *node)
		visit = func(n *node) {
			right := *n
			for _, wrong := range []*node{{}, text(n, "x"), list(n, &node{}), object(n, "Ref", "AWS::NoValue"), object(n, "Ref", "Gone")} {
				*n = *wrong
				data, _ := root.JSON()
				if err := os.WriteFile(filepath.Join(dir, "template.json"), data, 0o600); err != nil {
					t.Fatal(err)
				}
				readsOrRefuses(t, dir)
			}
			*n = right
			mapChildren(n, func(child *node) *node { visit(child); return nil })
		}
		visit(root)
	}
}

// BenchmarkRead shows how reading grows with a template. Each consumer is four resources as written.
func BenchmarkRead(b *testing.B) {
	_, consumer, _ := strings.Cut(samForm, "Resources:")
	for _, n := range []int{10, 100, 1000} {
		template := "Resources:"
		for i := range n {
			var renames []string
			for _, id := range []string{"Orders", "Failed", "Rows", "Worker"} {
				renames = append(renames, id, fmt.Sprint(id, i))
			}
			template += strings.NewReplacer(renames...).Replace(consumer)
		}
		dir := folder(b, template)
		b.Run(fmt.Sprint(n, " consumers"), func(b *testing.B) {
			for b.Loop() {
				if _, err := reach(dir, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
