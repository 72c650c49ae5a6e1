package template

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/aftermath/aftermath/internal/testenv"
	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

type files = testenv.Files

// reach reads a folder's template: all of it, or what the ids reach.
func reach(dir string, values map[string]string, ids ...string) (Part, error) {
	path := dir
	for _, place := range []string{".aws-sam/build/template.yaml", "cdk.out", "stack.*", "template.*"} {
		if found, _ := filepath.Glob(filepath.Join(dir, place)); len(found) == 1 {
			path = found[0]
		}
	}
	t, err := Read(path, values)
	if err != nil {
		return Part{}, err
	}
	if t.Outline(); len(ids) == 0 {
		return t.Whole()
	}
	return t.Reach(ids...)
}

func mustReach(t *testing.T, dir string, values map[string]string, ids ...string) Part {
	t.Helper()
	part, err := reach(dir, values, ids...)
	if err != nil {
		t.Fatal(err)
	}
	return part
}

func folder(t testing.TB, template string) string { return files{"template.yaml": template}.Write(t) }

func same(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreTypes(stack.Position{}), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*yamlfile.Error](err); !ok || !strings.Contains(filepath.ToSlash(err.Error()), want) {
		t.Errorf("got %v, want a *yamlfile.Error with %q", err, want)
	}
}

func idsOf[T interface{ LogicalID() string }](all []T) string {
	var ids []string
	for _, r := range all {
		ids = append(ids, r.LogicalID())
	}
	return strings.Join(ids, " ")
}

const (
	sqsARN = "arn:aws:sqs:us-east-1:000000000000:"
	sqsURL = "https://sqs.us-east-1.amazonaws.com/000000000000/"
)
