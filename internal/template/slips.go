package template

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// A near miss of a word that we read would change the stack in silence, and AWS would refuse it. Other
// unknown words pass, since AWS adds new ones.

// slipFor returns the known word that an unknown one is within some slips of, or "".
func slipFor(word string, slips int, known ...string) string {
	if slices.Contains(known, word) {
		return ""
	}
	if near := yamlfile.Nearest(word, known); near != "" && yamlfile.Distance(word, near) <= slips {
		return near
	}
	return ""
}

func (p props) checkKeys(known ...string) {
	for _, f := range p.node.Entries() {
		if near := slipFor(f.Key, 2, known...); near != "" && p.node.Get(near) == nil {
			p.t.fail(&node{File: p.node.File, Line: f.Line}, "%s has no property %q; did you mean %q?", p.local, f.Key, near)
		}
	}
}

// checkDeclaration looks at the keys beside Type.
func (p props) checkDeclaration() {
	p.view(p.declaration).checkKeys("Properties", "Condition", "Metadata")
	if p.present() && !p.node.Is(yamlfile.Map) && !isInvented(p.node) {
		p.t.fail(p.node, "Properties of %s must be a map, not %s", p.local, p.node.Describe())
	}
}

// checkType leaves an edge, since an unknown resource is never an error.
func (r *resource) checkType() {
	near := slipFor(r.typ, 1, typeQueue, typeTopic, typeBus, typeRule, typeFunction, typeMapping, typeSubscription, typeInvokeConfig,
		typeTable, "AWS::Serverless::Function")
	if r.unfollowed = near != ""; r.unfollowed {
		r.edges = append(r.edges, fmt.Sprintf("%s:%d: %s is of the unknown type %s, so it is not followed; did you mean %q?", r.at.File, r.at.Line, r.local, r.typ, near))
	}
}

// checkEventType leaves a loose resource for an event whose source cannot be told.
func (m *sam) checkEventType(name string, typ *node) {
	near := slipFor(typ.Scalar(), 2, "SQS", "SNS", "S3", "MSK", "MQ", "Api", "HttpApi", "EventBridgeRule", "CloudWatchEvent", "DynamoDB", "Kinesis")
	if near != "" {
		r := m.generate(name, "", typ, nil)
		r.loose, r.trace.err = true, typ.Errorf("there is no event type %q; did you mean %q?", typ.Text, near)
	}
}

// unknownFunction gives the result of a macro or Fn::Cidr. Neither says anything that delivery depends on.
func (s *scope) unknownFunction(at *node, name string) *node {
	near := slipFor(strings.TrimPrefix(name, "Fn::"), 1, "GetAtt", "Sub", "If", "Join", "Split", "Select", "FindInMap", "ImportValue", "Equals", "Ref")
	if near != "" {
		return s.t.fail(at, "there is no function %s; did you mean %q?", name, near)
	}
	return s.t.invent(at, "the result of", fmt.Sprintf("%s on line %d", name, at.Line))
}
