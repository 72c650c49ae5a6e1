package host

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// pythonProject is what one folder declares, in requirements.txt, pyproject.toml or Pipfile.
type pythonProject struct {
	dir string
	// requirements are for production, and optional are extras and groups. Both are written as pip takes them.
	requirements, optional []string
	// options are the lines of requirements.txt that choose an index, and constraints those of the files that it names with -c.
	options, constraints []string
	// local are the folders of the requirements that are given by path. Installing one would leave build files in it.
	local []string
	// locker is the tool that installs from the lockfile in lockDir, if there is one.
	locker, lockDir string
	// locked pins each package of the lockfile.
	locked []string
	// files are all that were read.
	files []string
}

var (
	requirementName = regexp.MustCompile(`^[\w.-]*`)
	nameSeparator   = regexp.MustCompile(`[-_.]+`)
	comment         = regexp.MustCompile(`(^|\s)#.*`)
	hashOption      = regexp.MustCompile(`\s+--hash[= ]\S+`)
	optionLine      = regexp.MustCompile(`^(-[a-z]|--[a-z-]+)[ =]*(.*)`)
	plainPin        = regexp.MustCompile(`^[\w.-]+ *[=<>~!][^@\[]*$`)
)

// distribution returns the name in a requirement, as a module of that name would be written.
func distribution(requirement string) string {
	if filepath.IsAbs(requirement) {
		requirement, _, _ = strings.Cut(filepath.Base(requirement), "-")
	}
	return strings.ToLower(nameSeparator.ReplaceAllString(requirementName.FindString(requirement), "_"))
}

func readPythonProject(dir string) (*pythonProject, error) {
	p := &pythonProject{dir: dir}
	if err := p.readRequirements(filepath.Join(dir, "requirements.txt"), &p.requirements); err != nil {
		return nil, err
	}
	// SAM and CDK build from requirements.txt, so that comes before a lockfile.
	exported := len(p.requirements) > 0
	if err := errors.Join(p.readManifests(dir, exported), p.readLock()); err != nil {
		return nil, err
	}
	if exported {
		p.locker = ""
	}
	return p, nil
}

func (p *pythonProject) readRequirements(file string, into *[]string) error {
	content, err := readText(file)
	if content == nil || slices.Contains(p.files, file) {
		return err
	}
	p.files = append(p.files, file)
	beside := func(path string) string {
		if filepath.IsAbs(path) || strings.Contains(path, "://") {
			return path
		}
		return filepath.Join(filepath.Dir(file), path)
	}
	for line := range strings.Lines(strings.ReplaceAll(string(content), "\\\n", " ")) {
		line = strings.TrimSpace(comment.ReplaceAllString(line, ""))
		option, value := "", line
		if parts := optionLine.FindStringSubmatch(line); parts != nil {
			option, value = parts[1], parts[2]
		}
		switch option {
		case "-r", "--requirement", "-c", "--constraint":
			// It may be the file that names the private index.
			if !isFile(beside(value)) {
				return fmt.Errorf("%s names %s, which is not a file on this machine", file, value)
			}
			target := into
			if strings.HasPrefix(strings.TrimLeft(option, "-"), "c") {
				target = &p.constraints
			}
			err = p.readRequirements(beside(value), target)
		case "-f", "--find-links":
			p.options = append(p.options, fmt.Sprintf("--find-links %q", beside(value)))
		case "", "-e", "--editable":
			if strings.HasPrefix(value, ".") || strings.HasPrefix(value, "/") {
				err = p.addPath(beside(value), into)
			} else if value != "" {
				*into = append(*into, value)
			}
		default:
			p.options = append(p.options, line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addPath takes a requirement that is an archive or a folder on this machine.
func (p *pythonProject) addPath(path string, into *[]string) error {
	if isFile(path) {
		*into, p.files = append(*into, path), append(p.files, path)
		return nil
	}
	path, _, _ = strings.Cut(path, "[")
	if slices.Contains(p.local, path) {
		return nil
	}
	p.local = append(p.local, filepath.Join(path, "src"), path)
	return errors.Join(p.readRequirements(filepath.Join(path, "requirements.txt"), into), p.readManifests(path, false))
}

// dependencyTable is how Poetry and Pipenv declare packages: each has a version, or a table with one.
type dependencyTable map[string]any

type pyproject struct {
	Project struct {
		Name         string
		Dependencies []string
		Optional     map[string][]string `toml:"optional-dependencies"`
	}
	Groups map[string][]any `toml:"dependency-groups"`
	Tool   struct {
		UV     uvSettings
		Poetry struct {
			Dependencies dependencyTable
			Group        map[string]struct{ Dependencies dependencyTable }
			Source       []struct {
				Name, URL, Priority string
				Secondary           bool
			}
		}
	}
}

type pipfile struct {
	Source      []struct{ Name, URL string }
	Packages    dependencyTable
	DevPackages dependencyTable `toml:"dev-packages"`
}

// readManifests reads pyproject.toml and Pipfile. What they declare is only optional beside a requirements.txt.
func (p *pythonProject) readManifests(dir string, exported bool) error {
	var project pyproject
	var pipenv pipfile
	if err := errors.Join(p.readTOML(filepath.Join(dir, "pyproject.toml"), &project), p.readTOML(filepath.Join(dir, "Pipfile"), &pipenv)); err != nil {
		return err
	}
	production := &p.requirements
	if exported {
		production = &p.optional
	}
	var err error
	add := func(requirement string, into *[]string) {
		// A registry must never be asked for a package that the project takes from elsewhere.
		switch source := project.Tool.UV.source(distribution(requirement)); {
		case source["path"] != nil:
			err = errors.Join(err, p.addPath(filepath.Join(dir, fmt.Sprint(source["path"])), into))
		case source["git"] != nil || source["url"] != nil:
			*into = append(*into, fromTable(requirementName.FindString(requirement), source))
		case workspaceMember(dir, distribution(requirement)) != "":
			err = errors.Join(err, p.addPath(workspaceMember(dir, distribution(requirement)), into))
		case source["workspace"] == nil:
			*into = append(*into, requirement)
		}
	}
	addTable := func(table dependencyTable, into *[]string) {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			if spec := asTable(table[name]); spec["path"] != nil {
				err = errors.Join(err, p.addPath(filepath.Join(dir, fmt.Sprint(spec["path"])), into))
			} else if name != "python" {
				*into = append(*into, fromTable(name, spec))
			}
		}
	}
	for _, requirement := range project.Project.Dependencies {
		if spec := asTable(project.Tool.Poetry.Dependencies[requirementName.FindString(requirement)]); spec["path"] == nil && spec["git"] == nil {
			add(requirement, production)
		}
	}
	addTable(project.Tool.Poetry.Dependencies, production)
	addTable(pipenv.Packages, production)
	addTable(pipenv.DevPackages, &p.optional)
	for _, group := range slices.Sorted(maps.Keys(project.Tool.Poetry.Group)) {
		addTable(project.Tool.Poetry.Group[group].Dependencies, &p.optional)
	}
	for _, extra := range slices.Sorted(maps.Keys(project.Project.Optional)) {
		for _, requirement := range project.Project.Optional[extra] {
			add(requirement, &p.optional)
		}
	}
	for _, group := range slices.Sorted(maps.Keys(project.Groups)) {
		for _, entry := range project.Groups[group] {
			if requirement, ok := entry.(string); ok {
				add(requirement, &p.optional)
			}
		}
	}
	return err
}

// workspaceMember returns the folder of a package in the uv workspace around dir, or "".
func workspaceMember(dir, name string) string {
	for _, root := range ancestors(dir) {
		var project pyproject
		_ = readTOML(filepath.Join(root, "pyproject.toml"), &project) // reported when the folder is read as a project
		for _, glob := range project.Tool.UV.Workspace.Members {
			manifests, _ := filepath.Glob(filepath.Join(root, glob, "pyproject.toml"))
			for _, path := range append(manifests, filepath.Join(root, "pyproject.toml")) {
				var member pyproject
				if readTOML(path, &member) == nil && distribution(member.Project.Name) == name {
					return filepath.Dir(path)
				}
			}
		}
	}
	return ""
}

// asTable takes the first of several alternatives, and makes a table of a bare version.
func asTable(spec any) map[string]any {
	switch spec := spec.(type) {
	case map[string]any:
		return spec
	case []any:
		if len(spec) > 0 {
			return asTable(spec[0])
		}
	case string:
		return map[string]any{"version": spec}
	}
	return nil
}

var (
	caretVersion = regexp.MustCompile(`^\^((?:0\.)*\d+)(.*)`)
	tildeVersion = regexp.MustCompile(`^~(\d+(?:\.\d+)?)(.*)`)
	bareVersion  = regexp.MustCompile(`^\d`)
)

// fromTable writes a dependency of Poetry or Pipenv as a requirement.
func fromTable(name string, spec map[string]any) string {
	text := func(key string) string {
		value, _ := spec[key].(string)
		return strings.TrimSpace(value)
	}
	if extras, _ := spec["extras"].([]any); len(extras) > 0 {
		name += strings.ReplaceAll(fmt.Sprint(extras), " ", ",")
	}
	if repository := text("git"); repository != "" {
		revision := cmp.Or(text("rev"), text("ref"), text("tag"), text("branch"), "HEAD")
		return name + " @ git+" + strings.TrimPrefix(repository, "git+") + "@" + revision
	}
	if url := cmp.Or(text("url"), text("file")); url != "" {
		return name + " @ " + url
	}
	version := strings.TrimPrefix(text("version"), "*")
	version = caretVersion.ReplaceAllString(version, ">=$1$2,==$1.*")
	version = tildeVersion.ReplaceAllString(version, ">=$1$2,==$1.*")
	return name + bareVersion.ReplaceAllString(version, "==$0")
}

// readLock finds the lockfile. That of a uv workspace is at its root.
func (p *pythonProject) readLock() error {
	var project pyproject
	_ = readTOML(filepath.Join(p.dir, "pyproject.toml"), &project) // readManifests reports it
	uvLock := filepath.Join(p.dir, "uv.lock")
	if workspaceMember(p.dir, distribution(project.Project.Name)) == p.dir {
		uvLock = cmp.Or(findUp(p.dir, "uv.lock"), uvLock)
	}
	var lock struct {
		Package []struct{ Name, Version string }
	}
	var pipenvLock struct {
		Default map[string]struct{ Version string }
	}
	var err error
	switch poetryLock, pipfileLock := filepath.Join(p.dir, "poetry.lock"), filepath.Join(p.dir, "Pipfile.lock"); {
	case isFile(uvLock):
		p.locker, p.lockDir, err = "uv", filepath.Dir(uvLock), p.readTOML(uvLock, &lock)
	case isFile(poetryLock):
		p.locker, p.lockDir, err = "poetry", p.dir, p.readTOML(poetryLock, &lock)
	case isFile(pipfileLock):
		p.locker, p.lockDir, err = "pipenv", p.dir, readJSON(pipfileLock, &pipenvLock)
		p.files = append(p.files, pipfileLock)
	}
	versions := map[string][]string{}
	for _, locked := range lock.Package {
		versions[locked.Name] = append(versions[locked.Name], locked.Version)
	}
	for name, locked := range pipenvLock.Default {
		versions[name] = append(versions[name], strings.TrimPrefix(locked.Version, "=="))
	}
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		// A package that is locked at several versions has one for each platform.
		if len(versions[name]) == 1 && versions[name][0] != "" {
			p.locked = append(p.locked, name+"=="+versions[name][0])
		}
	}
	return err
}

// pins returns the versions that the project has settled, for an install of a part of it.
func (p *pythonProject) pins() []string {
	if p.locker != "" {
		return p.locked
	}
	var pins []string
	for _, requirement := range slices.Concat(p.requirements, p.constraints) {
		if requirement = hashOption.ReplaceAllString(requirement, ""); plainPin.MatchString(requirement) {
			pins = append(pins, requirement)
		}
	}
	return pins
}

// fingerprint is the content of the project's files, for the key of a cache entry.
func (p *pythonProject) fingerprint() (contents []string) {
	for _, file := range p.files {
		content, _ := os.ReadFile(file)
		contents = append(contents, string(content))
	}
	return contents
}

func (p *pythonProject) readTOML(path string, into any) error {
	if isFile(path) {
		p.files = append(p.files, path)
	}
	return readTOML(path, into)
}

// readTOML leaves into alone if there is no such file.
func readTOML(path string, into any) error {
	content, err := readText(path)
	if content == nil {
		return err
	}
	err = toml.Unmarshal(content, into)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return fmt.Errorf("%s:%d: %w", path, line, err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
