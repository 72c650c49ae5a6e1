package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// nodeProject is what one install serves: a workspace, or a package that stands alone.
//
// Its own package manager installs it, from a copy of its manifests and lockfile in the cache. The copies declare
// only what is wanted, and every manager keeps the locked versions of what remains, indirect ones included.
type nodeProject struct {
	workspace
	// near is the folder whose registry settings come first.
	near     string
	packages []*nodePackage
	// unavailable are the packages that a failed install named. They are left out, unless they are imported.
	unavailable []string
	// partial is set once that has not helped, so that only what is imported is tried.
	partial bool
	// installed is its cache entry.
	installed string
}

// packageManager is npm, pnpm or Yarn.
type packageManager struct {
	lockfile string
	// npmPackage holds its program. It is empty for npm, which comes with Node.
	npmPackage, version, program string
	arguments, env               []string
}

var (
	// --force, because a part of a project's dependencies may lack what settles a conflict of peers.
	npm = packageManager{lockfile: "package-lock.json", program: "npm", arguments: []string{
		"install", "--prefix=.", "--force", "--ignore-scripts", "--include=dev", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error",
	}}
	pnpm = packageManager{lockfile: "pnpm-lock.yaml", npmPackage: "pnpm", version: "10", program: "pnpm", arguments: []string{
		"install", "--no-frozen-lockfile", "--ignore-scripts", "--ignore-pnpmfile", "--prod=false", "--reporter=append-only", "--loglevel=error",
		"--config.node-linker=hoisted", "--config.package-import-method=clone-or-copy", "--config.update-notifier=false",
		"--config.strict-peer-dependencies=false", "--config.allow-unused-patches=true", "--config.allow-non-applied-patches=true",
	}}
	yarnClassic = packageManager{lockfile: "yarn.lock", npmPackage: "yarn", version: "1", program: "yarn", arguments: []string{
		"install", "--ignore-scripts", "--ignore-engines", "--non-interactive", "--production=false", "--silent",
	}, env: []string{"YARN_IGNORE_PATH=1"}}
	yarnModern = packageManager{lockfile: "yarn.lock", npmPackage: "@yarnpkg/cli-dist", version: "4", program: "yarn", arguments: []string{
		"install", "--mode=skip-build",
	}, env: []string{"YARN_IGNORE_PATH=1", "YARN_NODE_LINKER=node-modules", "YARN_ENABLE_IMMUTABLE_INSTALLS=0", "YARN_ENABLE_TELEMETRY=0"}}

	// pnpmReleases gives the last release that reads an old lockfile, by how that begins.
	pnpmReleases = map[string]string{"5": "7", "6": "8"}
	pnpmLockfile = regexp.MustCompile(`^lockfileVersion: '?(\d+)`)
)

// manager returns the tool that wrote the project's lockfile, and that file's content.
func (project *nodeProject) manager() (packageManager, []byte, error) {
	var manifest struct{ PackageManager string }
	if err := readJSON(filepath.Join(project.root, "package.json"), &manifest); err != nil {
		return npm, nil, err
	}
	shrinkwrap := npm
	shrinkwrap.lockfile = "npm-shrinkwrap.json"
	candidates := []packageManager{shrinkwrap, npm, pnpm, yarnClassic}
	// A project that has changed its manager often keeps the old lockfile.
	if i := slices.IndexFunc(candidates, func(m packageManager) bool { return strings.HasPrefix(manifest.PackageManager, m.program+"@") }); i > 0 {
		candidates = slices.Insert(candidates, 0, candidates[i])
	}
	for _, m := range candidates {
		lock, err := readText(filepath.Join(project.root, m.lockfile))
		if old := pnpmLockfile.FindSubmatch(lock); old != nil {
			m.version = cmp.Or(pnpmReleases[string(old[1])], m.version)
		} else if m.program == "yarn" && strings.Contains(string(lock), "__metadata:") {
			m = yarnModern
		}
		if lock != nil || err != nil {
			return m, lock, err
		}
	}
	if isFile(filepath.Join(project.root, "pnpm-workspace.yaml")) {
		return pnpm, nil, nil
	}
	return npm, nil, nil
}

// installProject returns the node_modules folders that hold what the project's packages want.
func (b *nodeBuild) installProject(ctx context.Context, project *nodeProject) (modules []string, err error) {
	names := project.fetched()
	if len(names) == 0 {
		return nil, nil
	}
	manager, lock, err := project.manager()
	if err != nil {
		return nil, err
	}
	dirs := ancestors(project.near)
	for _, p := range project.packages[1:] {
		dirs = append(dirs, p.dir)
	}
	settings, err := readNpmSettings(dirs, manager.program == "yarn")
	if err != nil {
		return nil, &InstallError{Packages: names, Err: err}
	}
	files, err := project.copies(manager, lock)
	if err != nil {
		return nil, err
	}
	project.installed, err = b.runManager(ctx, manager, settings, files, names)
	if err != nil {
		if len(settings.unset) > 0 {
			err = fmt.Errorf("%w\nThe registry's credentials need the variable %s, which is not set", err, settings.unset[0])
		}
		failure := &InstallError{Packages: names, Settings: settings.files, Err: err}
		for _, name := range names {
			if regexp.MustCompile(`[\s/'"]` + regexp.QuoteMeta(name) + `[\s/@.:'"]`).MatchString(err.Error()) {
				project.unavailable = append(project.unavailable, name)
			}
		}
		if rest := project.fetched(); len(rest) < len(names) && ctx.Err() == nil {
			left := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(rest, name) })
			b.note("%s, which it does not import, is left out: %v", listed(left), failure)
			return b.installProject(ctx, project)
		}
		if project.partial = true; len(project.fetched()) == len(names) || ctx.Err() != nil {
			return nil, failure
		}
		b.note("only the packages that it imports are installed: %v", failure)
		return b.installProject(ctx, project)
	}
	for _, p := range project.packages {
		modules = append(modules, filepath.Join(project.installed, relative(project.root, p.dir), "node_modules"))
	}
	modules = append(modules, filepath.Join(project.installed, "node_modules"))
	return slices.DeleteFunc(slices.Compact(modules), func(dir string) bool { return !exists(dir) }), nil
}

// fetched returns the wanted packages that the manager has to provide.
func (project *nodeProject) fetched() (names []string) {
	for _, p := range project.packages {
		names = append(names, slices.DeleteFunc(p.wanted(), p.isLinked)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (p *nodePackage) isLinked(name string) bool {
	path := p.localPath(name)
	return path != "" && !isFile(path) || strings.HasPrefix(p.declared(name), "workspace:")
}

// copies returns the files that the manager is to see, by their paths from the root.
func (project *nodeProject) copies(manager packageManager, lock []byte) (map[string][]byte, error) {
	files := map[string][]byte{}
	if lock != nil {
		files[manager.lockfile] = lock
	}
	var written map[string]any
	if err := readJSON(filepath.Join(project.root, "package.json"), &written); err != nil {
		return nil, err
	}
	root := &nodePackage{dir: project.root, project: project}
	if err := readJSON(filepath.Join(project.root, "package.json"), &root.manifest); err != nil {
		return nil, err
	}
	manifests := map[string]map[string]any{".": {}}
	var members []string
	for _, p := range project.packages {
		dir := filepath.Clean(relative(project.root, p.dir))
		manifest, err := p.copy(files)
		if err != nil {
			return nil, err
		}
		if manifests[dir] = manifest; dir != "." {
			manifest["name"], manifest["version"] = cmp.Or(p.manifest.Name, filepath.Base(dir)), cmp.Or(p.manifest.Version, "0.0.0")
			members = append(members, dir)
		}
	}
	top := manifests["."]
	top["private"] = true
	for _, key := range []string{"overrides", "resolutions", "pnpm"} {
		if written[key] != nil {
			top[key] = root.spellOut(written[key])
		}
	}
	if len(members) > 0 && manager.program != "pnpm" {
		top["workspaces"] = members
	}
	for dir, manifest := range manifests {
		files[filepath.Join(dir, "package.json")], _ = json.Marshal(manifest)
	}
	if manager.program == "pnpm" {
		files["pnpm-workspace.yaml"] = project.pnpmWorkspace(members)
	}
	patches, _ := filesWithSuffix(filepath.Join(project.root, "patches"), ".patch")
	yarnPatches, _ := filesWithSuffix(filepath.Join(project.root, ".yarn", "patches"), ".patch")
	for _, path := range append(patches, yarnPatches...) {
		files[relative(project.root, path)], _ = os.ReadFile(path)
	}
	return files, nil
}

// copy returns a manifest that declares only what is wanted, and adds the archives that it names to files.
func (p *nodePackage) copy(files map[string][]byte) (map[string]any, error) {
	sections := map[string]map[string]string{"dependencies": {}, "optionalDependencies": {}, "devDependencies": {}}
	for _, name := range slices.DeleteFunc(p.wanted(), p.isLinked) {
		version := cmp.Or(p.declared(name), "latest")
		if archive := p.localPath(name); archive != "" {
			content, err := os.ReadFile(archive)
			if err != nil {
				return nil, err
			}
			copied := filepath.Join("archives", name, filepath.Base(archive))
			version, files[filepath.Join(relative(p.project.root, p.dir), copied)] = "file:"+copied, content
		}
		// A lockfile knows a package by its section too.
		section := "dependencies"
		if _, ok := p.manifest.OptionalDependencies[name]; ok {
			section = "optionalDependencies"
		} else if _, ok := p.manifest.Dependencies[name]; !ok && p.declared(name) != "" {
			section = "devDependencies"
		}
		sections[section][name] = version
	}
	manifest := map[string]any{}
	for name, section := range sections {
		manifest[name] = section
	}
	return manifest, nil
}

// spellOut replaces each "$name" of an override with that dependency's version, since the copy may not declare it.
func (p *nodePackage) spellOut(value any) any {
	switch value := value.(type) {
	case string:
		if name, ok := strings.CutPrefix(value, "$"); ok {
			return cmp.Or(p.declared(name), value)
		}
	case map[string]any:
		for key, inner := range value {
			value[key] = p.spellOut(inner)
		}
	}
	return value
}

// pnpmWorkspace keeps the settings that choose versions.
func (project *nodeProject) pnpmWorkspace(members []string) []byte {
	var written map[string]any
	content, _ := readText(filepath.Join(project.root, "pnpm-workspace.yaml"))
	_ = yaml.Unmarshal(content, &written) // findWorkspace has read it
	kept := map[string]any{"packages": append(members, ".")}
	for _, key := range []string{"catalog", "catalogs", "overrides", "patchedDependencies", "packageExtensions", "minimumReleaseAge"} {
		if written[key] != nil {
			kept[key] = written[key]
		}
	}
	content, _ = yaml.Marshal(kept)
	return content
}

// runManager installs from some files, and returns the cache entry.
func (b *nodeBuild) runManager(
	ctx context.Context, m packageManager, settings npmSettings, files map[string][]byte, names []string,
) (string, error) {
	private := settings.asFiles()
	key := append(settings.ofUser(), runtime.GOOS, runtime.GOARCH, m.npmPackage, m.version, string(private[".npmrc"]))
	for _, name := range slices.Sorted(maps.Keys(files)) {
		key = append(key, name, string(files[name]))
	}
	if err, failed := b.host.failedInstalls.Load(strings.Join(key, "\x00")); failed {
		return "", err.(error)
	}
	installed, err := cached(ctx, "node", key, func(dir string) error {
		program, err := b.findManager(ctx, m, settings)
		if err != nil {
			return err
		}
		b.host.progress("installing %s with %s", listed(names), m.program)
		for name, content := range files {
			err = errors.Join(err, writeFile(filepath.Join(dir, name), content))
		}
		for name, content := range private {
			// These hold tokens, and a cache is often shared.
			defer os.Remove(filepath.Join(dir, name))
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		}
		if err == nil {
			_, err = b.host.runTool(ctx, dir, m.env, append([]string{program}, m.arguments...)...)
		}
		return err
	})
	if err != nil && ctx.Err() == nil {
		b.host.failedInstalls.Store(strings.Join(key, "\x00"), err)
	}
	return installed, err
}

// findManager fetches pnpm and Yarn from the project's registry, since the lockfile decides which release can read it.
func (b *nodeBuild) findManager(ctx context.Context, m packageManager, settings npmSettings) (string, error) {
	if m.npmPackage == "" {
		path, err := exec.LookPath(m.program)
		if err != nil {
			return "", errors.New("there is no npm on PATH")
		}
		return path, nil
	}
	if path, err := exec.LookPath(m.program); err == nil {
		// Corepack's stand-in would fetch the real one from the public registry.
		if version, _ := b.host.runTool(ctx, b.scratch, []string{"COREPACK_ENABLE_NETWORK=0"}, path, "--version"); strings.HasPrefix(version, m.version+".") {
			return path, nil
		}
	}
	dir, err := b.installTool(ctx, m.npmPackage, m.version, settings)
	return filepath.Join(dir, ".bin", m.program), err
}

// installTool returns a node_modules folder with a package that the build needs, and the handler does not.
func (b *nodeBuild) installTool(ctx context.Context, name, version string, settings npmSettings) (string, error) {
	manifest, _ := json.Marshal(map[string]any{"private": true, "dependencies": map[string]string{name: version}})
	dir, err := b.runManager(ctx, npm, settings, map[string][]byte{"package.json": manifest}, []string{name})
	return filepath.Join(dir, "node_modules"), err
}
