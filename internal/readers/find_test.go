package readers

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

type files map[string]string

func (f files) write(t testing.TB) string {
	t.Helper()
	tree, dir := fstest.MapFS{}, t.TempDir()
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestFindExplainsWhatIsMissing(t *testing.T) {
	const queue = "Resources: {Jobs: {Type: AWS::SQS::Queue}}"
	for want, f := range map[string]files{
		"no SAM, CloudFormation":                      {"a.yaml": "b: 1"},
		"several templates are here (a.yaml, b.yaml)": {"a.yaml": queue, "b.yaml": queue},
		"run `cdk synth` first":                       {"cdk.json": "{}"},
		"no manifest.json that lists a stack":         {"cdk.out/tree.json": "{}"},
	} {
		path, err := Find(f.write(t))
		if err == nil {
			_, err = Read(path, Options{})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
