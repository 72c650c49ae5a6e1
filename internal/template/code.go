package template

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/stack"
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (p props) code() stack.Code {
	code := stack.Code{Runtime: p.text("Runtime"), Handler: p.text("Handler")}
	for _, reference := range p.texts("Layers") {
		code.Layers = append(code.Layers, p.t.layer(reference))
	}
	if code.Inline = p.view(p.node.Get("Code")).text("ZipFile"); code.Inline != "" {
		return code
	}
	remedy := fmt.Sprintf("set functions.%s.code, package or command in aftermath.yaml", p.id)
	switch dir := p.content("Code"); {
	case p.text("PackageType") == "Image":
		code.Unavailable = "it is a container image: " + remedy
	case dir == "":
		code.Unavailable = cmp.Or(p.node.Get("Code", codeElsewhere).Scalar(), "its code is in S3") + ": " + remedy
	case !exists(dir):
		code.Unavailable = fmt.Sprintf("%s:%d: its code, %s, does not exist: build it, or %s", p.node.Get("Code").File, p.node.Get("Code").Line, dir, remedy)
	default:
		code.Dir = dir
		code.ESBuild = p.esbuild(dir)
		code.GoPackage = p.goPackage(code)
	}
	return code
}

// content returns the absolute path of a function's or layer's files, or "" when they are in S3.
func (p props) content(key string) string {
	var location *node
	// A bucket and key that had to be invented are never used.
	p.t.within(&trace{}, func() { location = p.get(key) })
	path := cmp.Or(p.metadata.Get("aws:asset:path").Scalar(), p.scope.asset(location.Get("S3Key").Scalar()), location.Scalar())
	// `sam build` of a CDK app keeps the metadata, and puts the built folder in the property.
	if built := location.Scalar(); built != "" && exists(p.scope.local(built)) {
		path = built
	}
	if path == "" || strings.Contains(path, "://") {
		return ""
	}
	absolute, _ := filepath.Abs(p.scope.local(path))
	return absolute
}

func (t *Template) layer(reference string) stack.Layer {
	r := t.lookup(reference, typeLayer)
	if r == nil || r.typ != typeLayer {
		return stack.Layer{Name: reference}
	}
	layer := stack.Layer{Name: r.id}
	if dir := r.props().content("Content"); dir != "" && exists(dir) {
		layer.Dir = dir
		// `sam build` keeps the metadata after it has moved the sources.
		if !exists(filepath.Join(dir, "python")) && !exists(filepath.Join(dir, "nodejs")) {
			layer.BuildMethod = r.metadata.Get("BuildMethod").Scalar()
		}
	}
	return layer
}

func (p props) esbuild(dir string) *stack.ESBuild {
	// The output of `sam build` keeps the metadata too, beside files that are already bundled.
	if p.metadata.Get("BuildMethod").Scalar() != "esbuild" || strings.Contains(filepath.ToSlash(dir), "/.aws-sam/") {
		return nil
	}
	b := p.view(p.metadata.Get("BuildProperties"))
	return &stack.ESBuild{
		EntryPoints: b.texts("EntryPoints"), External: b.texts("External"),
		Format: b.text("Format"), Target: b.text("Target"), Tsconfig: b.text("Tsconfig"),
		Banner: b.assignments("Banner")["js"], Define: b.assignments("Define"), Loader: b.assignments("Loader"),
	}
}

// assignments reads a map, or a list of key=value as esbuild's command line has them.
func (p props) assignments(key string) map[string]string {
	m := p.textMap(key)
	for _, item := range p.get(key).Elements() {
		if name, value, ok := strings.Cut(item.Scalar(), "="); ok {
			if m == nil {
				m = map[string]string{}
			}
			m[name] = value
		}
	}
	return m
}

// goPackage finds a Go function's main package: where its Makefile builds it, where its handler points,
// or in the code's own folder. It is "" for a binary that is already built.
func (p props) goPackage(code stack.Code) string {
	if code.Runtime != "go1.x" && !strings.HasPrefix(code.Runtime, "provided") {
		return ""
	}
	for _, candidate := range append(makeArguments(code.Dir, p.local), code.Handler, ".") {
		if strings.HasSuffix(candidate, ".go") {
			candidate = filepath.Dir(candidate)
		}
		entries, _ := os.ReadDir(filepath.Join(code.Dir, candidate))
		if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.HasSuffix(e.Name(), ".go") }) {
			if candidate = filepath.ToSlash(filepath.Clean(candidate)); candidate == "." {
				return candidate
			}
			return "./" + candidate
		}
	}
	return ""
}

var (
	makeRule  = regexp.MustCompile(`(?m)^([^\s#][^:=\n]*):(?:[^=\n].*)?\n((?:\t.*\n?)+)`)
	goCommand = regexp.MustCompile(`(?:.*\bcd +([^\s;&]+))?.*\bgo build([^;&|\n]*)`)
)

// makeArguments returns, last first, the arguments of `go build` in the recipe that SAM runs for a function.
func makeArguments(dir, function string) []string {
	makefile, _ := os.ReadFile(filepath.Join(dir, "Makefile"))
	lines := strings.NewReplacer("\\\r\n", " ", "\\\n", " ", "\r", "", "$*", function).Replace(string(makefile))
	for _, target := range []string{"build-" + function, "build-%"} {
		for _, rule := range makeRule.FindAllStringSubmatch(lines, -1) {
			command := goCommand.FindStringSubmatch(rule[2])
			if command == nil || !slices.Contains(strings.Fields(rule[1]), target) {
				continue
			}
			arguments := append([]string{"."}, strings.Fields(command[2])...)
			for i, argument := range arguments {
				arguments[i] = filepath.Join(command[1], argument)
			}
			slices.Reverse(arguments)
			return arguments
		}
	}
	return nil
}
