package corpus

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"
	"golang.org/x/tools/txtar"
)

// language is known by the handler's file, and has a kit of its name.
type language struct{ name, handler, program string }

var languages = []language{{"python", "src/app.py", "python3"}, {"node", "src/app.mjs", "npm"}, {"go", "src/app.go", "go"}}

// entry is one app. The text at the top of its archive is the YAML of its exported fields.
type entry struct {
	Label `yaml:",inline"`
	// With names the kits that it needs, beside the base and its language's.
	With []string
	// Play names the scenarios that show its point. The clean runs are always made.
	Play []string

	name     string
	language language
	// files are the whole app, with its kits.
	files map[string]string
}

// entries are named by their paths under testdata/apps, such as guards/upsert.
func entries(t *testing.T) []entry {
	paths, err := filepath.Glob("testdata/apps/*/*.txtar")
	NewWithT(t).Expect(paths, err).NotTo(BeEmpty())
	text, err := os.ReadFile("testdata/released-ids.yaml")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	var released map[string][]string
	NewWithT(t).Expect(yaml.Unmarshal(text, &released)).To(Succeed())
	var all []entry
	for _, path := range paths {
		e, err := readEntry(path)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		e.ids = released[e.name]
		all = append(all, e)
	}
	return all
}

func readEntry(path string) (entry, error) {
	e := entry{name: strings.TrimSuffix(strings.TrimPrefix(path, "testdata/apps/"), ".txtar"), files: map[string]string{}}
	own, err := txtar.ParseFile(path)
	if err != nil {
		return e, err
	}
	header := yaml.NewDecoder(bytes.NewReader(own.Comment))
	header.KnownFields(true)
	if err := header.Decode(&e); err != nil {
		return e, err
	}
	for _, l := range languages {
		if slices.ContainsFunc(own.Files, func(f txtar.File) bool { return f.Name == l.handler }) {
			e.language = l
		}
	}
	if e.Why == "" || e.Verdict == "" || e.language.name == "" {
		return e, fmt.Errorf("an entry needs a why, a verdict and a handler such as %s", languages[0].handler)
	}
	for _, name := range append([]string{"base", e.language.name}, e.With...) {
		kit, err := txtar.ParseFile("testdata/kits/" + name + ".txtar")
		if err != nil {
			return e, err
		}
		if err := e.add(kit); err != nil {
			return e, err
		}
	}
	return e, e.add(own)
}

// add merges a YAML file into an earlier one of its name. Any other file replaces the earlier one.
func (e entry) add(archive *txtar.Archive) error {
	for _, f := range archive.Files {
		earlier, known := e.files[f.Name]
		if e.files[f.Name] = string(f.Data); !known || filepath.Ext(f.Name) != ".yaml" {
			continue
		}
		var under, over map[string]any
		if err := yaml.Unmarshal([]byte(earlier), &under); err != nil {
			return err
		}
		if err := yaml.Unmarshal(f.Data, &over); err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
		merge(under, over)
		text, err := yaml.Marshal(under)
		if err != nil {
			return err
		}
		e.files[f.Name] = string(text)
	}
	return nil
}

// merge goes into maps, replaces anything else, and takes null to mean "remove".
func merge(under, over map[string]any) {
	for key, value := range over {
		old, wasMap := under[key].(map[string]any)
		inner, isMap := value.(map[string]any)
		switch {
		case value == nil:
			delete(under, key)
		case wasMap && isMap:
			merge(old, inner)
		default:
			under[key] = value
		}
	}
}

// digest changes with anything that a recording depends on, and not with the label.
func (e entry) digest() string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(e.files)) {
		fmt.Fprintf(sum, "%q %q\n", name, e.files[name])
	}
	fmt.Fprint(sum, e.Play)
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}

// write puts the app into a folder, as a user would have it.
func (e entry) write(t *testing.T, dir string) {
	g := NewWithT(t)
	files := maps.Clone(e.files)
	if e.language.name == "go" {
		for _, name := range []string{"go.mod", "go.sum"} {
			text, err := os.ReadFile("../../" + name)
			g.Expect(err).NotTo(HaveOccurred())
			files[name] = string(text)
		}
	}
	for name, text := range files {
		path := filepath.Join(dir, name)
		g.Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
		g.Expect(os.WriteFile(path, []byte(text), 0o644)).To(Succeed())
	}
}
