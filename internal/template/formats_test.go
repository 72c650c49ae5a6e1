package template

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

const storage = `
Resources:
  Orders:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 90
      RedrivePolicy: {deadLetterTargetArn: !GetAtt Failed.Arn, maxReceiveCount: 5}
  Failed: {Type: AWS::SQS::Queue}
`

const samForm = "Transform: AWS::Serverless-2016-10-31" + storage + `
  Rows:
    Type: AWS::Serverless::SimpleTable
    Properties: {PrimaryKey: {Name: n, Type: Number}}
  Worker:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: src
      Runtime: python3.13
      Handler: app.handler
      Timeout: 10
      Environment: {Variables: {TABLE: !Ref Rows}}
      Events:
        Poll:
          Type: SQS
          Properties:
            Queue: !GetAtt Orders.Arn
            BatchSize: 20
            MaximumBatchingWindowInSeconds: 2
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 4}
            FilterCriteria: {Filters: [{Pattern: '{"body":{"a":[1]}}'}]}
`

const plainForm = storage + `
  Rows:
    Type: AWS::DynamoDB::Table
    Properties:
      KeySchema: [{AttributeName: n, KeyType: HASH}]
      AttributeDefinitions: [{AttributeName: n, AttributeType: N}]
  Worker:
    Type: AWS::Lambda::Function
    Properties:
      Code: src
      Role: arn:aws:iam::111111111111:role/shared
      Runtime: python3.13
      Handler: app.handler
      Timeout: "10"
      Environment: {Variables: {TABLE: {Ref: Rows}}}
  WorkerPoll:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref Worker
      EventSourceArn: {"Fn::GetAtt": [Orders, Arn]}
      BatchSize: "20"
      MaximumBatchingWindowInSeconds: 2
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: 4}
      FilterCriteria: {Filters: [{Pattern: '{"body":{"a":[1]}}'}]}
`

func toJSON(t testing.TB, template string) string {
	root, err := yamlfile.Parse("t.yaml", []byte(template))
	if err != nil {
		t.Fatal(err)
	}
	data, _ := longForm(root).JSON()
	data, _ = json.MarshalIndent(data, "", "\t")
	return string(data)
}

func TestEveryFormGivesTheSameStack(t *testing.T) {
	named := func(id string) stack.Resource { return stack.Resource{ID: id, Name: "app-" + id} }
	for name, c := range map[string]struct{ file, text string }{
		"SAM in YAML":            {"template.yaml", samForm},
		"SAM in JSON":            {"template.json", toJSON(t, samForm)},
		"CloudFormation in YAML": {"stack.yml", plainForm},
		"CloudFormation in JSON": {"stack.template", toJSON(t, plainForm)},
	} {
		t.Run(name, func(t *testing.T) {
			dir := files{c.file: c.text, "src/app.py": "", "package.json": "{}"}.Write(t)
			got := mustReach(t, dir, nil, "Orders")
			got.Stack.Functions[0].Role = nil // only SAM makes one
			same(t, got, Part{Stack: stack.Stack{
				Queues: []stack.Queue{
					{Resource: named("Orders"), Visibility: 90 * time.Second, Retention: stack.DefaultRetention, DeadLetter: "Failed", MaxReceiveCount: 5},
					{Resource: named("Failed"), Visibility: stack.DefaultVisibility, Retention: stack.DefaultRetention},
				},
				Tables: []stack.Table{{Resource: named("Rows"), Key: stack.Key{Partition: stack.Attribute{Name: "n", Type: "N"}}}},
				Functions: []stack.Function{{
					Resource: named("Worker"), Timeout: 10 * time.Second, MemoryMB: 128, Env: map[string]string{"TABLE": "app-Rows"},
					Code:  stack.Code{Runtime: "python3.13", Handler: "app.handler", Dir: filepath.Join(dir, "src")},
					Async: stack.Async{Retries: 2, MaxAge: 6 * time.Hour},
				}},
				Mappings: []stack.Mapping{{
					Resource: named("WorkerPoll"), Queue: "Orders", Function: "Worker", BatchSize: 20, Window: 2 * time.Second,
					PartialResponses: true, MaxConcurrency: 4, Filters: []string{`{"body":{"a":[1]}}`},
				}},
			}})
		})
	}
}

func TestGlobals(t *testing.T) {
	s := mustReach(t, folder(t, `
Globals:
  Function:
    Timeout: 20
    Runtime: nodejs22.x
    Layers: [first]
    Environment: {Variables: {A: global, B: global}}
Resources:
  Merges:
    Type: AWS::Serverless::Function
    Properties: {Timeout: 5, Layers: [second], Environment: {Variables: {B: own}}}
  Ignores:
    Type: AWS::Serverless::Function
    IgnoreGlobals: [Timeout]
  Plain: {Type: AWS::Lambda::Function}
`), nil).Stack
	merges, ignores := s.Function("Merges"), s.Function("Ignores")
	same(t, merges.Env, map[string]string{"A": "global", "B": "own"})
	same(t, merges.Code.Layers, []stack.Layer{{Name: "first"}, {Name: "second"}})
	same(t, []time.Duration{merges.Timeout, ignores.Timeout}, []time.Duration{5 * time.Second, stack.DefaultTimeout})
	same(t, []string{ignores.Code.Runtime, s.Function("Plain").Code.Runtime}, []string{"nodejs22.x", ""})
}

const bundled = `
Resources:
  Shared:
    Type: AWS::Serverless::LayerVersion
    Metadata: {BuildMethod: nodejs22.x}
    Properties: {ContentUri: Shared}
  Worker:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: esbuild
      BuildProperties: {EntryPoints: [app.ts], Format: esm, External: [pg], Banner: [js=//top], Define: {A: b}}
    Properties:
      CodeUri: Worker
      Layers: [!Ref Shared, "arn:aws:lambda:eu-west-1:111111111111:layer:Vendor:7"]
`

func TestSourcesAreBuiltAndSAMBuildOutputIsNot(t *testing.T) {
	vendor := stack.Layer{Name: "arn:aws:lambda:eu-west-1:111111111111:layer:Vendor:7"}
	dir := files{"template.yaml": bundled, "Worker/app.ts": "", "Shared/util.js": "", ".aws-sam/build/template.yaml": "stale"}.Write(t)
	same(t, mustReach(t, dir, nil).Stack.Functions[0].Code, stack.Code{
		Dir:     filepath.Join(dir, "Worker"),
		ESBuild: &stack.ESBuild{EntryPoints: []string{"app.ts"}, Format: "esm", External: []string{"pg"}, Banner: "//top", Define: map[string]string{"A": "b"}},
		Layers:  []stack.Layer{{Name: "Shared", Dir: filepath.Join(dir, "Shared"), BuildMethod: "nodejs22.x"}, vendor},
	})

	const build = ".aws-sam/build/"
	dir = files{build + "template.yaml": bundled, build + "Worker/app.mjs": "", build + "Shared/nodejs/util.js": ""}.Write(t)
	same(t, mustReach(t, dir, nil).Stack.Functions[0].Code, stack.Code{
		Dir: filepath.Join(dir, build, "Worker"), Layers: []stack.Layer{{Name: "Shared", Dir: filepath.Join(dir, build, "Shared")}, vendor},
	})
}

func TestCode(t *testing.T) {
	dir := files{
		"go/Makefile":         "build-Made:\n\tGOOS=linux go build -o $(ARTIFACTS_DIR)/bootstrap ./cmd/made\n",
		"go/cmd/made/main.go": "", "go/cmd/old/main.go": "", "built/bootstrap": "",
		"template.yaml": `
Parameters: {Bucket: {Type: String}}
Resources:
  Inline: {Type: AWS::Serverless::Function, Properties: {InlineCode: "pass"}}
  Zip: {Type: AWS::Lambda::Function, Properties: {Code: {ZipFile: !Sub "r = '${AWS::Region}'"}}}
  Made: {Type: AWS::Serverless::Function, Properties: {CodeUri: go, Runtime: provided.al2023, Handler: bootstrap}}
  Old: {Type: AWS::Serverless::Function, Properties: {CodeUri: .\go, Runtime: go1.x, Handler: cmd/old}}
  Built: {Type: AWS::Serverless::Function, Properties: {CodeUri: built, Runtime: provided.al2023, Handler: bootstrap}}
  Stored: {Type: AWS::Lambda::Function, Properties: {Code: {S3Bucket: !Ref Bucket, S3Key: a.zip}}}
  Image: {Type: AWS::Serverless::Function, Properties: {PackageType: Image}}
  Gone: {Type: AWS::Serverless::Function, Properties: {CodeUri: dist}}
`}.Write(t)
	part := mustReach(t, dir, nil)
	code := func(id string) stack.Code { return part.Stack.Function(id).Code }
	same(t, []string{code("Inline").Inline, code("Zip").Inline}, []string{"pass", "r = 'us-east-1'"})
	same(t, []string{code("Made").GoPackage, code("Old").GoPackage, code("Built").GoPackage}, []string{"./cmd/made", "./cmd/old", ""})
	same(t, part.Assumptions, []string{})
	for id, want := range map[string]string{"Stored": "in S3", "Image": "container image", "Gone": "template.yaml:11: its code"} {
		if got := code(id).Unavailable; !strings.Contains(got, want) || !strings.Contains(got, "functions."+id+".code") {
			t.Errorf("%s: got %q, want %q and a remedy", id, got, want)
		}
	}
}

func TestCDKOutput(t *testing.T) {
	code, nested := strings.Repeat("a", 64), strings.Repeat("b", 64)
	dir := files{
		"cdk.json": "{}",
		"cdk.out/manifest.json": `{"artifacts": {
			"Data": {"type": "aws:cloudformation:stack", "properties": {"templateFile": "Data.template.json"}},
			"Work": {"type": "aws:cloudformation:stack", "properties": {"templateFile": "Work.template.json"}, "dependencies": ["Data"]},
			"Stage": {"type": "cdk:cloud-assembly", "properties": {"directoryName": "assembly-Stage"}}}}`,
		"cdk.out/assembly-Stage/manifest.json": `{"artifacts": {"Late": {"type": "aws:cloudformation:stack", "properties": {"templateFile": "Late.json"}}}}`,
		"cdk.out/assembly-Stage/Late.json": `{"Resources": {"Staged": {"Type": "AWS::Lambda::Function",
			"Metadata": {"aws:asset:path": "../asset.code"}, "Properties": {"Code": {"S3Key": "x.zip"}}}}}`,
		"cdk.out/Data.template.json": `{"Resources": {"Jobs1A2B3C4D": {"Type": "AWS::SQS::Queue"}},
			"Outputs": {"Out": {"Value": {"Fn::GetAtt": ["Jobs1A2B3C4D", "Arn"]}, "Export": {"Name": "Data:Jobs"}}}}`,
		"cdk.out/Work.template.json": fmt.Sprintf(`{"Resources": {
			"Worker": {"Type": "AWS::Lambda::Function", "Properties": {"Code": {"S3Bucket": {"Fn::Sub": "cdk-${AWS::AccountId}"}, "S3Key": "%s.zip"}}},
			"Inner": {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": "https://s3.amazonaws.com/cdk/%s.json"}},
			"Poll": {"Type": "AWS::Lambda::EventSourceMapping", "Properties": {"FunctionName": {"Ref": "Worker"}, "EventSourceArn": {"Fn::ImportValue": "Data:Jobs"}}}}}`, code, nested),
		"cdk.out/Work.assets.json":  fmt.Sprintf(`{"files": {%q: {"source": {"path": "asset.code"}}, %q: {"source": {"path": "Inner.nested.json"}}}}`, code, nested),
		"cdk.out/Inner.nested.json": `{"Resources": {"Files": {"Type": "AWS::S3::Bucket"}}}`,
		"cdk.out/asset.code/app.py": "",
	}.Write(t)
	asset := filepath.Join(dir, "cdk.out/asset.code")

	part := mustReach(t, dir, nil)
	same(t, []string{part.Stack.Function("Worker").Code.Dir, part.Stack.Function("Staged").Code.Dir}, []string{asset, asset})
	same(t, []string{part.Stack.Mappings[0].Queue, part.Stack.Queues[0].Name, idsOf(part.Stack.Buckets)}, []string{"Jobs1A2B3C4D", "Data-Jobs1A2B3C4D", "Files"})
	same(t, part.Assumptions, []string{})

	// One stack's file brings the stacks that it imports from, and no others.
	one, err := Read(filepath.Join(dir, "cdk.out/Work.template.json"), nil)
	if err != nil {
		t.Fatal(err)
	}
	same(t, []string{idsOf(one.Outline().Queues), idsOf(one.Outline().Functions)}, []string{"Jobs1A2B3C4D", "Worker"})
}

func TestNestedStacks(t *testing.T) {
	dir := files{
		"template.yaml": `
Conditions: {Never: !Equals [a, b]}
Resources:
  Queues: {Type: AWS::Serverless::Application, Properties: {Location: parts/queue.yaml}}
  Spare: {Type: AWS::Serverless::Application, Properties: {Location: parts/queue.yaml}}
  Remote: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: "https://example.com/t.yaml"}}
  Off: {Type: AWS::Serverless::Application, Condition: Never, Properties: {Location: parts/worker.yaml}}
  On:
    Type: AWS::CloudFormation::Stack
    Properties: {TemplateURL: parts/worker.yaml, Parameters: {Source: !GetAtt Queues.Outputs.Arn}}
`,
		"parts/queue.yaml": "Resources: {Jobs: {Type: AWS::SQS::Queue}}\nOutputs: {Arn: {Value: !GetAtt Jobs.Arn}}",
		"parts/worker.yaml": `
Parameters: {Source: {Type: String}}
Resources:
  Worker:
    Type: AWS::Serverless::Function
    Properties: {CodeUri: src, Events: {Poll: {Type: SQS, Properties: {Queue: !Ref Source}}}}
`,
		"parts/src/app.py": "",
	}.Write(t)
	part := mustReach(t, dir, nil, "app/Queues/Jobs")
	same(t, []string{idsOf(part.Stack.Queues), idsOf(part.Stack.Functions)}, []string{"app/Queues/Jobs", "app/On/Worker"})
	f := part.Stack.Functions[0]
	same(t, []string{f.Code.Dir, f.Position.File}, []string{filepath.Join(dir, "parts/src"), filepath.Join(dir, "parts/worker.yaml")})
	same(t, part.Edges, []string{"the template of the nested stack Remote is not on this machine, so its resources are not followed"})
}

func TestForEachAndInclude(t *testing.T) {
	s := mustReach(t, files{"settings.yaml": "DelaySeconds: 7", "template.yaml": `
Resources:
  Fn::ForEach::Queues:
    - Name
    - [eu-1, us-2]
    - Jobs&{Name}:
        Type: AWS::SQS::Queue
        Properties:
          QueueName: !Ref Name
          Fn::Transform: {Name: AWS::Include, Parameters: {Location: settings.yaml}}
`}.Write(t), nil).Stack
	same(t, []any{idsOf(s.Queues), s.Queues[1].Name, s.Queues[1].Delay}, []any{"Jobseu1 Jobsus2", "us-2", 7 * time.Second})
}

func TestAMakefileNamesTheMainPackage(t *testing.T) {
	for _, makefile := range []string{
		"build-Other:\n\tgo build ./cmd/other\n\nbuild-Made:\n\tcd cmd;go mod tidy;GOOS=linux go build -o bootstrap Made/main.go;cp bootstrap other",
		"build-Other build-Made: tidy\r\n\techo\r\n\tcd cmd/Made && \\\r\n\t  go build -o bootstrap\r\n",
		"FLAGS := -s\nbuild-%:\n\tgo build -o $(ARTIFACTS_DIR)/bootstrap ./cmd/$*\n",
	} {
		dir := files{
			"Makefile": makefile, "cmd/Made/main.go": "", "cmd/other/main.go": "",
			"template.yaml": "Resources: {Made: {Type: AWS::Serverless::Function, Properties: {CodeUri: ., Runtime: provided.al2023}}}",
		}.Write(t)
		same(t, mustReach(t, dir, nil).Stack.Function("Made").Code.GoPackage, "./cmd/Made")
	}
}
