package terraform

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/aftermath/aftermath/internal/template"
)

var update = flag.Bool("update", false, "write the golden files again, with tofu and the AWS provider")

// planned is what OpenTofu's plan knows of an example.
type planned struct {
	Resources map[string]map[string]any `json:"resources,omitempty"`
	Outputs   map[string]any            `json:"outputs,omitempty"`
}

func TestWeEvaluateAsOpenTofuPlans(t *testing.T) {
	for _, name := range []string{"expressions", "shop", "json"} {
		t.Run(name, func(t *testing.T) {
			g, dir := NewWithT(t), filepath.Join("testdata", name)
			want := golden(t, name+".golden.json", func() planned { return plan(t, dir) })
			r := newReader(dir, Options{}, template.NewValues(nil))
			root, err := r.root()
			g.Expect(err).NotTo(HaveOccurred())

			g.Expect(len(want.Outputs) + len(want.Resources)).To(BeNumerically(">", 3))
			for output, value := range want.Outputs {
				v, _ := root.attribute(rangeOf("", 0), output)
				if problem := differs(value, asJSON(t, r, v), false); problem != "" {
					t.Errorf("the output %s: %s", output, problem)
				}
			}
			l := &lowering{}
			g.Expect(l.collect(root)).To(Succeed())
			var addresses []string
			for _, i := range l.all {
				addresses = append(addresses, i.address)
				for _, attribute := range i.attributeNames() {
					if value, known := want.Resources[i.address][attribute]; known {
						if problem := differs(value, asJSON(t, r, i.attr(attribute)), true); problem != "" {
							t.Errorf("%s.%s: %s", i.address, attribute, problem)
						}
					}
				}
			}
			g.Expect(addresses).To(ConsistOf(slices.Collect(maps.Keys(want.Resources))))
		})
	}
}

func asJSON(t *testing.T, r *reader, v cty.Value) (out any) {
	plain, marks := r.settle(rangeOf("", 0), v)
	if err := failureIn(marks); err != nil {
		return err.Error()
	}
	data, err := ctyjson.SimpleJSONValue{Value: plain}.MarshalJSON()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	NewWithT(t).Expect(json.Unmarshal(data, &out)).To(Succeed())
	return out
}

// differs says how our value differs from the plan's, or gives "". Between the configuration and the plan the
// provider fills in blocks, orders sets and rewrites JSON text, which byProvider allows for.
func differs(want, got any, byProvider bool) string {
	if byProvider && within(got, want) || fmt.Sprintf("%#v", got) == fmt.Sprintf("%#v", want) {
		return ""
	}
	return fmt.Sprintf("got %#v, want %#v", got, want)
}

func within(got, want any) bool {
	listed := func(v any) []any {
		if list, ok := v.([]any); ok {
			return list
		}
		return []any{v}
	}
	_, gotList := got.([]any)
	if _, wantList := want.([]any); gotList || wantList {
		return len(listed(got)) == len(listed(want)) && !slices.ContainsFunc(listed(got), func(element any) bool {
			return !slices.ContainsFunc(listed(want), func(other any) bool { return within(element, other) })
		})
	}
	if fields, ok := got.(map[string]any); ok {
		other, _ := want.(map[string]any)
		for key, value := range fields {
			if !within(value, other[key]) {
				return false
			}
		}
		return len(fields) > 0 || len(other) == 0
	}
	var a, b map[string]any
	if json.Unmarshal(fmt.Append(nil, got), &a) == nil && json.Unmarshal(fmt.Append(nil, want), &b) == nil {
		return within(a, b) && within(b, a)
	}
	return got == want
}

// A near miss of a setting is an error, so none of the provider's own may be taken for one. And a word that the
// provider lacks would never be set.
func TestWeKnowTheProvidersWords(t *testing.T) {
	schema := golden(t, "provider.golden.json", func() map[string][]string { return providersWords(t) })
	g := NewWithT(t)
	g.Expect(schema).To(HaveLen(len(kinds)))
	var source strings.Builder
	known := map[string]bool{"": true}
	for _, typ := range slices.Sorted(maps.Keys(schema)) {
		fmt.Fprintf(&source, "resource %q \"all\" {\n", typ)
		for _, path := range schema[typ] {
			word := strings.TrimSpace(strings.TrimSuffix(path, "{"))
			known[typ], known[word] = true, true
			if path == word && word != "}" {
				path += ` = "all"`
			}
			source.WriteString(path + "\n")
		}
		source.WriteString("}\n")
	}
	d, err := Read(files{"main.tf": source.String()}.Write(t), Options{}, template.NewValues(nil))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(d.Words).NotTo(BeEmpty())
	for id, words := range d.Words {
		for _, word := range words {
			g.Expect(known[word]).To(BeTrue(), "%s has no %s", id, word)
		}
	}
}

func golden[T any](t *testing.T, name string, generate func() T) (out T) {
	g, path := NewWithT(t), filepath.Join("testdata", name)
	if *update {
		data, _ := json.Marshal(generate())
		// One line to a resource or an output keeps the file short, and its changes readable.
		lines := strings.NewReplacer(`,"aws_`, ",\n\"aws_", `,"module.`, ",\n\"module.", `],"e`, "],\n\"e").Replace(string(data))
		g.Expect(os.WriteFile(path, []byte(lines+"\n"), 0o644)).To(Succeed())
	}
	data, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(json.Unmarshal(data, &out)).To(Succeed())
	return out
}

// tofu runs commands on a copy of an example, and decodes what the last prints.
func tofu(t *testing.T, example string, into any, commands ...string) {
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(os.CopyFS(dir, os.DirFS(example))).To(Succeed())
	var out []byte
	for _, command := range commands {
		var err error
		cmd := exec.Command("tofu", strings.Fields(command)...)
		cmd.Dir, cmd.Stderr = dir, os.Stderr
		cmd.Env = append(os.Environ(), "CHECKPOINT_DISABLE=1", "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test",
			"AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=http://127.0.0.1:0")
		out, err = cmd.Output()
		g.Expect(err).NotTo(HaveOccurred(), "tofu %s: %s", command, out)
	}
	g.Expect(json.Unmarshal(out, into)).To(Succeed())
}

func plan(t *testing.T, example string) planned {
	var shown struct {
		Resources []struct {
			Address, Mode string
			Change        struct{ After map[string]any }
		} `json:"resource_changes"`
		Outputs map[string]struct{ After any } `json:"output_changes"`
	}
	tofu(t, example, &shown, "init", "plan -out=plan", "show -json plan")
	p := planned{Resources: map[string]map[string]any{}, Outputs: map[string]any{}}
	for _, r := range shown.Resources {
		if maps.DeleteFunc(r.Change.After, func(_ string, v any) bool { return v == nil }); r.Mode == "managed" {
			p.Resources[r.Address] = r.Change.After
		}
	}
	for name, output := range shown.Outputs {
		p.Outputs[name] = output.After
	}
	return p
}

type providerBlock struct {
	Attributes map[string]any
	Blocks     map[string]struct{ Block providerBlock } `json:"block_types"`
}

// words lists a block's attributes, and its nested blocks as "name {" up to "}".
func (b providerBlock) words(depth int) []string {
	words := slices.Sorted(maps.Keys(b.Attributes))
	for _, name := range slices.Sorted(maps.Keys(b.Blocks)) {
		if words = append(words, name+" {"); depth > 0 {
			words = append(words, b.Blocks[name].Block.words(depth-1)...)
		}
		words = append(words, "}")
	}
	return words
}

func providersWords(t *testing.T) map[string][]string {
	var shown struct {
		Providers map[string]struct {
			Resources map[string]struct{ Block providerBlock } `json:"resource_schemas"`
		} `json:"provider_schemas"`
	}
	tofu(t, "testdata/json", &shown, "init", "providers schema -json")
	words := map[string][]string{}
	for _, provider := range shown.Providers {
		for typ, resource := range provider.Resources {
			// Nothing is read from the many nested blocks of these.
			if depth := 2; strings.Contains(typ, "firehose") || strings.Contains(typ, "pipes") {
				words[typ] = resource.Block.words(0)
			} else {
				words[typ] = resource.Block.words(depth)
			}
			if kinds[typ].lower == nil {
				delete(words, typ)
				NewWithT(t).Expect(misspeltType(typ)).To(BeEmpty(), typ)
			}
		}
	}
	return words
}
