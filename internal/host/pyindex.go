package host

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// pythonIndexes are a project's choice of indexes, whichever tool's files make it.
type pythonIndexes struct {
	// options come from a requirements file, and pipConfig is the project's pip.conf. pip follows both by itself.
	options   []string
	pipConfig string
	// named are the indexes of uv, Poetry and Pipenv, in order. pip cannot follow these: it takes the highest
	// version of any index, so a stranger could outbid a private package.
	named []namedIndex
	// pinned gives the name of the only index that a package may come from.
	pinned map[string]string
	// files are those that made a choice.
	files []string
}

// namedIndex is written as uv has it.
type namedIndex struct {
	Name string `toml:"name,omitempty"`
	URL  string `toml:"url"`
	// Default replaces PyPI, and Explicit serves only the packages that are pinned to it.
	Default  bool   `toml:"default,omitempty"`
	Explicit bool   `toml:"explicit,omitempty"`
	Format   string `toml:"format,omitempty"`
}

type uvIndexURLs struct {
	IndexURL      string   `toml:"index-url"`
	ExtraIndexURL []string `toml:"extra-index-url"`
	NoIndex       bool     `toml:"no-index"`
	FindLinks     []string `toml:"find-links"`
}

// uvSettings are uv.toml, or tool.uv in pyproject.toml.
type uvSettings struct {
	uvIndexURLs
	Pip       uvIndexURLs
	Index     []namedIndex
	Sources   map[string]any
	Workspace struct{ Members []string }
}

func (s uvSettings) source(name string) map[string]any {
	for written, source := range s.Sources {
		if distribution(written) == name {
			return asTable(source)
		}
	}
	return nil
}

var (
	publicIndex    = regexp.MustCompile(`^$|^https://pypi\.(python\.)?org/(simple|pypi)/?$`)
	indexOption    = regexp.MustCompile(`^(-i|--index-url|--extra-index-url|--no-index)\b`)
	pipIndexLine   = regexp.MustCompile(`(?m)^(index[-_]url|extra[-_]index[-_]url|no[-_]index|find[-_]links)\s*[=:](.*(?:\n[ \t]+\S.*)*)`)
	pythonVariable = regexp.MustCompile(`^(PIP|UV|PIPENV|POETRY)_.*(INDEX|FIND_LINKS|CONFIG|MIRROR|REPOSITORIES|CONSTRAINT)`)
	notInVariable  = regexp.MustCompile(`\W`)
)

// readPythonIndexes reads the settings from a folder up to the root of its repository. The nearest come first.
func readPythonIndexes(from string) (pythonIndexes, error) {
	in := pythonIndexes{pinned: map[string]string{}}
	for _, dir := range ancestors(from) {
		if err := errors.Join(in.readPip(dir), in.readManifests(dir)); err != nil {
			return in, err
		}
	}
	// A user who has told only uv of an index means that one for pip's files too.
	if len(in.named) == 0 && len(in.ofPip()) == 0 {
		var user uvSettings
		path := cmp.Or(os.Getenv("UV_CONFIG_FILE"), filepath.Join(configHome(), "uv", "uv.toml"))
		if err := readTOML(path, &user); err != nil {
			return in, err
		}
		user.IndexURL = cmp.Or(os.Getenv("UV_DEFAULT_INDEX"), os.Getenv("UV_INDEX_URL"), user.IndexURL)
		for _, index := range strings.Fields(os.Getenv("UV_INDEX") + " " + os.Getenv("UV_EXTRA_INDEX_URL")) {
			user.ExtraIndexURL = append(user.ExtraIndexURL, index[strings.Index(strings.Split(index, "://")[0], "=")+1:])
		}
		in.addUV(path, user)
	}
	for _, setting := range in.settings() {
		if _, unset := expand(setting); unset != "" {
			return in, fmt.Errorf("an index in %s needs the variable %s, which is not set, and no other index will be asked",
				strings.Join(in.files, " or "), unset)
		}
	}
	return in, nil
}

func configHome() string {
	home, _ := os.UserHomeDir()
	return cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
}

func (in *pythonIndexes) readPip(dir string) error {
	for _, name := range []string{"pip.conf", "pip.ini", ".pip/pip.conf", ".venv/pip.conf", "venv/pip.conf"} {
		if path := filepath.Join(dir, name); in.pipConfig == "" && isFile(path) {
			in.pipConfig, in.files = path, append(in.files, path)
		}
	}
	var project pythonProject
	path := filepath.Join(dir, "requirements.txt")
	err := project.readRequirements(path, &project.requirements)
	if len(project.options) > 0 && !slices.ContainsFunc(in.options, indexOption.MatchString) {
		in.options, in.files = append(in.options, project.options...), append(in.files, path)
	}
	return err
}

func (in *pythonIndexes) readManifests(dir string) error {
	var uv uvSettings
	var project pyproject
	var pipenv pipfile
	uvPath, projectPath, pipenvPath := filepath.Join(dir, "uv.toml"), filepath.Join(dir, "pyproject.toml"), filepath.Join(dir, "Pipfile")
	if err := errors.Join(readTOML(uvPath, &uv), readTOML(projectPath, &project), readTOML(pipenvPath, &pipenv)); err != nil {
		return err
	}
	in.addUV(uvPath, uv)
	in.addUV(projectPath, project.Tool.UV)

	// In Poetry, any primary source turns PyPI off, unless PyPI is listed too.
	poetry := project.Tool.Poetry
	var sources []namedIndex
	last, listsPyPI := -1, false
	for i, source := range poetry.Source {
		if source.Priority != "explicit" && source.Priority != "supplemental" && source.Priority != "secondary" && !source.Secondary {
			last = i
		}
		listsPyPI = listsPyPI || publicIndex.MatchString(source.URL) && source.Priority != "explicit"
		sources = append(sources, namedIndex{Name: source.Name, URL: source.URL, Explicit: source.Priority == "explicit"})
	}
	if last >= 0 && !listsPyPI {
		sources[last].Default = true
	}
	in.add(projectPath, sources...)
	in.pin(poetry.Dependencies, "source")
	for _, group := range poetry.Group {
		in.pin(group.Dependencies, "source")
	}
	// In Pipenv, the first source serves every package that names no other.
	for i, source := range pipenv.Source {
		in.add(pipenvPath, namedIndex{Name: source.Name, URL: source.URL, Default: i == 0, Explicit: i > 0})
	}
	in.pin(pipenv.Packages, "index")
	in.pin(pipenv.DevPackages, "index")
	return nil
}

func (in *pythonIndexes) addUV(path string, s uvSettings) {
	in.add(path, s.Index...)
	for _, urls := range []uvIndexURLs{s.Pip, s.uvIndexURLs} {
		for _, address := range urls.ExtraIndexURL {
			in.add(path, namedIndex{URL: address})
		}
		for _, address := range urls.FindLinks {
			in.add(path, namedIndex{URL: address, Format: "flat"})
		}
		in.add(path, namedIndex{URL: urls.IndexURL, Default: true})
		if urls.NoIndex {
			in.options, in.files = append(in.options, "--no-index"), append(in.files, path)
		}
	}
	in.pin(s.Sources, "index")
}

// add leaves PyPI out, so that the user's own mirror of it still holds.
func (in *pythonIndexes) add(path string, indexes ...namedIndex) {
	for _, index := range indexes {
		if publicIndex.MatchString(index.URL) || index.Name != "" && in.find(index.Name) != nil {
			continue
		}
		if !strings.Contains(index.URL, "://") && !strings.HasPrefix(index.URL, "$") && !filepath.IsAbs(index.URL) {
			index.URL = filepath.Join(filepath.Dir(path), index.URL)
		}
		index.Default = index.Default && !slices.ContainsFunc(in.named, func(other namedIndex) bool { return other.Default })
		if in.named = append(in.named, index); !slices.Contains(in.files, path) {
			in.files = append(in.files, path)
		}
	}
}

func (in *pythonIndexes) find(name string) *namedIndex {
	if i := slices.IndexFunc(in.named, func(index namedIndex) bool { return strings.EqualFold(index.Name, name) }); i >= 0 {
		return &in.named[i]
	}
	return nil
}

func (in *pythonIndexes) pin(table map[string]any, key string) {
	for name, spec := range table {
		if index, ok := asTable(spec)[key].(string); ok && in.pinned[distribution(name)] == "" {
			in.pinned[distribution(name)] = index
		}
	}
}

// needsUV is true when only uv can follow the choice.
func (in *pythonIndexes) needsUV() bool {
	return len(in.named) > 0 && !slices.ContainsFunc(in.options, indexOption.MatchString)
}

// ofPip returns the indexes that pip would use by its variables and config files, as options. The last one wins.
func (in *pythonIndexes) ofPip() (options []string) {
	home, _ := os.UserHomeDir()
	values := map[string]string{}
	for _, path := range []string{
		"/etc/xdg/pip/pip.conf", "/etc/pip.conf", filepath.Join(home, ".pip", "pip.conf"),
		filepath.Join(home, "Library", "Application Support", "pip", "pip.conf"), filepath.Join(configHome(), "pip", "pip.conf"), in.pipConfigFile(),
	} {
		content, _ := readText(path)
		for _, parts := range pipIndexLine.FindAllStringSubmatch(string(content), -1) {
			values[strings.ReplaceAll(parts[1], "_", "-")] = parts[2]
		}
	}
	for _, name := range []string{"index-url", "extra-index-url", "no-index"} {
		for _, value := range strings.Fields(cmp.Or(os.Getenv("PIP_"+variablePart(name)), values[name])) {
			if name != "no-index" {
				options = append(options, "--"+name+" "+value)
			} else if slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(value)) {
				options = append(options, "--no-index")
			}
		}
	}
	for _, value := range strings.Fields(values["find-links"]) {
		options = append(options, "--find-links "+value)
	}
	return options
}

func variablePart(name string) string {
	return strings.ToUpper(notInVariable.ReplaceAllString(name, "_"))
}

// pipConfigFile is the file that pip is to read last. pip would miss that of an active environment, being run from outside it.
func (in *pythonIndexes) pipConfigFile() string {
	path := cmp.Or(in.pipConfig, os.Getenv("PIP_CONFIG_FILE"))
	if active := filepath.Join(os.Getenv("VIRTUAL_ENV"), "pip.conf"); path == "" && filepath.IsAbs(active) && isFile(active) {
		return active
	}
	return path
}

// settings are the project's own, as written.
func (in *pythonIndexes) settings() []string {
	all := slices.Clone(in.options)
	for _, index := range in.named {
		all = append(all, fmt.Sprint(index))
	}
	return all
}

// key holds all that decides where a package comes from.
func (in *pythonIndexes) key() []string {
	own, _ := expand(strings.Join(in.settings(), "\n"))
	config, _ := readText(in.pipConfigFile())
	return slices.Concat([]string{own, string(config), fmt.Sprint(in.pinned)}, in.ofPip(), variablesLike(pythonVariable))
}

// address returns an index's URL with the credentials that uv's and Poetry's variables hold for it.
func (index namedIndex) address() string {
	address, _ := expand(index.URL)
	parsed, err := url.Parse(address)
	for _, prefix := range []string{"UV_INDEX_", "POETRY_HTTP_BASIC_"} {
		prefix += variablePart(index.Name)
		if user, password := os.Getenv(prefix+"_USERNAME"), os.Getenv(prefix+"_PASSWORD"); err == nil && user+password != "" {
			parsed.User = url.UserPassword(user, password)
			return parsed.String()
		}
	}
	return address
}

// forPip returns the options that keep pip to the index which stands in for PyPI.
func (in *pythonIndexes) forPip() []string {
	options := slices.Clone(in.options)
	if in.pipConfigFile() != "" {
		// Naming a config file makes pip skip the user's own, and with it the user's index.
		options = append(in.ofPip(), options...)
	}
	if i := slices.IndexFunc(in.named, func(index namedIndex) bool { return index.Default }); i >= 0 && in.needsUV() {
		options = append(options, "--index-url "+in.named[i].address())
	}
	return options
}

// forUV returns a pyproject.toml that asks for some requirements, and the options to go with it.
func (in *pythonIndexes) forUV(requirements []string) (project map[string]any, options []string) {
	var indexes []namedIndex
	for _, index := range in.named {
		index.URL = index.address()
		indexes = append(indexes, index)
	}
	sources := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(in.pinned)) {
		if index := in.find(in.pinned[name]); index != nil {
			sources[name] = map[string]string{"index": index.Name}
		}
	}
	options = slices.Clone(in.options)
	// uv does not read pip's settings.
	if !slices.ContainsFunc(in.named, func(index namedIndex) bool { return index.Default }) && !slices.ContainsFunc(options, indexOption.MatchString) {
		options = append(options, in.ofPip()...)
	}
	return map[string]any{
		"project": map[string]any{"name": "aftermath-function", "version": "0", "dependencies": requirements},
		"tool":    map[string]any{"uv": map[string]any{"index": indexes, "sources": sources}},
	}, options
}
