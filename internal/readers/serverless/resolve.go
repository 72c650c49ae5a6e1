package serverless

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/yamlfile"
)

// These bound what variables can make of a small file.
const (
	maxSteps = 5_000_000
	maxDepth = 500
	maxText  = 1 << 20
)

// resolver resolves the variables of one service.
type resolver struct {
	dir    string
	values *template.Values
	root   value
	// resolved holds each text with variables in it, as nil while it is being resolved.
	resolved map[*node]*value
	files    map[string]value
	// env holds the variables of the service's .env files.
	env map[string]*node

	// These are about the whole stack. unsure is set when there may be policies that we have not seen.
	assumptions, edges []string
	unsure             bool
	pseudoParameters   bool

	steps, depth int
	fatal        error
}

func (r *resolver) assume(assumptions ...string) {
	for _, a := range assumptions {
		if !slices.Contains(r.assumptions, a) {
			r.assumptions = append(r.assumptions, a)
		}
	}
}

// step counts work, and reports whether the reading goes on.
func (r *resolver) step(at *node, n int) bool {
	if r.steps += n; r.steps > maxSteps {
		r.stop(at.Errorf("the service expands to more than the limit of %d values", maxSteps))
	}
	return r.fatal == nil
}

func (r *resolver) constant(at *node, s string) value { return value{r: r, node: text(at, s), at: at} }

// resolve replaces the variables in a node's own text.
func (r *resolver) resolve(n, at *node) value {
	if !n.Is(yamlfile.String) || !strings.Contains(n.Text, "${") {
		return value{r: r, node: n, at: at}
	}
	done, started := r.resolved[n]
	if started && done == nil {
		return r.failure(n, "%s depends on itself", n.Describe())
	}
	if !started {
		r.resolved[n] = nil
		if parsed, err := parse(n.Text); err != nil {
			done = new(r.failure(n, "%v in %s", err, n.Describe()))
		} else {
			done = new(r.join(n, parsed))
		}
		r.resolved[n] = done
	}
	v := *done
	v.at = at
	return v
}

// join gives a lone variable's value as it is, and otherwise text.
func (r *resolver) join(at *node, all pieces) value {
	if r.depth++; r.depth > maxDepth {
		r.stop(at.Errorf("variables refer to each other deeper than the limit of %d levels", maxDepth))
	}
	defer func() { r.depth-- }()
	if !r.step(at, 1+len(all)) {
		return value{r: r, at: at}
	}
	if len(all) == 1 && all[0].sources != nil {
		return r.variable(at, all[0].sources)
	}
	var joined strings.Builder
	var d doubts
	for _, p := range all {
		if p.sources != nil {
			v := r.variable(at, p.sources)
			if v.err != nil {
				return v
			}
			if !v.node.IsScalar() {
				return r.failure(at, "a variable inside text must give text, not %s: %s", v.node.Describe(), at.Describe())
			}
			p.text, d.invented = v.node.Text, d.invented || v.invented
			d = d.restingOn(v.assumptions...)
		}
		if joined.WriteString(p.text); joined.Len() > maxText {
			r.stop(at.Errorf("this makes text longer than the limit of 1 MiB"))
			break
		}
	}
	r.step(at, joined.Len()/64+len(d.assumptions))
	return value{r: r, node: text(at, joined.String()), at: at, doubts: d}
}

// miss is why a source has no value.
type miss struct {
	// open names the value, if a deployment may have one, and else why says what is wrong.
	open, why string
	// usual is the value that an open one most often has.
	usual string
}

// variable takes the first source that has a value.
func (r *resolver) variable(at *node, sources []variableSource) value {
	var passed []miss
	var decided []string
	for _, s := range sources {
		v, m := r.look(at, s)
		if decided = append(decided, v.assumptions...); !v.isSet() && s.kind != "" {
			passed = append(passed, m)
			continue
		}
		for _, m := range passed {
			if m.open != "" && m.usual == "" {
				decided = append(decided, fmt.Sprintf("%s is not given, so its fallback is used", m.open))
			}
		}
		v.doubts = v.restingOn(decided...)
		return v
	}
	for _, m := range passed {
		if m.usual != "" {
			return r.constant(at, m.usual)
		}
		if m.open != "" {
			return r.open(at, m.open)
		}
	}
	if len(passed) == 0 {
		return value{r: r, at: at}
	}
	return r.failure(at, "%s", passed[0].why)
}

// open returns what the user gave for a value that only a deployment knows, or else invents it.
func (r *resolver) open(at *node, name string) value {
	if v := r.given(at, name); v.isSet() {
		return v
	}
	invented, err := r.values.Invent(name)
	if err != nil {
		r.stop(at.Errorf("%v", err))
	}
	v := r.constant(at, invented)
	v.doubts = doubts{open: name, invented: true, assumptions: []string{fmt.Sprintf("the variable %s is taken to be %q", name, invented)}}
	return v
}

func (r *resolver) given(at *node, name string) value {
	if given, ok := r.values.Given(name); ok {
		return r.constant(at, given)
	}
	return value{r: r, at: at}
}
