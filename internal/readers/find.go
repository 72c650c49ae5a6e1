package readers

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/yamlfile"
)

// usualPlaces is in order of preference. Sources come before `sam build` output, which may be stale.
var usualPlaces = []string{"template.yaml", "template.yml", "template.json", "cdk.out", ".aws-sam/build/template.yaml"}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Find returns the path of the stack in a folder: a template, a CDK output, a service or a Terraform root module.
func Find(dir string) (string, error) {
	for _, place := range usualPlaces {
		if path := filepath.Join(dir, place); exists(path) {
			return path, nil
		}
	}
	if template.IsAssembly(dir) {
		return dir, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", &yamlfile.Error{File: dir, Msg: "this is not a folder that can be read"}
	}
	var found []string
	for _, e := range entries {
		if isTemplate(filepath.Join(dir, e.Name())) {
			found = append(found, e.Name())
		}
	}
	if found = withoutParts(dir, found); len(found) != 1 && otherStackIn(dir) != "" {
		return otherStackIn(dir), nil
	}
	const remedy = "name one with `aftermath init --template`, or with `template:` in aftermath.yaml"
	msg := "no SAM, CloudFormation, CDK, Terraform or Serverless Framework stack is here: " + remedy
	switch {
	case len(found) == 1:
		return filepath.Join(dir, found[0]), nil
	case len(found) > 1:
		msg = "several templates are here (" + strings.Join(found, ", ") + "): " + remedy
	case exists(filepath.Join(dir, "cdk.json")):
		msg = "this CDK app has no cdk.out: run `cdk synth` first"
	}
	return "", &yamlfile.Error{File: dir, Msg: msg}
}

// Search returns the stacks in a folder and below it, as paths from that folder.
func Search(dir string) []string {
	var found []string
	if other := otherStackIn(dir); other != "" {
		name, _ := filepath.Rel(dir, other)
		found = append(found, name)
	}
	Walk(dir, func(name string, entry fs.DirEntry) error {
		switch path := filepath.Join(dir, name); {
		case entry.IsDir() && template.IsAssembly(path):
			found = append(found, name)
			return fs.SkipDir
		case entry.IsDir() && otherStackIn(path) != "":
			other, _ := filepath.Rel(dir, otherStackIn(path))
			found = append(found, filepath.ToSlash(other))
		case !entry.IsDir() && isTemplate(path):
			found = append(found, name)
		}
		return nil
	})
	return withoutParts(dir, found)
}

// Walk visits the project's own files in a folder, and not its hidden folders or its dependencies. It
// gives up after a while, since it may have been started in a home folder.
func Walk(dir string, visit func(name string, entry fs.DirEntry) error) {
	const maxDepth, maxEntries = 6, 50_000
	seen := 0
	// What cannot be read is passed over, so the walk has no error.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch seen++; {
		case seen > maxEntries:
			return fs.SkipAll
		case err != nil || name == ".":
			return nil
		case entry.IsDir() && (strings.Count(name, "/") >= maxDepth || entry.Name()[0] == '.' ||
			slices.Contains([]string{"node_modules", "vendor", "site-packages"}, entry.Name())):
			return fs.SkipDir
		}
		return visit(name, entry)
	})
}

func isTemplate(path string) bool {
	if !slices.Contains([]string{".yaml", ".yml", ".json", ".template"}, filepath.Ext(path)) {
		return false
	}
	root, err := yamlfile.Read(path)
	return err == nil && root.Get("Resources").Is(yamlfile.Map)
}
