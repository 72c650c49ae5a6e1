package onboard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/yamlfile"
)

// writer makes the text of a config.
type writer struct{ strings.Builder }

// comment keeps to comment lines whatever the template's names hold.
func (w *writer) comment(indent int, format string, args ...any) {
	for line := range strings.Lines(fmt.Sprintf(format, args...)) {
		line = strings.Map(func(r rune) rune {
			if !unicode.IsPrint(r) {
				return ' '
			}
			return r
		}, line)
		w.WriteString(strings.Repeat(" ", indent) + strings.TrimRight("# "+line, " ") + "\n")
	}
}

// value writes a node after a lead such as "  - ", with what is short on one line.
func (w *writer) value(lead string, n *node, remark string) {
	y := asYAML(sealed(n))
	if len(y.Content) == 2 && y.Kind == yaml.MappingNode && !strings.HasSuffix(lead, "- ") || remark != "" {
		y.Style, y.Content[1].LineComment = 0, remark
	}
	var b strings.Builder
	encoder := yaml.NewEncoder(&b)
	encoder.SetIndent(2)
	_ = encoder.Encode(y) // nodes of our own making encode
	w.WriteString(lead + strings.ReplaceAll(strings.TrimSuffix(b.String(), "\n"), "\n", "\n"+strings.Repeat(" ", len(lead))) + "\n")
}

// field writes one key, unless its value is nil.
func (w *writer) field(indent int, key string, value *node, remark string) {
	if value != nil {
		w.value(strings.Repeat(" ", indent), object(key, value), remark)
	}
}

// heading writes a key whose value follows.
func (w *writer) heading(indent int, key string) {
	var line writer
	line.field(indent, key, &node{}, "")
	w.WriteString(strings.TrimSuffix(line.String(), " null\n") + "\n")
}

func asYAML(n *node) *yaml.Node {
	const width = 100
	y := &yaml.Node{Kind: yaml.ScalarNode, Value: cmp.Or(n.Text, "null")}
	switch n.Kind {
	case yamlfile.String:
		y.Tag, y.Value = "!!str", n.Text
		if n.Text == "<<" || strings.ContainsFunc(n.Text, func(r rune) bool { return !unicode.IsPrint(r) }) {
			y.Style = yaml.DoubleQuotedStyle
		}
		return y
	case yamlfile.List:
		y = &yaml.Node{Kind: yaml.SequenceNode}
	case yamlfile.Map:
		y = &yaml.Node{Kind: yaml.MappingNode}
	default:
		return y
	}
	for _, item := range n.Items {
		y.Content = append(y.Content, asYAML(item))
	}
	for _, f := range n.Fields {
		y.Content = append(y.Content, asYAML(text(f.Key)), asYAML(f.Value))
	}
	if len(encode(n)) < width {
		y.Style = yaml.FlowStyle
	}
	return y
}

// write returns a plan as a config. The remarks follow its work.
func (a *app) write(p plan, remarks func(w *writer)) string {
	var w writer
	w.comment(0, "yaml-language-server: $schema=%s", config.SchemaURL)
	w.comment(0, "%s", a.choice)
	w.field(0, "template", optional(a.templateKey), "")
	deployment := a.template(a.templateName).options
	terraform := object("workspace", optional(deployment.Workspace))
	for _, file := range deployment.VarFiles {
		terraform = with(terraform, []string{"varFiles"}, list(text(a.name(file))))
	}
	if len(terraform.Entries()) > 0 {
		w.field(0, "terraform", terraform, "")
	}
	w.field(0, "parameters", attributesOf(deployment.Values), "")
	w.WriteString("work:\n")
	for _, e := range p.work {
		if len(e.earlier) == 0 {
			w.entry(2, e.identified())
			continue
		}
		w.comment(2, "These saved events share their %s, so they are taken for one entity's steps. Check their order.", e.paths.Group)
		w.WriteString("  - steps:\n")
		for _, step := range e.steps() {
			w.entry(6, step)
		}
	}
	if remarks != nil {
		remarks(&w)
	}
	for i, id := range slices.Sorted(maps.Keys(p.functions)) {
		if i == 0 {
			w.WriteString("\nfunctions:\n")
		}
		w.comment(2, "%s", p.functions[id].why)
		w.field(2, id, p.functions[id].value, "")
	}
	for i, t := range p.tables {
		if i == 0 {
			w.WriteString("\nexternalTables:\n")
		}
		w.comment(2, "%s", t.why)
		w.field(2, t.id, t.settings(), "")
	}
	w.seeds(p.seeds)
	return w.String()
}

func (w *writer) entry(indent int, e entry) {
	inner := indent + 2
	switch {
	case e.noun != "function":
		w.comment(indent, "This %s feeds %s.", e.noun, strings.Join(e.consumers, ", "))
	case !e.lastResort:
		w.comment(indent, "%s is invoked asynchronously.", e.to)
	default:
		w.comment(indent, "Nothing in the template queues work for %s, so it is taken to be invoked asynchronously.", e.to)
		w.comment(indent, "If it serves an API, its verdict will not apply.")
	}
	var to writer
	to.field(0, "to", text(e.to), "")
	w.WriteString(strings.Repeat(" ", indent) + "- " + to.String())
	if e.file == "" {
		w.comment(inner, "%s", e.origin())
	}
	w.field(inner, "sample", cmp.Or(optional(e.file), e.sample), "")
	if e.guessed {
		w.field(inner, "guessed", boolean(true), "take this out once the sample is a real message")
	}
	if e.rule == nil && len(e.attributes.Entries()) > 0 {
		w.field(inner, "attributes", e.attributes, "")
	}
	w.field(inner, "id", optional(e.paths.ID), "check this: it must differ for every operation, and stay the same on a retry")
	w.field(inner, "group", optional(e.paths.Group), "the entity that it belongs to, and the message group on FIFO")
	w.field(inner, "version", optional(e.paths.Version), "grows from item to item; the highest must win")
	w.field(inner, "amount", optional(e.paths.Amount), "summed in the ledger")
	if len(e.paths.Unique) > 0 {
		w.field(inner, "unique", texts(e.paths.Unique), "the handler keys on these, so they differ from item to item")
	}
}

// origin says what a sample rests on.
func (e entry) origin() string {
	switch asked := shortened(e.watched); {
	case e.evidence == "" && asked == "":
		return "TODO: replace this placeholder with one real message, or the path of a JSON file that holds one."
	case e.evidence == "":
		return "Invented from the fields that the handler read: " + asked + "."
	case asked != "":
		return e.evidence + " Added, as the handler read them: " + asked + "."
	}
	return e.evidence
}

func (w *writer) seeds(seeds []seed) {
	seeds = slices.Clone(seeds)
	slices.SortStableFunc(seeds, func(a, b seed) int { return slices.Compare(a.section, b.section) })
	var open []string
	for _, s := range seeds {
		for depth, key := range s.section {
			if depth < len(open) && slices.Equal(open[:depth+1], s.section[:depth+1]) {
				continue
			}
			if depth == 0 {
				w.WriteString("\n")
			}
			w.heading(2*depth, key)
		}
		open = s.section
		w.comment(2*len(open), "%s", s.why)
		w.value(strings.Repeat("  ", len(open))+"- ", s.wrap(s.value), "")
	}
}
