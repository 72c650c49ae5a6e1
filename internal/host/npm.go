package host

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// declaredPackage is a dependency in a package.json.
type declaredPackage struct {
	version string
	// dir is the folder of that package.json.
	dir string
	// deployed is set for the function's and its layers' own dependencies, as against tools and a parent folder's.
	deployed bool
}

// installImports installs the packages that the handler imports and lacks, if they are declared or
// if Lambda would provide them. What is installed may import more, so it looks again until nothing is new.
func (b *nodeBuild) installImports(ctx context.Context, source string) error {
	declared, err := b.declaredPackages(filepath.Dir(source))
	if err != nil {
		return err
	}
	monorepo, err := findWorkspace(filepath.Dir(source))
	if err != nil {
		return err
	}
	linked := filepath.Join(b.scratch, "linked", "node_modules")
	present := slices.Clone(b.modules)
	wanted := map[string]string{}
	for {
		graph := b.survey(source)
		if err := b.refuseDrivers(graph.packages, nodeDrivers); err != nil {
			return err
		}
		// Code from elsewhere in a monorepo declares its own dependencies.
		slices.Sort(graph.lacking)
		for _, importer := range slices.Compact(graph.lacking) {
			for _, dir := range ancestors(importer) {
				if err := readPackage(dir, false, declared); err != nil {
					return err
				}
			}
		}
		missing := graph.missing
		for name, dependency := range declared {
			// Libraries import SDK clients as optional peers, so asking for them now saves a second round.
			if dependency.deployed && (graph.dynamic != "" || len(graph.missing) > 0 && isBundledSDK(name)) && !b.hasPackage(name) {
				missing = append(missing, name)
			}
		}
		grew := false
		for _, name := range missing {
			dependency, isDeclared := declared[name]
			dependency = monorepo.resolve(name, dependency)
			folder, isLocal := strings.CutPrefix(dependency.version, "file:")
			switch {
			case wanted[name] != "" || exists(filepath.Join(linked, name)) || strings.HasPrefix(dependency.version, "workspace:"):
				continue
			case isLocal && !filepath.IsAbs(folder) && !isFile(filepath.Join(dependency.dir, folder)):
				// The user edits such a package, so it must not be cached.
				if err := b.linkPackage(filepath.Join(dependency.dir, folder), filepath.Join(linked, name), declared); err != nil {
					return err
				}
				present = append(present, linked)
			case isLocal && !filepath.IsAbs(folder):
				wanted[name] = "file:" + filepath.Join(dependency.dir, folder)
			case isDeclared:
				wanted[name] = cmp.Or(dependency.version, "*")
			case b.lambdaProvides(name):
				wanted[name] = "latest"
			default:
				continue
			}
			grew = true
		}
		if !grew {
			return ctx.Err()
		}
		b.modules = slices.Compact(slices.Clone(present))
		if len(wanted) > 0 {
			installed, err := b.npmInstall(ctx, wanted)
			if err != nil {
				return err
			}
			b.modules = append(b.modules, installed)
		}
	}
}

func (b *nodeBuild) linkPackage(folder, link string, declared map[string]declaredPackage) error {
	if !exists(folder) {
		return fmt.Errorf("its package.json names the folder %s, which is not there", folder)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(folder, link)); err != nil {
		return err
	}
	return readPackage(folder, true, declared)
}

func isBundledSDK(name string) bool {
	return strings.HasPrefix(name, "@aws-sdk/") || strings.HasPrefix(name, "@smithy/")
}

func (b *nodeBuild) lambdaProvides(name string) bool {
	if name == "aws-sdk" {
		return node.releaseOf(b.function.Code.Runtime) <= 16
	}
	return isBundledSDK(name) || strings.HasPrefix(name, "@aws-lambda-powertools/") && slices.ContainsFunc(b.layers, isPowertools)
}

func (b *nodeBuild) hasPackage(name string) bool {
	return exists(filepath.Join(b.dir, "node_modules", name)) ||
		slices.ContainsFunc(b.modules, func(dir string) bool { return exists(filepath.Join(dir, name)) })
}

// declaredPackages reads each package.json from the entry's folder upwards, and the layers'. The nearest wins.
func (b *nodeBuild) declaredPackages(from string) (map[string]declaredPackage, error) {
	var own, above []string
	for _, dir := range ancestors(from) {
		if len(dir) >= len(b.dir) {
			own = append(own, dir)
		} else if !strings.HasPrefix(b.dir, b.scratch) {
			above = append(above, dir)
		}
	}
	declared := map[string]declaredPackage{}
	for _, dir := range append(own, b.layerRoots()...) {
		if err := readPackage(dir, true, declared); err != nil {
			return nil, err
		}
	}
	for _, dir := range above {
		if err := readPackage(dir, false, declared); err != nil {
			return nil, err
		}
	}
	return declared, nil
}

func readPackage(dir string, deployed bool, into map[string]declaredPackage) error {
	var manifest struct{ Dependencies, OptionalDependencies, DevDependencies map[string]string }
	var lock struct {
		Packages map[string]struct{ Version string }
	}
	if err := errors.Join(readJSON(filepath.Join(dir, "package.json"), &manifest), readJSON(filepath.Join(dir, "package-lock.json"), &lock)); err != nil {
		return err
	}
	for i, dependencies := range []map[string]string{manifest.Dependencies, manifest.OptionalDependencies, manifest.DevDependencies} {
		for name, version := range dependencies {
			// Paths, aliases and repositories are not plain versions, and stay as they are.
			if locked := lock.Packages["node_modules/"+name].Version; locked != "" && !strings.ContainsAny(version, ":/") {
				version = locked
			}
			if _, known := into[name]; !known {
				into[name] = declaredPackage{version: version, dir: dir, deployed: deployed && i == 0}
			}
		}
	}
	return nil
}

// readJSON leaves into alone if there is no such file. Like npm, it allows a byte-order mark.
func readJSON(path string, into any) error {
	content, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		return nil
	} else if err != nil {
		return err
	}
	content = bytes.TrimPrefix(content, []byte("\uFEFF"))
	err = json.Unmarshal(content, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: %w", path, 1+bytes.Count(content[:syntax.Offset], []byte("\n")), err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (b *nodeBuild) npmInstall(ctx context.Context, versions map[string]string) (string, error) {
	names := slices.Sorted(maps.Keys(versions))
	manifest, _ := json.Marshal(map[string]any{"private": true, "dependencies": versions})
	dir, err := cached(ctx, "node", []string{runtime.GOOS, runtime.GOARCH, string(manifest)}, func(dir string) error {
		npm, err := exec.LookPath("npm")
		if err != nil {
			return errors.New("there is no npm on PATH")
		}
		b.host.progress("installing %s", strings.Join(names, ", "))
		if err := writeFile(filepath.Join(dir, "package.json"), manifest); err != nil {
			return err
		}
		// --force, because a part of a project's dependencies may lack what settles a conflict of peers.
		_, err = b.host.runTool(ctx, dir, nil, npm, "install", "--prefix", dir, "--force", "--ignore-scripts",
			"--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error")
		return err
	})
	if err != nil {
		return "", &InstallError{Packages: names, Err: err}
	}
	return filepath.Join(dir, "node_modules"), nil
}
