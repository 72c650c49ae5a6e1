package template

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

// inventedTag marks a value that stands for one that only a deployment knows.
const inventedTag = "!Invented"

func isInvented(n *node) bool { return n != nil && n.Tag == inventedTag }

var errTooManyInvented = fmt.Errorf("the template leaves open more than the limit of %d values", maxInvented)

// invent returns the value that the user gave under a name, or else makes one up and lists it.
func (t *Template) invent(at *node, what, name string) *node {
	if value, ok := t.Given(name); ok {
		return text(at, value)
	}
	value, err := t.Invent(name)
	if err != nil {
		t.fail(at, "%v", err)
		return text(at, value)
	}
	return t.assume(at, what, name, value)
}

func (t *Template) assume(at *node, what, name, value string) *node {
	t.trace.assume(fmt.Sprintf("%s %s is taken to be %q", what, name, value))
	n := text(at, value)
	n.Tag = inventedTag
	return n
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)

// plausible shapes a value after its name, since handlers and SDKs parse URLs and ARNs. The ARN and the
// URL of one queue get the same queue name.
func plausible(name string) string {
	spaced := notAlphanumeric.ReplaceAllString(wordStart.ReplaceAllString(name, "$1 $2"), " ")
	words := strings.Fields(strings.ToLower(spaced))
	has := func(wanted ...string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return slices.Contains(wanted, w) })
	}
	stem := slices.DeleteFunc(slices.Clone(words), func(w string) bool { return w == "arn" || w == "url" || w == "name" })
	base := shorten(strings.Join(append([]string{"test"}, stem...), "-"), 60)
	queue := has("queue", "sqs", "dlq")
	if has("fifo") {
		base += ".fifo"
	}
	switch {
	case queue && has("url"):
		return stack.Queue{Resource: stack.Resource{Name: base}}.URL()
	case has("url", "uri", "endpoint", "webhook"):
		return "https://" + base + ".example.com"
	case has("email") && !has("arn", "queue", "topic", "table", "bucket"):
		return base + "@example.com"
	case !has("arn"):
		return base
	case has("key", "kms"):
		return arnOf(typeKey, base)
	case queue:
		return arnOf(typeQueue, base)
	}
	for _, guess := range []struct{ word, typ string }{
		{"role", typeRole}, {"topic", typeTopic}, {"sns", typeTopic}, {"bus", typeBus}, {"stream", typeStream},
		{"table", typeTable}, {"bucket", typeBucket}, {"secret", typeSecret}, {"machine", typeStateMachine},
		{"layer", typeLayer}, {"function", typeFunction}, {"lambda", typeFunction},
	} {
		if has(guess.word) {
			return arnOf(guess.typ, base)
		}
	}
	return arnOf("", base)
}

func (s *scope) parameter(at *node, name string) *node {
	return s.once("the parameter "+name, at, func() *node {
		declared := s.parameters[name]
		typ := declared.Get("Type").Scalar()
		v := s.parameterValue(at, name, declared, typ)
		if !strings.Contains(typ, "List") || !v.IsScalar() {
			return v
		}
		items := s.split(at, ",", v)
		for _, item := range items.Items {
			item.Text = strings.TrimSpace(item.Text)
		}
		return items
	})
}

func (s *scope) parameterValue(at *node, name string, declared *node, typ string) *node {
	s.t.asked[name] = true
	if s.parent != nil {
		if passed := s.parent.props().in("Parameters").get(name); passed != nil {
			return passed
		}
	}
	if value, ok := s.t.given[name]; ok {
		return text(at, value)
	}
	fallback, allowed := declared.Get("Default"), declared.Get("AllowedValues").Elements()
	switch {
	case strings.HasPrefix(typ, "AWS::SSM::Parameter::Value"):
		// Its default is the name of an SSM parameter, not the value.
	case fallback != nil:
		return text(at, strings.Join(scalars(fallback), ","))
	case len(allowed) > 0:
		// It is one that the team may really deploy, so it is not marked as invented.
		return text(at, s.t.assume(at, "the parameter", name, allowed[0].Scalar()).Text)
	case strings.Contains(typ, "Number"):
		return s.t.assume(at, "the parameter", name, cmp.Or(declared.Get("MinValue").Scalar(), "1"))
	}
	return s.t.invent(at, "the parameter", name)
}

// importValue looks among the exports of the stacks that were read before it invents.
func (t *Template) importValue(at *node, name string) *node {
	for _, s := range t.scopes {
		for _, output := range s.root.Get("Outputs").Entries() {
			export := output.Value.Get("Export", "Name")
			if export == nil || !t.step(at, 1) {
				continue
			}
			var exported *node
			t.within(&trace{}, func() {
				exported = s.once("the export name of "+output.Key, at, func() *node { return s.eval(export) })
			})
			if exported != nil && exported.Scalar() == name {
				return s.output(at, output.Key)
			}
		}
	}
	return t.invent(at, "the import", name)
}

func (s *scope) output(at *node, name string) *node {
	outputs := s.root.Get("Outputs")
	if outputs.Get(name) == nil {
		return s.t.fail(at, "%s has no output %q%s", s.file, name, yamlfile.Hint(name, outputs.Keys()))
	}
	return s.once("the output "+name, at, func() *node { return s.eval(outputs.Get(name, "Value")) })
}

var dynamicReference = regexp.MustCompile(`\{\{resolve:(?:ssm|ssm-secure|secretsmanager):([^{}]+)\}\}`)

// resolveDynamic replaces dynamic references, which CloudFormation does after every function has run.
func (s *scope) resolveDynamic(n *node) *node {
	if !n.Is(yamlfile.String) {
		return mapChildren(n, s.resolveDynamic)
	}
	if !strings.Contains(n.Text, "{{resolve:") {
		return n
	}
	return text(n, dynamicReference.ReplaceAllStringFunc(n.Text, func(reference string) string {
		name := dynamicReference.FindStringSubmatch(reference)[1]
		if _, secret, isARN := strings.Cut(name, ":secret:"); isARN {
			name = secret
		}
		return s.t.invent(n, "the dynamic reference", strings.TrimRight(name, ":")).Text
	}))
}
