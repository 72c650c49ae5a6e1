package terraform

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// module is one instance of a module.
type module struct {
	*reader
	// config is nil for a module that is not on this machine.
	*config
	// address comes before those of its resources, as in module.site["leeds"]. with the dot. key is as modules.json has it.
	address, key string
	// path is its folder, from the root module's.
	path   string
	source string
	// foreign marks one that the user did not write, and builtIn one of those that we carry a likeness of.
	foreign, builtIn bool

	// caller is nil for the root module, which has the attributes of the variable files in its place.
	caller   *instance
	varFiles hclsyntax.Attributes
	level    int

	memos      memos
	expansions map[string]*expansion
}

func (m *module) scope() scope { return scope{module: m} }

func (r *reader) newModule(m *module) *module {
	m.reader, m.memos, m.expansions = r, memos{}, map[string]*expansion{}
	return m
}

func (r *reader) root() (*module, error) {
	c, err := r.load(".")
	if err != nil {
		return nil, err
	}
	m := r.newModule(&module{config: c, path: "."})
	if m.varFiles, err = r.readVarFiles(); err != nil {
		return nil, err
	}
	for _, name := range c.named("var") {
		r.values.Given(name)
	}
	r.installed = map[string]string{}
	manifest, _ := yamlfile.Read(filepath.Join(r.dir, ".terraform", "modules", "modules.json"))
	for _, entry := range manifest.Get("Modules").Elements() {
		r.installed[entry.Get("Key").Scalar()] = entry.Get("Dir").Scalar()
	}
	return m, nil
}

func (r *reader) load(path string) (*config, error) {
	dir := r.local(path)
	if r.configs[dir] == nil {
		c, err := loadConfig(dir)
		if err != nil {
			return nil, err
		}
		r.configs[dir] = c
	}
	return r.configs[dir], nil
}

// IsModule reports whether a folder holds Terraform or OpenTofu files.
func IsModule(dir string) bool { return len(sourceFiles(os.DirFS(dir))) > 0 }

func isLocalSource(source string) bool {
	return strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../") || source == "." || source == ".."
}

// callModule makes the module that one instance of a module block calls.
func (parent *module) callModule(caller *instance) *module {
	at := caller.at
	source, _ := textOf(caller.get("source"))
	m := parent.newModule(&module{
		address: caller.address + ".", key: strings.TrimPrefix(parent.key+"."+caller.block.Labels[0], "."),
		source: strings.ReplaceAll(source, `\`, "/"), foreign: parent.foreign, caller: caller, level: parent.level + 1,
	})
	switch m.modules++; {
	case m.level > maxModuleDepth:
		m.stop(errorAt(at, "modules are nested deeper than the limit of %d levels: does one call itself?", maxModuleDepth))
	case m.modules > maxModules:
		m.stop(errorAt(at, "there are more than the limit of %d modules", maxModules))
	case m.source == "":
		m.stop(errorAt(at, "%s needs a source", caller.address))
	case isLocalSource(m.source):
		if m.path = filepath.Join(parent.path, m.source); !IsModule(m.local(m.path)) {
			m.stop(errorAt(caller.placeOf("source"), "the source of %s, %s, is not a folder with .tf files", caller.address, m.local(m.path)))
		}
	case m.installed[m.key] != "" && IsModule(m.local(m.installed[m.key])):
		m.path, m.foreign = m.installed[m.key], true
	default:
		m.config, m.foreign = builtInModule(m.source), true
		m.builtIn = m.config != nil
	}
	if m.path != "" && m.fatal == nil {
		var err error
		m.config, err = m.load(m.path)
		m.stop(err)
		m.checkArguments()
	}
	return m
}

// metaArguments belong to Terraform itself, and not to a module or a provider.
var metaArguments = map[string]bool{
	"source": true, "version": true, "count": true, "for_each": true, "providers": true, "provider": true, "depends_on": true,
}

// checkArguments refuses what Terraform refuses: with a misspelt argument, a default would be read in silence.
func (m *module) checkArguments() {
	for _, a := range inOrder(m.caller.body.Attributes) {
		if m.fatal == nil && !metaArguments[a.Name] && m.blocks["var."+a.Name] == nil {
			m.stop(errorAt(a.NameRange, "%s has no variable %q%s", m.caller.address, a.Name, yamlfile.Hint(a.Name, m.named("var"))))
		}
	}
}

func (m *module) attribute(at hcl.Range, name string) (cty.Value, bool) {
	if m.config == nil || m.builtIn && m.blocks["output."+name] == nil {
		return m.open(at, m.address+name), true
	}
	output := m.blocks["output."+name]
	if output == nil {
		return cty.NilVal, false
	}
	return m.memos.once(m.reader, at, "the output "+name, func() cty.Value {
		return object{body: output.Body, scope: m.scope(), at: output.TypeRange}.get("value")
	}), true
}

func (m *module) attributeNames() []string {
	if m.config == nil {
		return nil
	}
	return m.named("output")
}

// expansion is what count or for_each makes of a resource, data or module block.
type expansion struct {
	instances []*instance
	// value is what a reference to the block gives. It is failed or open if the instances could not be told.
	value cty.Value
	// openAs names the open value that for_each was given.
	openAs string
}

func (m *module) expanded(at hcl.Range, key string) *expansion {
	if e, started := m.expansions[key]; started {
		return cmp.Or(e, &expansion{value: failed(errorAt(at, "%s depends on itself", key))})
	}
	m.expansions[key] = nil
	m.expansions[key] = m.expand(m.blocks[key], m.address+key)
	return m.expansions[key]
}

func (m *module) expand(block *hclsyntax.Block, address string) *expansion {
	e, s := &expansion{}, m.scope()
	add := func(suffix string, inner scope, marks cty.ValueMarks) cty.Value {
		if m.instances++; m.instances > maxInstances {
			m.stop(errorAt(block.TypeRange, "there are more than the limit of %d resources", maxInstances))
		}
		i := newInstance(block, address+suffix, inner, deciding(marks))
		if e.instances = append(e.instances, i); block.Type == "module" {
			i.called = m.callModule(i)
			return lazyValue(i.called)
		}
		return lazyValue(i)
	}
	count, forEach := block.Body.Attributes["count"], block.Body.Attributes["for_each"]
	switch {
	case count != nil && forEach != nil:
		e.value = s.fail(count.NameRange, "%s has both count and for_each", address)
	case count != nil:
		e.value = s.repeat(count.Expr, add)
	case forEach != nil:
		e.value = s.repeatForEach(forEach.Expr, add)
		if e.openAs, _ = openName(e.value); e.openAs != "" {
			e.value = m.open(block.TypeRange, address)
		}
	default:
		e.value = add("", s, nil)
	}
	return e
}

type addInstance func(suffix string, inner scope, marks cty.ValueMarks) cty.Value

func (s scope) repeat(e hclsyntax.Expression, add addInstance) cty.Value {
	count := s.primitive(e.Range(), s.eval(e), cty.Number)
	if isFailed(count) {
		return count
	}
	plain, marks := count.Unmark()
	n, _ := plain.AsBigFloat().Int64()
	if n < 0 || !plain.AsBigFloat().IsInt() {
		return s.fail(e.Range(), "count must be a whole number that is not negative")
	}
	var all []cty.Value
	for i := int64(0); i < n && s.fatal == nil; i++ {
		inner := s.with("count", cty.ObjectVal(map[string]cty.Value{"index": cty.NumberIntVal(i)}))
		all = append(all, add(fmt.Sprintf("[%d]", i), inner, marks))
	}
	return cty.TupleVal(all).WithMarks(shapeMarks(count))
}

func (s scope) repeatForEach(e hclsyntax.Expression, add addInstance) cty.Value {
	collection := s.eval(e)
	if _, isOpen := openName(collection); isOpen {
		return collection
	}
	keys, values, problem := s.entries(e.Range(), collection)
	if problem != cty.NilVal {
		return problem
	}
	all := map[string]cty.Value{}
	for i := 0; i < len(keys) && s.fatal == nil; i++ {
		key := keys[i]
		if isSequence(collection) {
			if key = s.primitive(e.Range(), values[i], cty.String); isFailed(key) {
				return key
			}
		}
		name, _ := textOf(key)
		if _, repeated := all[name]; !repeated {
			all[name] = add(fmt.Sprintf("[%q]", name), s.with("each", iterator(key, values[i])), collection.Marks())
		}
	}
	return cty.ObjectVal(all).WithMarks(shapeMarks(collection))
}

func iterator(key, value cty.Value) cty.Value {
	return cty.ObjectVal(map[string]cty.Value{"key": key, "value": value})
}

// textOf returns a string's text, and false for any other value.
func textOf(v cty.Value) (string, bool) {
	if v, _ = v.Unmark(); v.IsKnown() && !v.IsNull() && v.Type() == cty.String {
		return v.AsString(), true
	}
	return "", false
}
