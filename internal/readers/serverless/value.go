package serverless

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/yamlfile"
)

// value is a part of the service. Its own variables are resolved, and those below it when they are asked for.
type value struct {
	r *resolver
	// node is nil for what is not set. at is where it was asked for, which for a setting is its key.
	node, at *node
	doubts
}

// doubts travel with a value, so that they count only where work reaches it.
type doubts struct {
	assumptions []string
	// invented marks what was made from an invented value, and open names the invented value itself.
	invented bool
	open     string
	err      *yamlfile.Error
}

func (d doubts) restingOn(assumptions ...string) doubts {
	if len(assumptions) > 0 {
		d.assumptions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(d.assumptions, assumptions))))
	}
	return d
}

func (r *resolver) failure(at *node, format string, args ...any) value {
	err, _ := errors.AsType[*yamlfile.Error](at.Errorf(format, args...))
	return value{r: r, at: at, doubts: doubts{err: err}}
}

func (v value) isSet() bool { return v.err != nil || !v.node.Is(yamlfile.Null) }

// or returns the first that is set.
func (v value) or(others ...value) value {
	for _, other := range others {
		if !v.isSet() && other.isSet() {
			return other
		}
	}
	return v
}

// get follows keys and indexes. A part of an open value is open too.
func (v value) get(path ...string) value {
	for _, key := range path {
		switch {
		case v.err != nil:
			return v
		case v.open != "":
			v = v.r.open(v.at, v.open+"."+key)
		case v.node.Is(yamlfile.List):
			v = v.child(v.node.Get(key), cmp.Or(v.node.Get(key), v.at))
		default:
			i := slices.IndexFunc(v.node.Entries(), func(f yamlfile.Field) bool { return f.Key == key })
			if v.r.step(v.at, len(v.node.Entries())/16); i < 0 {
				v = v.child(nil, v.at)
			} else {
				v = v.field(v.node.Fields[i])
			}
		}
	}
	return v
}

func (v value) field(f yamlfile.Field) value {
	return v.child(f.Value, &node{File: f.Value.File, Line: f.Line})
}

func (v value) child(n, at *node) value {
	child := v.r.resolve(n, at)
	child.doubts = child.restingOn(v.assumptions...)
	return child
}

// shaping is for a value that decides which resources there are, so its doubts are about the whole stack.
func (v value) shaping() value {
	if v.err != nil {
		v.r.stop(v.err)
	}
	v.r.assume(v.assumptions...)
	return v
}

// text returns a scalar that names something.
func (v value) text() string { return v.shaping().node.Scalar() }

func (v value) isTrue() bool {
	b, _ := v.shaping().node.Bool()
	return b
}

func (v value) isFalse() bool {
	b, ok := v.shaping().node.Bool()
	return ok && !b
}

// isSettings reports whether the value is a map of settings, and not text or one of CloudFormation's functions.
func (v value) isSettings() bool { return v.shaping().node.Is(yamlfile.Map) && !isCall(v.node) }

func isCall(n *node) bool {
	return len(n.Entries()) == 1 && (n.Fields[0].Key == "Ref" || strings.HasPrefix(n.Fields[0].Key, "Fn::"))
}

// mapEntry is one of a map's.
type mapEntry struct {
	key string
	value
}

// collection reports whether the value can be gone through. What an open one holds is an edge.
func (v value) collection(what string, kind yamlfile.Kind) bool {
	switch {
	case v.open != "":
		v.r.edges = append(v.r.edges, fmt.Sprintf("%s (%s:%d) is not followed, since it comes from %s", what, v.at.File, v.at.Line, v.open))
		v.r.unsure = true
	case v.shaping().node.Is(kind):
		return v.r.fatal == nil
	case !v.node.Is(yamlfile.Null) && (!v.node.IsScalar() || v.node.Text != ""):
		v.r.stop(v.at.Errorf("%s must be %s, not %s", what, (&node{Kind: kind}).Describe(), v.node.Describe()))
	}
	return false
}

func (v value) entries(what string) []mapEntry {
	var all []mapEntry
	if v.collection(what, yamlfile.Map) {
		for _, f := range v.node.Fields {
			all = append(all, mapEntry{f.Key, v.field(f)})
		}
	}
	return all
}

func (v value) items(what string) []value {
	var all []value
	if v.collection(what, yamlfile.List) {
		for _, item := range v.node.Items {
			all = append(all, v.child(item, item))
		}
	}
	return all
}

// fragments returns the parts of a section that may be one map or a list of them.
func (v value) fragments(what string) []value {
	if v.node.Is(yamlfile.List) {
		return v.items(what)
	}
	return []value{v}
}

// out returns the value for the document, with all its variables resolved, or nil if it is not set.
func (v value) out() *node { return v.export(true, 0) }

// plain is out for the places of a template where no function may stand.
func (v value) plain() *node { return v.export(false, 0) }

func (v value) export(withDoubts bool, depth int) *node {
	if depth > yamlfile.MaxDepth {
		v.r.stop(v.at.Errorf("values are nested deeper than the limit of %d levels: does one hold itself?", yamlfile.MaxDepth))
	}
	if !v.r.step(v.at, 1+len(v.node.Scalar())/64) {
		return nil
	}
	if !withDoubts {
		v = v.shaping()
		v.doubts = doubts{}
	}
	switch {
	case v.err != nil:
		return template.Failed(v.err)
	case v.node.Is(yamlfile.Null):
		v.r.assume(v.assumptions...)
		return nil
	case v.node.IsScalar():
		n := v.r.withPseudoParameters(&node{Kind: v.node.Kind, Text: v.node.Text, File: v.at.File, Line: v.at.Line})
		if len(v.assumptions) > 0 || v.invented {
			return template.Assumed(n, v.invented, v.assumptions...)
		}
		return n
	}
	n := &node{Kind: v.node.Kind, File: v.node.File, Line: v.node.Line}
	if n.File == v.at.File {
		n.Line = v.at.Line
	}
	for _, item := range v.node.Items {
		n.Items = append(n.Items, cmp.Or(v.child(item, item).export(withDoubts, depth+1), &node{File: item.File, Line: item.Line}))
	}
	for _, f := range v.node.Fields {
		inner := v.field(f).export(withDoubts, depth+1)
		if inner != nil {
			n.Fields = append(n.Fields, yamlfile.Field{Key: f.Key, Line: inner.Line, Value: inner})
		}
	}
	return n
}
