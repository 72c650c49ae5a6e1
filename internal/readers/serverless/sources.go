package serverless

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

const defaultStage = "dev"

var ownSources = []string{"self", "opt", "env", "param", "file", "sls", "aws", "strToBool", "ssm", "cf", "s3"}

// look asks one source. The miss counts when the value is not set.
func (r *resolver) look(at *node, s variableSource) (value, miss) {
	if s.kind == "" {
		return r.fallback(at, s), miss{}
	}
	argument, address := r.join(at, s.argument), r.join(at, s.address)
	if err := cmp.Or(argument.err, address.err); err != nil {
		return value{r: r, at: at, doubts: doubts{err: err}}, miss{}
	}
	v, m := r.lookIn(at, s.kind, argument, address.node.Scalar())
	if !v.isSet() && m.open == "" && (argument.invented || address.invented) {
		// A key that we made up cannot be expected in the user's files.
		m.open = s.kind + ":" + strings.Trim(argument.node.Scalar()+":"+address.node.Scalar(), ":")
		v = r.given(at, m.open)
	}
	v.doubts = v.restingOn(slices.Concat(argument.assumptions, address.assumptions)...)
	return v, m
}

func (r *resolver) fallback(at *node, s variableSource) value {
	v := r.join(at, s.address)
	if !s.bare || len(s.address) != 1 || s.address[0].sources != nil {
		return v
	}
	switch word := v.node.Scalar(); {
	case word == "null":
		v.node = nil
	case word == "true" || word == "false":
		v.node.Kind = yamlfile.Bool
	case v.node.IsDecimal():
		v.node.Kind = yamlfile.Number
	}
	return v
}

func (r *resolver) lookIn(at *node, kind string, argument value, address string) (value, miss) {
	unset := value{r: r, at: at}
	switch name := kind + ":" + address; {
	case kind == "self":
		return r.self(at, address)
	case kind == "file":
		return r.inFile(at, argument.node.Scalar(), address)
	case kind == "opt":
		return r.given(at, address), openOption(address)
	case kind == "env":
		return r.given(at, address).or(r.fromEnvFiles(at, address)), openOption(address)
	case kind == "param":
		return r.parameter(at, address), miss{open: address}
	case kind == "strToBool":
		return r.strToBool(at, argument), miss{}
	case kind == "construct" && r.construct(at, address).isSet():
		return r.construct(at, address), miss{}
	case name == "sls:stage":
		return r.stage(at), miss{}
	case name == "aws:region":
		return r.given(at, "region").or(r.root.get("provider", "region"), r.constant(at, stack.Region)), miss{}
	case name == "aws:accountId":
		return r.constant(at, stack.Account), miss{}
	case name == "aws:partition":
		return r.constant(at, "aws"), miss{}
	case !slices.Contains(ownSources, kind) && len(kind) > 3 && yamlfile.Distance(kind, yamlfile.Nearest(kind, ownSources)) == 1:
		return unset, miss{why: fmt.Sprintf("there is no source of variables %q%s", kind, yamlfile.Hint(kind, ownSources))}
	default:
		// It is in AWS, or a plugin's.
		if address == "" {
			name = kind + ":" + argument.node.Scalar()
		}
		name = strings.TrimSuffix(name, "~true")
		v := r.given(at, name)
		if v.isSet() && strings.Contains(name, "ssm:") && (strings.Contains(name, "secretsmanager") || strings.HasSuffix(address, "~true")) {
			r.values.Hide(v.node.Text)
		}
		return v, miss{open: name}
	}
}

// openOption is the miss of an option or a variable of the environment. Too much hangs on the stage and the
// region for them to be invented.
func openOption(name string) miss {
	usual := map[string]string{"stage": defaultStage, "region": stack.Region, "aws_region": stack.Region}
	return miss{open: name, usual: usual[strings.ToLower(name)]}
}

func (r *resolver) stage(at *node) value {
	if given := r.given(at, "stage"); given.isSet() {
		return given
	}
	return r.root.get("provider", "stage").or(r.constant(at, defaultStage))
}

func (r *resolver) self(at *node, address string) (value, miss) {
	if address == "" {
		return r.root, miss{}
	}
	keys := strings.Split(address, ".")
	v := r.root.get(keys...)
	switch {
	case address == "service" || address == "service.name":
		v = r.serviceName()
	case address == "provider.stage" && !v.isSet():
		return r.given(at, "stage"), openOption("stage")
	case address == "provider.region" && !v.isSet():
		return r.given(at, "region"), openOption("region")
	}
	if v.isSet() {
		return v, miss{}
	}
	return v, miss{why: fmt.Sprintf("${self:%s} has no value%s", address, hintAlong(r.root, keys))}
}

// hintAlong suggests a key in place of the first that is missing.
func hintAlong(v value, keys []string) string {
	for _, key := range keys {
		if !v.get(key).isSet() {
			return yamlfile.Hint(key, slices.DeleteFunc(v.node.Keys(), func(known string) bool { return known == key }))
		}
		v = v.get(key)
	}
	return ""
}

func (r *resolver) serviceName() value {
	service := r.root.get("service")
	if service.node.Is(yamlfile.Map) {
		return service.get("name")
	}
	return service
}

func (r *resolver) parameter(at *node, name string) value {
	if given := r.given(at, name); given.isSet() {
		return given
	}
	stage := r.stage(at)
	if stage.err != nil {
		return stage
	}
	for _, from := range []string{stage.node.Scalar(), "default"} {
		if v := r.root.get("stages", from, "params", name).or(r.root.get("params", from, name)); v.isSet() {
			return v
		}
	}
	return value{r: r, at: at}
}

func (r *resolver) strToBool(at *node, argument value) value {
	word := strings.ToLower(strings.TrimSpace(argument.node.Scalar()))
	if !argument.invented && !slices.Contains([]string{"true", "false", "1", "0"}, word) {
		return r.failure(at, "strToBool takes true, false, 1 or 0, not %s", argument.node.Describe())
	}
	return value{r: r, node: yamlfile.NewBool(at, word == "true" || word == "1"), at: at}
}

// isVersion4 goes by frameworkVersion, or else by a section that only that version has.
func (r *resolver) isVersion4() bool {
	version := strings.TrimLeft(r.root.node.Get("frameworkVersion").Scalar(), "^~>= ")
	return strings.HasPrefix(version, "4") || version == "" && cmp.Or(r.root.node.Get("stages"), r.root.node.Get("build")) != nil
}
