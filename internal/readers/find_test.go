package readers

import (
	"strings"
	"testing"

	"github.com/aftermath/aftermath/internal/testenv"
)

type files = testenv.Files

func TestFindExplainsWhatIsMissing(t *testing.T) {
	const queue = "Resources: {Jobs: {Type: AWS::SQS::Queue}}"
	for want, f := range map[string]files{
		"no SAM, CloudFormation":                      {"a.yaml": "b: 1"},
		"several templates are here (a.yaml, b.yaml)": {"a.yaml": queue, "b.yaml": queue},
		"run `cdk synth` first":                       {"cdk.json": "{}"},
		"no manifest.json that lists a stack":         {"cdk.out/tree.json": "{}"},
	} {
		path, err := Find(f.Write(t))
		if err == nil {
			_, err = Read(path, Options{})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
