package onboard

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

var (
	nodeExtensions = []string{".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"}
	dockerfile     = regexp.MustCompile(`(^|/)[^/]*Dockerfile[^/]*$`)
	lambdaImage    = regexp.MustCompile(`(?im)^FROM .*\b(python|node)(?:js)?:(\d+)(\.\d+)?`)
	imageCommand   = regexp.MustCompile(`(?im)^CMD\s*\[\s*["']([^"']+\.\w+)["']\s*\]`)
	goFile         = regexp.MustCompile(`\.go$`)
	packageJSON    = regexp.MustCompile(`(^|/)package\.json$`)
)

// location is where a function's sources were found, as the config's keys for it.
type location struct {
	code, handler, runtime, goPackage string
	// file is the one that holds the handler.
	file string
}

// entryFile returns the file that holds a function's handler, or "".
func (p *project) entryFile(code stack.Code) string {
	if code.Dir == "" {
		return ""
	}
	modules := []string{moduleOf(code)}
	if code.ESBuild != nil {
		for _, entry := range code.ESBuild.EntryPoints {
			modules = append(modules, withoutExtension(entry))
		}
	}
	if _, rest, ok := strings.Cut(modules[0], "/"); ok && buildFolder.MatchString(modules[0]) && isNode(code) {
		modules = append(modules, "src/"+rest, rest)
	}
	for _, module := range modules {
		for _, extension := range extensionsOf(code) {
			if name := path.Join(p.name(code.Dir), module+extension); isFile(p.local(name)) {
				return name
			}
		}
	}
	return ""
}

var buildFolder = regexp.MustCompile(`^(dist|build|lib|out)/`)

func isNode(code stack.Code) bool   { return strings.HasPrefix(code.Runtime, "nodejs") }
func isPython(code stack.Code) bool { return strings.HasPrefix(code.Runtime, "python") }
func isGo(code stack.Code) bool {
	return code.Runtime == "go1.x" || strings.HasPrefix(code.Runtime, "provided")
}

func extensionsOf(code stack.Code) []string {
	if isPython(code) {
		return []string{".py", "/__init__.py"}
	}
	return nodeExtensions
}

// moduleOf returns the path in a handler's name.
func moduleOf(code stack.Code) string {
	if isPython(code) {
		return strings.ReplaceAll(withoutExtension(code.Handler), ".", "/")
	}
	folder, last := path.Split(code.Handler)
	name, _, _ := strings.Cut(last, ".")
	return path.Clean(folder + name)
}

// lacksCode is also true where the folder is there and the handler is not, as before a build.
func (p *project) lacksCode(code stack.Code) bool {
	isFolder := code.Dir != "" && !isFile(code.Dir)
	// Inline code is saved as index, so under another name it only stands in until a script uploads the real code.
	isStandIn := code.Inline != "" && moduleOf(code) != "index"
	return code.Unavailable != "" || isStandIn || isFolder && (isNode(code) || isPython(code)) && p.entryFile(code) == ""
}

// findSources looks for the file behind a handler's name. Among several, it takes the one whose path has the most
// words of the function's id and of what the template says of its code.
func (p *project) findSources(f stack.Function, isAlone bool) (location, bool) {
	var found []location
	switch code := f.Code; {
	case isNode(code) || isPython(code):
		found = p.scriptsNamed(code, ".")
	case isGo(code):
		found = p.goMains()
	case code.Runtime == "":
		found = append(p.images(), p.goMains()...)
	}
	clues := stems(f.ID, f.Name, f.Code.Handler, p.writtenAbout(f))
	l, ok := best(found, func(l location) int {
		words := stems(withoutExtension(l.file))
		return 3*shared(words, clues) - len(words)
	})
	// One candidate among many functions could be another's, unless its name is the handler's.
	isNamed := f.Code.Runtime != "" && l.goPackage == ""
	return l, ok && (isNamed || isAlone && len(found) == 1 || shared(stems(withoutExtension(l.file)), clues) > 0)
}

// writtenAbout returns the lines of the template that say where a function's code is.
func (p *project) writtenAbout(f stack.Function) string {
	_, file, line := f.Position.Setting("Code")
	lines := strings.Split(p.read(p.name(file)), "\n")
	const reach = 30
	var about []string
	for _, text := range lines[min(max(f.Position.Line-1, 0), len(lines)):min(max(line, f.Position.Line)+reach, len(lines))] {
		if key, value, ok := strings.Cut(strings.ReplaceAll(text, "=", ":"), ":"); ok && codeKey.MatchString(key) {
			about = append(about, value)
		}
		if len(about) > 0 && strings.Contains(text, "Type: AWS::") {
			break
		}
	}
	return strings.Join(about[:min(len(about), 2)], " ")
}

var codeKey = regexp.MustCompile(`(?i)^\W*(CodeUri|Code|S3Key|Key|s3_key|filename|artifact|DockerContext|ImageUri|image_uri)\W*$`)

// scriptsNamed returns the files under a folder that have a handler's module name and define its function.
func (p *project) scriptsNamed(code stack.Code, under string) (found []location) {
	module, export := moduleOf(code), path.Ext(code.Handler)
	for _, sameName := range []bool{true, false} {
		for _, name := range p.files {
			// A bundler often renames its entry to index.
			fits := path.Base(withoutExtension(name)) == path.Base(module) || !sameName && isNode(code) && path.Base(module) == "index"
			if !fits || !slices.Contains(extensionsOf(code), path.Ext(name)) || testFile.MatchString(name) ||
				under != "." && !strings.HasPrefix(name, under+"/") || !p.tokens(name).has(strings.TrimPrefix(export, ".")) {
				continue
			}
			root := p.rootOf(name, module)
			handler := withoutExtension(strings.TrimPrefix(name, root+"/")) + export
			found = append(found, location{code: root, handler: handler, file: name})
		}
		if len(found) > 0 {
			break
		}
	}
	return found
}

// rootOf returns the folder from which a script's imports work.
func (p *project) rootOf(name, module string) string {
	dir := path.Dir(name)
	if path.Ext(name) == ".py" {
		if root, ok := strings.CutSuffix("/"+withoutExtension(name), "/"+module); ok {
			return cmp.Or(strings.TrimPrefix(root, "/"), ".")
		}
		return dir
	}
	for root := dir; ; root = path.Dir(root) {
		if isFile(p.local(root + "/package.json")) {
			return root
		} else if root == "." {
			return dir
		}
	}
}

func (p *project) goMains() (found []location) {
	for _, name := range p.matching(goFile) {
		source := p.read(name)
		if strings.Contains(source, "package main") && strings.Contains(source, "lambda.Start") && !testFile.MatchString(name) {
			found = append(found, location{goPackage: path.Dir(name), file: name})
		}
	}
	return found
}

// images returns the handlers of the Dockerfiles that start from Python or Node, and whose command is a handler.
func (p *project) images() (found []location) {
	for _, name := range p.matching(dockerfile) {
		base, command := lambdaImage.FindStringSubmatch(p.read(name)), imageCommand.FindStringSubmatch(p.read(name))
		if base == nil || command == nil {
			continue
		}
		code := stack.Code{Runtime: "python" + base[2] + base[3], Handler: command[1]}
		if strings.EqualFold(base[1], "node") {
			code.Runtime = "nodejs" + base[2] + ".x"
		}
		for _, l := range p.scriptsNamed(code, path.Dir(name)) {
			l.runtime = code.Runtime
			found = append(found, l)
		}
	}
	return found
}

// apply returns a function's code as the config will change it.
func (l location) apply(p *project, code stack.Code) stack.Code {
	code.Dir, code.Unavailable, code.Inline, code.ESBuild = p.local(cmp.Or(l.code, l.goPackage)), "", "", nil
	code.Handler, code.Runtime = cmp.Or(l.handler, code.Handler), cmp.Or(l.runtime, code.Runtime)
	if l.goPackage != "" {
		code.GoPackage = "."
	}
	return code
}

var missingModule = regexp.MustCompile(`No module named '(\w+)'`)

// withModule puts the folder of a module that a handler could not import on its path, if the project has just one of
// that name. A build script often copies such modules in, or a layer of another stack brings them.
func (a *app) withModule(p plan, t trial) (_ plan, found bool) {
	for _, inv := range cmp.Or(t.journal, &ledger.Journal{}).Invocations {
		name, f := missingModule.FindStringSubmatch(inv.Response), a.stack.Function(inv.Function)
		if name == nil || f == nil {
			continue
		}
		module := regexp.MustCompile(`(^|/)` + name[1] + `(/__init__)?\.py$`)
		files := slices.DeleteFunc(a.matching(module), testFile.MatchString)
		if len(files) != 1 {
			continue
		}
		root := path.Clean(module.ReplaceAllString(files[0], ""))
		folder, _ := filepath.Rel(a.name(f.Code.Dir), root)
		known := filepath.SplitList(cmp.Or(p.functions[f.ID].value.Get("env", "PYTHONPATH").Scalar(), f.Env["PYTHONPATH"]))
		if slices.Contains(known, folder) || folder == "." {
			continue
		}
		a.moduleRoots, a.sources = appendNew(a.moduleRoots, root), map[string]*source{}
		env := object("PYTHONPATH", strings.Join(append(known, folder), ":"))
		return p.withSetting(f.ID, object("env", env), "It imports "+name[1]+", which is taken to be "+files[0]+"."), true
	}
	return p, false
}

// packageToAdd names the edit for each module that a handler could not import, and that the project does not hold.
func (a *app) packageToAdd(t trial) (lines string) {
	for _, inv := range cmp.Or(t.journal, &ledger.Journal{}).Invocations {
		if name, f := missingModule.FindStringSubmatch(inv.Response), a.stack.Function(inv.Function); name != nil && f != nil && f.Code.Inline == "" {
			lines += fmt.Sprintf("\nAdd the package that provides %s to %s.", name[1], a.requirementsOf(a.name(f.Code.Dir)))
		}
	}
	return lines
}

// requirementsOf returns the nearest file in or above a folder that declares Python packages, or else a new one there.
func (p *project) requirementsOf(folder string) string {
	for dir := folder; ; dir = path.Dir(dir) {
		for _, name := range []string{"requirements.txt", "pyproject.toml", "Pipfile"} {
			if isFile(p.local(path.Join(dir, name))) {
				return path.Join(dir, name)
			}
		}
		if dir == "." {
			return path.Join(folder, "requirements.txt")
		}
	}
}

// buildStep says how to get the code of a function whose sources were not found.
func (p *project) buildStep(f stack.Function) string {
	remedy := fmt.Sprintf("set functions.%s.code to the folder of its sources", f.ID)
	for _, name := range p.matching(packageJSON) {
		if dir := path.Dir(name); isNode(f.Code) && parse(p.read(name)).Get("scripts", "build") != nil {
			command := fmt.Sprintf("%s install && %[1]s run build", p.nodeManager(dir))
			if dir != "." {
				command = "cd " + shellWord(dir) + " && " + command
			}
			return "run `" + command + "`, or " + remedy
		}
	}
	if regexp.MustCompile(`(?m)^build:`).MatchString(p.read("Makefile")) {
		return "run `make build`, or " + remedy
	}
	return remedy
}
