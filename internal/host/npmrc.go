package host

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// npmSettings are a project's choice of registries, in npm's terms, whichever package manager's files make it.
// An install runs outside the project's folder, where no tool would find those files by itself.
type npmSettings struct {
	values map[string]string
	// files are those that gave a value.
	files []string
	// unset are the variables that a credential asks for and that the environment lacks.
	unset []string
}

var (
	// npmSetting matches the settings that decide what is fetched, and from where. The others decide where it
	// is put or what is run, which is for Aftermath to say.
	npmSetting = regexp.MustCompile(`^(//.+|(@[^:]+:)?registry|_auth(Token)?|username|_password|always-auth|ca(\[\])?|cafile|cert|key|` +
		`strict-ssl|(https-|no-?)?proxy|replace-registry-host|offline|legacy-peer-deps|auto-install-peers|before|min(imum)?-release-age)$`)
	npmVariable = regexp.MustCompile(`(?i)^(p?npm_config|yarn)_.*(registry|userconfig|globalconfig)`)
	// placeholder is ${NAME}, or with a default npm's ${NAME?} and Yarn's ${NAME:-text}.
	placeholder   = regexp.MustCompile(`\$\{(\w+)(\?|:?-[^}]*)?\}`)
	plainVariable = regexp.MustCompile(`^\$\{\w+\}$`)
	npmrcLine     = regexp.MustCompile(`^\s*([^\s=;#]+)\s*=\s*(?:"(.*)"|'(.*)'|([^;#]*))`)
	yarnrcLine    = regexp.MustCompile(`^\s*"?(?:--(?:install\.)?)?([^\s"#]+?)"?:?\s+(?:"(.*)"|'(.*)'|([^#]*))`)
)

// readNpmSettings reads the settings of some folders, of which the first to give a value wins. Yarn's own files
// come before npm's only in a project that Yarn installs.
func readNpmSettings(dirs []string, yarn bool) (npmSettings, error) {
	s := npmSettings{values: map[string]string{}}
	var ofNpm, ofYarn []string
	for _, dir := range dirs {
		ofNpm = append(ofNpm, filepath.Join(dir, "pnpm-workspace.yaml"), filepath.Join(dir, ".npmrc"))
		ofYarn = append(ofYarn, filepath.Join(dir, ".yarnrc.yml"), filepath.Join(dir, ".yarnrc"))
	}
	paths := slices.Concat(ofNpm, ofYarn)
	if home, err := os.UserHomeDir(); yarn && err == nil {
		// npm has to fetch Yarn itself, and does not know the user's settings for it.
		paths = slices.Concat(ofYarn, ofNpm, []string{filepath.Join(home, ".yarnrc.yml"), filepath.Join(home, ".yarnrc")})
	}
	for _, path := range paths {
		if err := s.read(path); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (s *npmSettings) read(path string) error {
	content, err := readText(path)
	if content == nil {
		return err
	}
	var values map[string]string
	switch filepath.Base(path) {
	case ".npmrc":
		values = settingsByLine(content, npmrcLine)
	case ".yarnrc":
		values = settingsByLine(content, yarnrcLine)
	case ".yarnrc.yml":
		values, err = yarnSettings(content)
	default:
		values, err = pnpmSettings(content)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, written := range slices.Sorted(maps.Keys(values)) {
		key, _ := expand(written)
		if _, known := s.values[key]; known || !npmSetting.MatchString(key) {
			continue
		}
		value, unset := expand(values[written])
		switch {
		case strings.HasSuffix(key, "registry") && (unset != "" || value == ""):
			// Without this line, a private name would be asked of the public registry.
			return fmt.Errorf("%s: %s is empty or needs a variable that is not set (%s), and no other registry will be asked", path, key, values[written])
		case unset != "":
			s.unset = append(s.unset, unset)
			continue
		case strings.HasSuffix(key, "_authToken") && plainVariable.MatchString(values[written]):
			value = values[written] // whether a project may use the user's secrets is for the manager to decide
		case strings.HasSuffix(key, "file") && !filepath.IsAbs(value) && !strings.HasPrefix(value, "~"):
			value = filepath.Join(filepath.Dir(path), value)
		case strings.HasSuffix(key, ":_auth") && strings.Contains(value, ":"):
			value = base64.StdEncoding.EncodeToString([]byte(value)) // Yarn takes user:password as it is
		}
		if s.values[key] = value; !slices.Contains(s.files, path) {
			s.files = append(s.files, path)
		}
	}
	return nil
}

// expand fills in variables, and names one that is not set.
func expand(text string) (expanded, unset string) {
	expanded = placeholder.ReplaceAllStringFunc(text, func(written string) string {
		parts := placeholder.FindStringSubmatch(written)
		value := os.Getenv(parts[1])
		if value == "" && parts[2] == "" {
			unset = parts[1]
		}
		_, fallback, _ := strings.Cut(parts[2], "-")
		return cmp.Or(value, fallback)
	})
	return expanded, unset
}

func settingsByLine(content []byte, line *regexp.Regexp) map[string]string {
	values := map[string]string{}
	for text := range strings.Lines(string(content)) {
		if parts := line.FindStringSubmatch(text); parts != nil {
			values[parts[1]] = strings.TrimSpace(parts[2] + parts[3] + parts[4])
		}
	}
	return values
}

func pnpmSettings(content []byte) (map[string]string, error) {
	var file struct {
		Registry   string
		Registries map[string]string
	}
	err := yaml.Unmarshal(content, &file)
	values := map[string]string{}
	for scope, url := range file.Registries {
		values[strings.TrimPrefix(scope+":registry", "default:")] = url
	}
	if file.Registry != "" {
		values["registry"] = file.Registry
	}
	return values, err
}

// yarnRegistry is a registry in the .yarnrc.yml of Yarn 2 and later.
type yarnRegistry struct {
	Server     string `yaml:"npmRegistryServer,omitempty"`
	Token      string `yaml:"npmAuthToken,omitempty"`
	Ident      string `yaml:"npmAuthIdent,omitempty"`
	AlwaysAuth bool   `yaml:"npmAlwaysAuth,omitempty"`
}

type yarnrc struct {
	yarnRegistry `yaml:",inline"`
	Scopes       map[string]yarnRegistry `yaml:"npmScopes,omitempty"`
	Registries   map[string]yarnRegistry `yaml:"npmRegistries,omitempty"`
	CAFile       string                  `yaml:"httpsCaFilePath,omitempty"`
	Proxy        string                  `yaml:"httpsProxy,omitempty"`
	PlainHTTP    []string                `yaml:"unsafeHttpWhitelist,omitempty"`
}

func yarnSettings(content []byte) (map[string]string, error) {
	var file yarnrc
	err := yaml.Unmarshal(content, &file)
	values := map[string]string{"registry": file.Server, "cafile": file.CAFile, "https-proxy": file.Proxy}
	signIn := func(server string, r yarnRegistry) {
		server, _ = expand(cmp.Or(server, file.Server, "//registry.npmjs.org"))
		_, address, _ := strings.Cut(server, "//")
		prefix := "//" + strings.TrimSuffix(address, "/") + "/:"
		values[prefix+"_authToken"] = cmp.Or(r.Token, values[prefix+"_authToken"])
		values[prefix+"_auth"] = cmp.Or(r.Ident, values[prefix+"_auth"])
	}
	signIn(file.Server, file.yarnRegistry)
	for server, r := range file.Registries {
		signIn(server, r)
	}
	for scope, r := range file.Scopes {
		values["@"+scope+":registry"] = r.Server
		signIn(r.Server, r)
	}
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	return values, err
}

// asFiles writes the settings for every package manager, by file name.
func (s npmSettings) asFiles() map[string][]byte {
	var npmrc, classic []byte
	modern := yarnrc{
		Scopes: map[string]yarnRegistry{}, Registries: map[string]yarnRegistry{},
		CAFile: s.values["cafile"], Proxy: s.values["https-proxy"],
	}
	for _, key := range slices.Sorted(maps.Keys(s.values)) {
		value := s.values[key]
		npmrc = fmt.Appendf(npmrc, "%s=%s\n", key, value)
		if scope, isRegistry := strings.CutSuffix(key, "registry"); isRegistry {
			classic = fmt.Appendf(classic, "%q %q\n", key, value)
			if scope == "" {
				modern.Server = value
			} else {
				modern.Scopes[strings.Trim(scope, "@:")] = yarnRegistry{Server: value}
			}
			if address, isPlain := strings.CutPrefix(value, "http://"); isPlain {
				modern.PlainHTTP = append(modern.PlainHTTP, address[:strings.IndexAny(address+"/", ":/")])
			}
		} else if server, ok := strings.CutSuffix(key, ":_authToken"); ok {
			modern.Registries[strings.TrimSuffix(server, "/")] = yarnRegistry{Token: value, AlwaysAuth: true}
		} else if server, ok := strings.CutSuffix(key, ":_auth"); ok {
			modern.Registries[strings.TrimSuffix(server, "/")] = yarnRegistry{Ident: value, AlwaysAuth: true}
		}
	}
	asYAML, _ := yaml.Marshal(modern)
	return map[string][]byte{".npmrc": npmrc, ".yarnrc": classic, ".yarnrc.yml": asYAML}
}

// ofUser returns the user's own settings, which the tools read by themselves, for the key of a cache entry.
func (npmSettings) ofUser() []string {
	home, _ := os.UserHomeDir()
	path := cmp.Or(os.Getenv("npm_config_userconfig"), os.Getenv("NPM_CONFIG_USERCONFIG"), filepath.Join(home, ".npmrc"))
	content, _ := readText(path)
	expanded, _ := expand(string(content))
	return append(variablesLike(npmVariable), expanded)
}
