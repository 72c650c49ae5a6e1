package host

import (
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var node = language{
	release: regexp.MustCompile(`(?:^|nodejs|/v?)(\d+)\.`),
	oldest:  18,
	exact:   func(int) []string { return nil },
	usual:   "node",
	installed: []string{
		".nvm/versions/node/v*/bin/node", ".volta/tools/image/node/*/bin/node",
		".local/share/mise/installs/node/*/bin/node", ".asdf/installs/nodejs/*/bin/node",
	},
	probe: []string{"-p", "process.versions.node + '\\n' + process.execPath"},
}

var (
	javaScript = []string{".js", ".mjs", ".cjs"}
	typeScript = []string{".ts", ".mts", ".cts", ".tsx"}
)

// nodeBuild is a Node function on its way to being a Program.
type nodeBuild struct {
	*Program
	node interpreter
	// modules are the node_modules folders beyond the function's own, in the order of search.
	modules []string
	// transpiled holds the scripts that TypeScript itself had to make, by the paths of their sources.
	transpiled map[string]string
}

func (p *Program) prepareNode(ctx context.Context) (Runtime, error) {
	code := p.function.Code
	found, ok := p.host.nearestInterpreter(ctx, node, code.Runtime, p.dir)
	if !ok {
		return nil, fmt.Errorf("it needs %s, and there is no Node %d or later on PATH; install one from https://nodejs.org", code.Runtime, node.oldest)
	}
	if found.release != node.releaseOf(code.Runtime) {
		p.note("%s asked for; running on Node %s", code.Runtime, found.version)
	}
	// The export may be nested, so the module's name ends at the first dot of the last element.
	folder, last := path.Split(code.Handler)
	name, export, ok := strings.Cut(last, ".")
	if !ok {
		return nil, fmt.Errorf("its Handler %q must be written as file.export", code.Handler)
	}
	b := &nodeBuild{Program: p, node: found}
	source, err := b.findEntry(folder + name)
	if err != nil {
		return nil, err
	}
	b.findModules()
	if err := b.installImports(ctx, source); err != nil {
		return nil, err
	}
	if err := b.transpileDecorated(ctx, source); err != nil {
		return nil, err
	}
	entry, err := b.stage(source, folder+name)
	if err != nil {
		return nil, err
	}

	argv := []string{found.path, p.host.bootstrap("node", "bootstrap.cjs"), entry, export}
	r := &nodeRuntime{executable: executable{p, argv}, modules: b.modules}
	if p.host.options.Cold {
		return r, nil
	}
	if bundle, err := b.bundle(entry); err != nil {
		p.note("every process starts cold, because the code cannot be bundled: %v", err)
	} else {
		r.argv = append(r.argv, bundle)
		r.pool = newNodePool(r.executable)
	}
	return r, nil
}

// nodeRuntime lends its processes a Node that has run before, if the code could be bundled.
type nodeRuntime struct {
	executable
	modules []string
	pool    *nodePool
}

func (r *nodeRuntime) adjustEnv(env map[string]string, _ instance) {
	env["NODE_PATH"] = strings.Join(r.modules, string(os.PathListSeparator))
	// The SDK's warning would be about this machine's Node, and not Lambda's.
	env["AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED"] = "true"
	// Node spends as long on this variable as on the rest of its start. The bootstrap trusts the
	// authority itself, and sets the variable again.
	delete(env, "NODE_EXTRA_CA_CERTS")
}

func (r *nodeRuntime) start(env map[string]string, launch Launch) (lease, error) {
	if r.pool == nil || launch.RealTime {
		return r.executable.start(env, launch)
	}
	w, err := r.pool.lend(env, !launch.CanWait)
	return loan{r.pool, w}, err
}

// findEntry returns the source file of the handler's module.
func (b *nodeBuild) findEntry(module string) (string, error) {
	stems := []string{module}
	if metadata := b.function.Code.ESBuild; metadata != nil && len(metadata.EntryPoints) > 0 {
		named := slices.IndexFunc(metadata.EntryPoints, func(entry string) bool {
			return strings.TrimSuffix(path.Base(entry), path.Ext(entry)) == path.Base(module)
		})
		stems = []string{metadata.EntryPoints[max(named, 0)]}
	}
	extensions := slices.Concat(javaScript, typeScript, []string{""})
	if b.function.Code.ESBuild != nil {
		extensions = slices.Concat([]string{""}, typeScript, javaScript)
	}
	// A handler in the compiler's output folder has its source beside that folder, or under src.
	if output, rest, ok := strings.Cut(path.Clean(module), "/"); ok && slices.Contains([]string{"dist", "build", "lib", "out"}, output) {
		stems = append(stems, "src/"+rest, rest)
	}
	for i, stem := range stems {
		for _, extension := range extensions {
			if file := filepath.Join(b.dir, stem+extension); isFile(file) {
				if i > 0 {
					b.note("%s has not been built; running %s", module, stem+extension)
				}
				return file, nil
			}
		}
	}
	return "", fmt.Errorf("there is no JavaScript or TypeScript file for %s in %s; check the function's Handler and CodeUri, or build it first", stems[0], b.dir)
}

func (b *nodeBuild) findModules() {
	candidates := b.searchPath("NODE_PATH")
	for _, root := range b.layerRoots() {
		candidates = append(candidates, filepath.Join(root, fmt.Sprint("node", b.node.release), "node_modules"), filepath.Join(root, "node_modules"))
	}
	// Workspaces keep their packages above the function.
	for _, dir := range ancestors(b.dir)[1:] {
		candidates = append(candidates, filepath.Join(dir, "node_modules"))
	}
	b.modules = slices.DeleteFunc(candidates, func(dir string) bool { return !exists(dir) })
}

// layerRoots are the folders that Lambda would merge into /opt/nodejs, the winning one first.
func (b *nodeBuild) layerRoots() (roots []string) {
	for _, layer := range slices.Backward(b.layers) {
		if built := filepath.Join(layer.Dir, "nodejs"); layer.Dir != "" && exists(built) {
			roots = append(roots, built)
		} else if layer.Dir != "" {
			roots = append(roots, layer.Dir)
		}
	}
	return roots
}

// inLayer returns where a path under /opt is on this machine, or "".
func (b *nodeBuild) inLayer(opt string) string {
	var candidates []string
	if rest, ok := strings.CutPrefix(opt, "/opt/nodejs"); ok {
		for _, root := range b.layerRoots() {
			candidates = append(candidates, filepath.Join(root, rest))
		}
	}
	for _, layer := range slices.Backward(b.layers) {
		if layer.Dir != "" {
			candidates = append(candidates, filepath.Join(layer.Dir, strings.TrimPrefix(opt, "/opt")))
		}
	}
	for _, candidate := range candidates {
		if slices.ContainsFunc([]string{"", ".js", ".json", ".ts"}, func(extension string) bool { return exists(candidate + extension) }) {
			return candidate
		}
	}
	return ""
}

// stage lays the function out as Lambda would get it, makes that the task root, and returns its entry.
// An ES module finds packages only in the folders above it, so the task root lies below one for each of b.modules.
func (b *nodeBuild) stage(source, module string) (string, error) {
	task := filepath.Join(b.scratch, "stage")
	for _, modules := range slices.Backward(slices.Concat([]string{filepath.Join(b.dir, "node_modules")}, b.modules)) {
		task = filepath.Join(task, "task")
		if err := os.MkdirAll(task, 0o755); err != nil {
			return "", err
		}
		if err := os.Symlink(modules, filepath.Join(task, "node_modules")); err != nil {
			return "", err
		}
	}
	var entry string
	var err error
	if b.function.Code.ESBuild != nil || slices.Contains(typeScript, filepath.Ext(source)) {
		entry, err = b.compile(source, filepath.Join(task, module))
	} else {
		entry, err = filepath.Join(task, relative(b.dir, source)), b.copyCode(task)
	}
	b.dir = task
	return entry, err
}

var optPath = regexp.MustCompile(`['"]/opt/[^'"\n]+['"]`)

// pointAtLayers rewrites the quoted paths under /opt that a layer has.
func (b *nodeBuild) pointAtLayers(script []byte) []byte {
	if len(b.layers) == 0 {
		return script
	}
	return optPath.ReplaceAllFunc(script, func(quoted []byte) []byte {
		if local := b.inLayer(string(quoted[1 : len(quoted)-1])); local != "" {
			return []byte(jsString(local))
		}
		return quoted
	})
}

// copyCode copies scripts, since Node resolves imports from a file's real place, and links to the rest.
func (b *nodeBuild) copyCode(task string) error {
	return filepath.WalkDir(b.dir, func(from string, entry fs.DirEntry, err error) error {
		if err != nil || from == b.dir {
			return err
		}
		to := filepath.Join(task, relative(b.dir, from))
		switch name := entry.Name(); {
		case name == "node_modules" || entry.IsDir() && (name[0] == '.' || from == b.host.root):
			if err := os.Symlink(from, to); err != nil && !os.IsExist(err) {
				return err
			}
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		case entry.IsDir():
			return os.Mkdir(to, 0o755)
		case name != "package.json" && !slices.Contains(javaScript, filepath.Ext(name)) || !isFile(from):
			return os.Symlink(from, to)
		}
		script, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		if b.host.options.Debug != nil && entry.Name() != "package.json" {
			// Breakpoints are set in the original.
			script = fmt.Appendf(script, "\n//# sourceURL=%s\n", &url.URL{Scheme: "file", Path: from})
		}
		return os.WriteFile(to, b.pointAtLayers(script), 0o644)
	})
}
