package host

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var python = language{
	release: regexp.MustCompile(`(?:^|[^\d.])3\.(\d+)`),
	oldest:  9,
	exact:   func(release int) []string { return []string{fmt.Sprintf("python3.%d", release)} },
	usual:   "python3",
	installed: []string{
		".pyenv/versions/3.*/bin/python3", ".local/share/uv/python/cpython-3.*/bin/python3",
		".local/share/mise/installs/python/3.*/bin/python3", ".asdf/installs/python/3.*/bin/python3",
	},
	// A Python that was built without ssl or ctypes cannot run the bootstrap.
	probe: []string{"-I", "-S", "-c", "import sys, _ssl, _ctypes; print('%d.%d.%d' % sys.version_info[:3]); print(sys.executable)"},
}

// pythonSurvey is what survey.py finds by reading a handler's source.
type pythonSurvey struct {
	// Imports are the modules that the function's own files import from elsewhere.
	Imports []string `json:"imports"`
	// Services are the AWS services that it names to boto3.
	Services []string `json:"services"`
	// Methods are the names of all that it calls, among them the operations of those services.
	Methods []string `json:"methods"`
	// Hashes is set if it calls hash(), whose results differ between real processes but not between forks.
	Hashes bool `json:"hashes"`
	// Missing are the top-level modules that are neither beside the code nor in the standard library.
	Missing []string `json:"missing"`
	// Vendored are the top-level modules that an installer has put beside the code.
	Vendored []string `json:"vendored"`
	// ImportsByName is set if it computes the name of a module.
	ImportsByName bool `json:"importsByName"`
}

func (p *Program) preparePython(ctx context.Context) (Runtime, error) {
	asked := p.function.Code.Runtime
	found, ok := p.host.nearestInterpreter(ctx, python, asked, p.dir)
	if !ok {
		return nil, fmt.Errorf("it needs %s, and there is no Python 3.%d or later on PATH; install one", asked, python.oldest)
	}
	if found.release != python.releaseOf(asked) {
		p.note("%s asked for; running on Python %s", asked, found.version)
	}
	path, manifests := p.pythonFolders()
	build, err := p.newPythonBuild(found, manifests)
	if err != nil {
		return nil, err
	}
	path = append(path, build.localFolders()...)
	survey, err := p.surveyPython(ctx, found, path)
	if err != nil {
		return nil, err
	}
	var packages []string
	for _, module := range survey.Imports {
		top, _, _ := strings.Cut(module, ".")
		packages = append(packages, top)
	}
	if err := p.refuseDrivers(packages, pythonDrivers); err != nil {
		return nil, err
	}
	if err := build.install(ctx, survey); err != nil {
		return nil, err
	}
	path = append(path, build.sites...)
	if err := p.refuseNativeClients(path); err != nil {
		return nil, err
	}
	if p.host.options.Debug != nil {
		if err := build.installSome(ctx, p.dir, []string{"debugpy"}, nil); err != nil {
			return nil, err
		}
		path = append(path, build.sites[len(build.sites)-1])
	}

	// Like Lambda, the handler sees none of the machine's site-packages (-S), and writes no bytecode (-B).
	argv := []string{found.path, "-S", "-B", "-u", "-X", "utf8", p.host.bootstrap("python", "bootstrap.py")}
	r := &pythonRuntime{executable: executable{p, argv}, path: path, installed: cacheDir()}
	if p.host.options.Cold || survey.Hashes {
		return r, nil
	}
	if r.zygote, err = r.startZygote(ctx, survey); ctx.Err() != nil {
		r.close()
		return nil, ctx.Err()
	} else if err != nil {
		p.note("every process starts cold, because preloading failed: %v", err)
	}
	return r, nil
}

// pythonRuntime forks its processes from a zygote, if it has one.
type pythonRuntime struct {
	executable
	// path is where modules are looked for.
	path []string
	// installed holds the packages, whose lines are not counted.
	installed string
	zygote    *zygote
}

func (r *pythonRuntime) adjustEnv(env map[string]string, of instance) {
	// Only Python gets this one: the Go SDK refuses it beside an HTTP client of the handler's own.
	env["AWS_CA_BUNDLE"] = r.program.host.caFile()
	env["AFTERMATH_PATH"] = strings.Join(r.path, string(os.PathListSeparator))
	env["AFTERMATH_INSTALLED"] = r.installed
	delete(env, "PYTHONPATH")
	if env["PYTHONHASHSEED"] == "" {
		env["PYTHONHASHSEED"] = fmt.Sprint(uint32(of.seed))
	}
}

func (r *pythonRuntime) start(env map[string]string, launch Launch) (lease, error) {
	if r.zygote == nil {
		return r.executable.start(env, launch)
	}
	return r.program.host.startOwnChild(func(output *os.File) (forked, error) { return r.zygote.fork(env, output) })
}

func (r *pythonRuntime) close() {
	if r.zygote != nil {
		r.zygote.close()
	}
}

// pythonFolders returns where modules are looked for, in Lambda's order, and where requirements may be declared.
func (p *Program) pythonFolders() (path, manifests []string) {
	path = append([]string{p.dir}, p.searchPath("PYTHONPATH")...)
	manifests = []string{p.dir}
	for _, layer := range slices.Backward(p.layers) {
		if layer.Dir == "" {
			continue
		}
		built := filepath.Join(layer.Dir, "python")
		sites, _ := filepath.Glob(filepath.Join(built, "lib", "python3*", "site-packages"))
		path = append(append(path, sites...), built)
		if layer.BuildMethod != "" || !exists(built) {
			path = append(path, layer.Dir)
		}
		manifests = append(manifests, layer.Dir, built)
	}
	// A project often declares its dependencies once, above its functions.
	return path, append(manifests, ancestors(p.dir)[1:]...)
}

func (p *Program) surveyPython(ctx context.Context, with interpreter, path []string) (survey pythonSurvey, err error) {
	question, _ := json.Marshal(map[string]any{"handler": p.function.Code.Handler, "path": path})
	answer, err := p.host.runTool(ctx, p.scratch, nil, with.path, "-I", "-B", p.host.bootstrap("python", "survey.py"), string(question))
	if err != nil {
		return survey, fmt.Errorf("cannot read its source: %w", err)
	}
	return survey, json.Unmarshal([]byte(answer), &survey)
}
