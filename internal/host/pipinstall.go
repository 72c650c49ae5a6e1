package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// installSome installs requirements from the indexes that hold in a folder, and adds them to the function's path.
func (b *pythonBuild) installSome(ctx context.Context, dir string, requirements, constraints []string) error {
	if len(requirements) == 0 {
		return nil
	}
	slices.Sort(requirements)
	requirements = slices.Compact(requirements)
	key := slices.Concat(requirements, []string{""}, constraints)
	for _, archive := range slices.DeleteFunc(slices.Clone(requirements), func(r string) bool { return !filepath.IsAbs(r) }) {
		content, _ := os.ReadFile(archive)
		key = append(key, string(content))
	}
	return b.addSite(ctx, dir, requirements, key, func(indexes *pythonIndexes, site string) error {
		if indexes.needsUV() || !b.hasPip(ctx) {
			return b.runUVPip(ctx, indexes, site, requirements, constraints)
		}
		return b.runPip(ctx, indexes, site, requirements, constraints)
	})
}

// addSite has fill install into a cache entry, unless that has been done with the same indexes.
func (b *pythonBuild) addSite(
	ctx context.Context, dir string, requirements, key []string, fill func(indexes *pythonIndexes, site string) error,
) error {
	var names []string
	for _, requirement := range requirements {
		names = append(names, strings.TrimSpace(hashOption.ReplaceAllString(strings.Split(requirement, ";")[0], "")))
	}
	if within(dir, b.scratch) {
		dir = b.origin()
	}
	indexes, err := readPythonIndexes(dir)
	if err != nil {
		return &InstallError{Packages: names, Err: err}
	}
	entry, err := cached(ctx, "python", b.cacheKey(&indexes, key...), func(entry string) error {
		b.host.progress("installing %s", listed(names))
		return fill(&indexes, filepath.Join(entry, "site"))
	})
	if err != nil {
		return &InstallError{Packages: names, Settings: indexes.files, Err: err}
	}
	b.sites = append(b.sites, filepath.Join(entry, "site"))
	return nil
}

func (b *pythonBuild) cacheKey(indexes *pythonIndexes, parts ...string) []string {
	expanded, _ := expand(strings.Join(parts, "\x00"))
	return append(indexes.key(), fmt.Sprint(b.python.release), runtime.GOOS, runtime.GOARCH, expanded)
}

// hasPip is false in the environments that uv makes.
func (b *pythonBuild) hasPip(ctx context.Context) bool {
	_, err := b.host.runTool(ctx, b.scratch, nil, b.python.path, "-c", "import pip")
	return err == nil
}

// writeRequest writes an installer's input outside the cache, since an index's address may hold a token.
func (b *pythonBuild) writeRequest(requirements, constraints []string) (string, error) {
	dir, err := os.MkdirTemp(b.scratch, "install-")
	if err != nil {
		return "", err
	}
	return dir, errors.Join(
		writeFile(filepath.Join(dir, "requirements.txt"), []byte(strings.Join(requirements, "\n"))),
		writeFile(filepath.Join(dir, "constraints.txt"), []byte(strings.Join(constraints, "\n"))),
	)
}

func (b *pythonBuild) runPip(ctx context.Context, indexes *pythonIndexes, site string, requirements, constraints []string) error {
	dir, err := b.writeRequest(append(indexes.forPip(), requirements...), constraints)
	if err != nil {
		return err
	}
	env := []string{"PIP_USER=0", "PIP_REQUIRE_VIRTUALENV=0"}
	if config, _ := readText(indexes.pipConfigFile()); config != nil {
		// pip cannot read a byte-order mark.
		env = append(env, "PIP_CONFIG_FILE="+filepath.Join(dir, "pip.conf"))
		if err := writeFile(filepath.Join(dir, "pip.conf"), config); err != nil {
			return err
		}
	}
	_, err = b.host.runTool(ctx, dir, env, b.python.path, "-m", "pip", "install", "--no-input", "--disable-pip-version-check",
		"--no-warn-conflicts", "--quiet", "--target", site, "-r", "requirements.txt", "-c", "constraints.txt")
	return err
}

// runUVPip installs with uv, which takes a package from the first index that has it, and from no other.
func (b *pythonBuild) runUVPip(ctx context.Context, indexes *pythonIndexes, site string, requirements, constraints []string) error {
	uv, env, err := b.findTool(ctx, indexes, "uv")
	if err != nil {
		return err
	}
	// A pyproject.toml can pin a package to an index, but takes only requirements that have a name.
	var named, unnamed []string
	for _, requirement := range requirements {
		if indexes.pinned[distribution(requirement)] != "" {
			named = append(named, hashOption.ReplaceAllString(requirement, ""))
		} else {
			unnamed = append(unnamed, requirement)
		}
	}
	project, options := indexes.forUV(named)
	dir, err := b.writeRequest(append(options, unnamed...), constraints)
	if err != nil {
		return err
	}
	content, err := toml.Marshal(project)
	if err := errors.Join(err, writeFile(filepath.Join(dir, "pyproject.toml"), content)); err != nil {
		return err
	}
	_, err = b.host.runTool(ctx, dir, env, append(uv, "pip", "install", "--quiet", "--python", b.python.path, "--compile-bytecode",
		"--link-mode=copy", "--target", site, "-r", "pyproject.toml", "-r", "requirements.txt", "-c", "constraints.txt")...)
	return err
}

// lockedInstalls make each tool install a lockfile's packages for production, without the project's own.
var lockedInstalls = map[string][]string{
	"uv":     {"sync", "--quiet", "--frozen", "--no-default-groups", "--no-install-local", "--compile-bytecode", "--link-mode=copy"},
	"poetry": {"install", "--no-interaction", "--no-ansi", "--only=main", "--no-root", "--no-directory", "--compile"},
	"pipenv": {"sync"},
}

// installLocked has the project's own tool fill an environment of ours, and keeps its packages.
func (b *pythonBuild) installLocked(ctx context.Context, project *pythonProject) error {
	if len(project.requirements) == 0 {
		return nil
	}
	key := append(project.fingerprint(), project.locker, relative(project.lockDir, project.dir))
	return b.addSite(ctx, project.dir, project.requirements, key, func(indexes *pythonIndexes, site string) error {
		tool, env, err := b.findTool(ctx, indexes, project.locker)
		if err != nil {
			return err
		}
		venv := filepath.Join(filepath.Dir(site), "venv")
		if _, err := b.host.runTool(ctx, b.scratch, nil, b.python.path, "-m", "venv", "--without-pip", venv); err != nil {
			return err
		}
		env = append(env, "VIRTUAL_ENV="+venv, "UV_PROJECT_ENVIRONMENT="+venv, "UV_PYTHON="+filepath.Join(venv, "bin", "python"),
			"POETRY_VIRTUALENVS_IN_PROJECT=false", "PIPENV_IGNORE_VIRTUALENVS=0", "PIPENV_VERBOSITY=-1", "PIPENV_YES=0")
		if _, err := b.host.runTool(ctx, project.dir, env, append(tool, lockedInstalls[project.locker]...)...); err != nil {
			return err
		}
		packages := filepath.Join(venv, "lib", fmt.Sprintf("python3.%d", b.python.release), "site-packages")
		return errors.Join(os.Rename(packages, site), os.RemoveAll(venv))
	})
}

// findTool returns the command and variables that run uv, Poetry or Pipenv. One that is not on PATH comes from the project's index.
func (b *pythonBuild) findTool(ctx context.Context, indexes *pythonIndexes, name string) (command, env []string, err error) {
	// Like pip, uv is to trust what the machine trusts, and to leave the choice of Python to us.
	env = []string{"UV_NATIVE_TLS=1", "UV_PYTHON_DOWNLOADS=never"}
	if path, err := exec.LookPath(name); err == nil {
		return []string{path}, env, nil
	}
	if !b.hasPip(ctx) {
		return nil, nil, fmt.Errorf("%s has no pip, and there is no %s on PATH; add pip with %[1]s -m ensurepip", b.python.path, name)
	}
	entry, err := cached(ctx, "python", b.cacheKey(indexes, "tool", name), func(entry string) error {
		b.host.progress("installing %s", name)
		return b.runPip(ctx, indexes, filepath.Join(entry, "site"), []string{name}, nil)
	})
	if err != nil {
		return nil, nil, fmt.Errorf("there is no %s on PATH, and it could not be fetched; install it: %w", name, err)
	}
	site := filepath.Join(entry, "site")
	if name == "uv" {
		return []string{filepath.Join(site, "bin", "uv")}, env, nil
	}
	// PYTHONPATH would show the tool's own packages in the environment that it fills, which would then lack them.
	const launch = "import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); runpy.run_module(sys.argv.pop(1), run_name='__main__', alter_sys=True)"
	return []string{b.python.path, "-I", "-B", "-c", launch, site, name}, env, nil
}
