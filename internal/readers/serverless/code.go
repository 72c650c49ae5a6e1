package serverless

import (
	"cmp"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/yamlfile"
)

// compileCode points a function at its sources, which are the service's folder unless something says otherwise.
func (f *function) compileCode(properties *node) {
	s, at := f.settings, f.settings.at
	runtime := f.inherited("runtime").node.Scalar()
	artifact := s.get("package", "artifact").or(f.root.get("package", "artifact"))
	code := text(at, ".")
	switch goPackage := f.goPackage(runtime, artifact); {
	case s.get("image").isSet():
		set(properties, "PackageType", text(s.get("image").at, "Image"))
	case goPackage != "":
		set(properties, "Handler", text(s.get("handler").at, goPackage))
	case artifact.invented:
		code = template.Elsewhere(artifact.at, "its artifact is an open value")
	case artifact.isSet():
		code = artifact.out()
	case s.get("module").isSet() && strings.HasPrefix(runtime, "python"):
		code = s.get("module").out()
	case runtime == "" || strings.HasPrefix(runtime, "nodejs"):
		set(f.byID[f.id()], "Metadata", f.esbuild())
	}
	set(properties, "Code", code)
}

// esbuild restates the options of serverless-esbuild, or of version 4's own build, as SAM's.
func (f *function) esbuild() *node {
	options := f.root.get("build", "esbuild")
	if f.uses("serverless-esbuild") {
		options = f.root.get("custom", "esbuild")
	} else if !options.isSettings() {
		return nil
	}
	if f.settings.get("skipEsbuild").isTrue() {
		return nil
	}
	if script := options.get("config").or(options.get("configFile"), options.get("plugins")); script.isSet() {
		f.assume("the esbuild options and plugins in " + script.node.Scalar() + " are not used, since it is a script")
	}
	at := f.settings.at
	// What is excluded is the runtime's to provide, and is found in the same way as any other package.
	build := object(at, "External", options.get("external").out(), "Format", options.get("format").out(),
		"Target", options.get("target").out(), "Tsconfig", options.get("tsconfig").out(),
		"Banner", options.get("banner").out(), "Define", options.get("define").out(), "Loader", options.get("loader").out())
	return object(at, "BuildMethod", "esbuild", "BuildProperties", build)
}

var goBuild = regexp.MustCompile(`\bgo build\b[^;&|\n]*?-o[ =]+(\S+)(?:[^;&|\n]*\s)([^\s;&|-][^\s;&|]*)`)

// goPackage finds the sources of a Go function whose handler or artifact is what a Makefile or script builds.
func (f *function) goPackage(runtime string, artifact value) string {
	if runtime != "go1.x" && !strings.HasPrefix(runtime, "provided") {
		return ""
	}
	built := path.Clean(f.settings.get("handler").node.Scalar())
	zipped := strings.TrimSuffix(path.Base(artifact.node.Scalar()), ".zip")
	for _, name := range []string{"Makefile", "build.sh"} {
		script, _ := os.ReadFile(f.local(name))
		for _, m := range goBuild.FindAllStringSubmatch(string(script), -1) {
			output := path.Clean(m[1])
			matches := output == built
			if artifact.isSet() {
				matches = slices.Contains(strings.Split(output, "/"), zipped)
			}
			if matches && exists(f.local(m[2])) {
				return m[2]
			}
		}
	}
	return ""
}

// requirementsLayer is what serverless-python-requirements makes of the packages that we install anyway.
const requirementsLayer = "PythonRequirementsLambdaLayer"

func (f *function) layers() *node {
	layers := f.inherited("layers").out()
	if layers.Is(yamlfile.List) && f.byID[requirementsLayer] == nil {
		layers.Items = slices.DeleteFunc(layers.Items, func(layer *node) bool { return layer.Get("Ref").Scalar() == requirementsLayer })
	}
	return layers
}

func (c *compiler) compileLayers() {
	for _, layer := range c.root.get("layers").entries("layers") {
		content := cmp.Or(layer.get("package", "artifact").out(), layer.get("path").out())
		c.add(spelledOut(layer.key)+"LambdaLayer", "AWS::Lambda::LayerVersion", object(layer.at, "Content", content))
	}
}
