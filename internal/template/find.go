package template

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// usualPlaces is in order of preference. Sources come before `sam build` output, which may be stale.
var usualPlaces = []string{"template.yaml", "template.yml", "template.json", "cdk.out", ".aws-sam/build/template.yaml"}

// Find returns the path of the template, or the CDK output, in a folder.
func Find(dir string) (string, error) {
	for _, place := range usualPlaces {
		if path := filepath.Join(dir, place); exists(path) {
			return path, nil
		}
	}
	if isAssembly(dir) {
		return dir, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", &yamlfile.Error{File: dir, Msg: "this is not a folder that can be read"}
	}
	var found []string
	for _, e := range entries {
		if slices.Contains([]string{".yaml", ".yml", ".json", ".template"}, filepath.Ext(e.Name())) {
			if root, err := yamlfile.Read(filepath.Join(dir, e.Name())); err == nil && root.Get("Resources").Is(yamlfile.Map) {
				found = append(found, e.Name())
			}
		}
	}
	msg := "no SAM, CloudFormation or CDK template is here: name one with `template:` in aftermath.yaml"
	switch {
	case len(found) == 1:
		return filepath.Join(dir, found[0]), nil
	case len(found) > 1:
		msg = "several templates are here (" + strings.Join(found, ", ") + "): name one with `template:` in aftermath.yaml"
	case exists(filepath.Join(dir, "cdk.json")):
		msg = "this CDK app has no cdk.out: run `cdk synth` first"
	}
	return "", &yamlfile.Error{File: dir, Msg: msg}
}
