package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

const schemaURL = "https://raw.githubusercontent.com/aftermath/aftermath/main/schema/aftermath.schema.json"

// Init writes a first config from a folder's template and saved events, and returns its path.
// It never replaces one. The template's path starts at the folder, and may be left empty.
func Init(dir, template string) (path string, err error) {
	if path = Path(dir); path != "" {
		return "", &Error{File: path, Msg: "this file already exists: edit it, or remove it to start again"}
	}
	l, err := open(dir)
	if err != nil {
		return "", err
	}
	if l.file.Template = filepath.ToSlash(template); template == "" {
		if l.file.Template, err = chooseTemplate(dir); err != nil {
			return "", err
		}
	} else if _, err := os.Stat(l.local(template)); err != nil {
		return "", &Error{File: l.local(template), Msg: "there is no such template"}
	}
	if err := l.readTemplate(); err != nil {
		return "", err
	}
	text, err := l.draft()
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, FileName)
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return "", err
	}
	_, err = f.WriteString(text)
	return path, errors.Join(err, f.Close())
}

func (l *loader) draft() (string, error) {
	all, events := entries(l.template), l.savedEvents()
	// A slip in the template may be why no source was found.
	unplaced, err := l.template.Reach()
	if err != nil && (len(all) == 0 || all[0].noun == "function") {
		return "", err
	}
	if len(all) == 0 {
		const none = "the template has no function that a queue, topic, bus or asynchronous invocation feeds"
		return "", &Error{File: l.dir, Msg: strings.Join(append([]string{none}, unplaced.Edges...), "; ")}
	}
	chosen := pair(l.outline, all, events)
	if chosen = chosen[:min(len(chosen), maxWork)]; len(chosen) == 0 {
		chosen = []pairing{placeholder(all[0])}
	}

	var d draft
	var roots []string
	d.comment(0, "yaml-language-server: $schema=%s", schemaURL)
	if l.file.Template != "" {
		d.field("", "template", yamlText(l.file.Template), "")
	}
	d.WriteString("work:\n")
	for _, p := range chosen {
		d.work(p, l.outline)
		roots = append(roots, p.to)
	}
	d.leftOut(all, events, chosen)
	part, err := l.template.Reach(roots...)
	if err != nil {
		return "", err
	}
	d.hints(part.Stack, part.Assumptions)
	return d.String(), nil
}

// draft is the text of a new config.
type draft struct{ strings.Builder }

// comment keeps to one line whatever the template's names hold.
func (d *draft) comment(indent int, format string, args ...any) {
	line := strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf(format, args...))
	d.WriteString(strings.Repeat(" ", indent) + "# " + line + "\n")
}

// field writes a key of a work entry, on one line if it is short.
func (d *draft) field(lead, key string, value *yaml.Node, remark string) {
	const width = 110
	encode := func() string {
		var b strings.Builder
		enc := yaml.NewEncoder(&b)
		enc.SetIndent(2)
		_ = enc.Encode(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{yamlText(key), value}}) // nodes of our own making encode
		return strings.TrimSuffix(b.String(), "\n")
	}
	value.LineComment = remark
	text := encode()
	if value.Kind == yaml.MappingNode && len(text) < width {
		value.Style = yaml.FlowStyle
		text = encode()
	}
	d.WriteString(lead + strings.ReplaceAll(text, "\n", "\n    ") + "\n")
}

func yamlText(s string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
	if s == "<<" || strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) }) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

func yamlValue(n *yamlfile.Node) *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode, Value: cmp.Or(n.Text, "null")}
	switch n.Kind {
	case yamlfile.String:
		return yamlText(n.Text)
	case yamlfile.List:
		y = &yaml.Node{Kind: yaml.SequenceNode}
	case yamlfile.Map:
		y = &yaml.Node{Kind: yaml.MappingNode}
	}
	for _, item := range n.Items {
		y.Content = append(y.Content, yamlValue(item))
	}
	for _, f := range n.Fields {
		y.Content = append(y.Content, yamlText(f.Key), yamlValue(f.Value))
	}
	return y
}

func (d *draft) work(p pairing, s stack.Stack) {
	const indent = "    "
	switch {
	case p.noun != "function":
		d.comment(2, "This %s feeds %s.", p.noun, strings.Join(p.consumers, ", "))
	case isAsync(*s.Function(p.to)):
		d.comment(2, "%s is invoked asynchronously.", p.to)
	default:
		d.comment(2, "Nothing in the template queues work for %s, so it is taken to be invoked asynchronously.", p.to)
		d.comment(2, "If it serves an API, its verdict will not apply.")
	}
	d.field("  - ", "to", yamlText(p.to), "")
	sample := yamlValue(p.message)
	switch {
	case p.event.path == "":
		d.comment(4, "TODO: replace this placeholder with one real message, or the path of a JSON file that holds one.")
	case p.message == p.event.root || p.rule != nil && isBusEvent(p.event.root):
		sample = yamlText(p.event.path)
	default:
		d.comment(4, "The message inside %s.", p.event.path)
	}
	d.field(indent, "sample", sample, "")
	if p.rule == nil && len(p.attributes) > 0 {
		attributes := &yaml.Node{Kind: yaml.MappingNode}
		for _, name := range sortedKeys(p.attributes) {
			attributes.Content = append(attributes.Content, yamlText(name), yamlText(p.attributes[name]))
		}
		d.field(indent, "attributes", attributes, "")
	}

	fifo := cmp.Or(s.Queue(p.to), &stack.Queue{}).FIFO || cmp.Or(s.Topic(p.to), &stack.Topic{}).FIFO
	w := propose(p.message, fifo)
	if w.ID == "" {
		d.comment(4, "TODO: add `id:` with the path of the field that differs for every operation%s", yamlfile.Hint("", paths(p.message)))
	}
	for _, f := range [][3]string{
		{"id", w.ID, "check this: it must differ for every operation, and stay the same on a retry"},
		{"group", w.Group, "the FIFO message group, or the entity that the version belongs to"},
		{"version", w.Version, "grows from item to item; the highest must win"},
		{"amount", w.Amount, "summed in the ledger"},
	} {
		if f[1] != "" {
			d.field(indent, f[0], yamlText(f[1]), f[2])
		}
	}
}

// leftOut names the consumers that got no work, and the saved events that were not used.
func (d *draft) leftOut(all []entry, events []savedEvent, chosen []pairing) {
	var lines []string
	for _, e := range all {
		if !covered(e, chosen) {
			lines = append(lines, fmt.Sprintf("Not tested until it has an entry with a sample: the %s %s (%s).", e.noun, e.to, strings.Join(e.consumers, ", ")))
			chosen = append(chosen, pairing{entry: e})
		}
	}
	var unused []string
	for _, event := range events {
		if event.stray {
			continue
		}
		if bad, ok := errors.AsType[*Error](event.err); ok {
			lines = append(lines, "Could not read "+(&Error{File: event.path, Line: bad.Line, Msg: bad.Msg}).Error())
		} else if !slices.ContainsFunc(chosen, func(p pairing) bool { return p.event.path == event.path }) {
			unused = append(unused, event.path)
		}
	}
	if len(unused) > 0 {
		lines = append(lines, "Saved events that were not used: "+strings.Join(shortened(unused), ", "))
	}
	for _, line := range lines {
		d.comment(2, "%s", line)
	}
}

var openTable = regexp.MustCompile(`^the (?:parameter|import|dynamic reference) (\S*(?i:table[-_]?(?:name)?)) is taken`)

// hints shows, commented out, the settings that this stack is likeliest to need.
func (d *draft) hints(s stack.Stack, assumptions []string) {
	section := func(lines ...string) {
		d.WriteString("\n")
		for _, line := range lines {
			d.comment(0, "%s", line)
		}
	}
	if len(assumptions) > 0 {
		section("The template leaves some values open. Give any that matter under `parameters`:")
		for _, a := range assumptions {
			d.comment(0, "  %s", a)
		}
	}
	var functions []string
	if slices.ContainsFunc(s.Functions, func(f stack.Function) bool { return f.InVPC }) {
		functions = []string{`  "*":`, "    allowUnseen: true  # with a VpcConfig, a function may open real connections that are not judged"}
	}
	for _, f := range s.Functions {
		if f.Code.Unavailable != "" {
			functions = append(functions, "  "+f.ID+":", "    code: path/to/its/sources  # its code was not found on this machine")
			if strings.HasPrefix(f.Code.Runtime, "nodejs") {
				functions = append(functions, "    handler: "+f.Code.Handler+"  # from that folder; TypeScript needs no build")
			}
		}
	}
	if len(functions) > 0 {
		section(append([]string{"These functions do not run until you set:", "functions:"}, functions...)...)
	}
	var external []string
	for _, a := range assumptions {
		if found := openTable.FindStringSubmatch(a); found != nil {
			external = append(external, "  "+found[1]+": {key: {partition: ..., sort: ...}}")
		}
	}
	if len(external) > 0 {
		section(append([]string{"These look like tables from outside the template. Give the keys of those that a handler uses:", "externalTables:"}, external...)...)
	}
	if len(s.Tables) > 0 {
		t := s.Tables[0]
		row := t.Key.Partition.Name + ": ..."
		if t.Key.Sort.Name != "" {
			row += ", " + t.Key.Sort.Name + ": ..."
		}
		section("Rows that a handler expects to find:", "tables:", "  "+t.ID+": [{"+row+"}]")
	}
	section("Answers to a handler's calls. An HTTP call without one gets 200 and {}.", "stubs:", "  - match: POST https://api.example.com/*", "    body: {ok: true}")
}
