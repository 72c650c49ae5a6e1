package serverless

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// readEnvFiles loads .env where the framework or its plugin would. The stage's own file comes first.
func (r *resolver) readEnvFiles() {
	byFramework := r.root.get("useDotenv").isTrue() || r.isVersion4()
	if !byFramework && !slices.Contains(r.pluginNames(), "serverless-dotenv-plugin") {
		return
	}
	// The stage may itself come from these files, so it counts here only if it is written out.
	stage, _ := r.values.Given("stage")
	if written := r.root.node.Get("provider", "stage").Scalar(); !strings.Contains(written, "${") {
		stage = cmp.Or(stage, written)
	}
	for _, name := range []string{".env." + cmp.Or(stage, defaultStage), ".env"} {
		if file := r.local(name); exists(file) {
			r.readEnvFile(file)
			if byFramework && !r.isVersion4() {
				break
			}
		}
	}
}

func (r *resolver) readEnvFile(file string) {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return // a virtual environment often has this name
	}
	data, err := yamlfile.ReadBytes(file)
	if err == nil {
		data, err = yamlfile.Text(file, data)
	}
	if err != nil {
		r.stop(err)
		return
	}
	at := &node{File: file, Line: 1}
	// The library expands by other rules than the framework, so it must not see a dollar sign.
	const dollar = "\U0010FFF1"
	variables, err := godotenv.Unmarshal(strings.ReplaceAll(string(data), "$", dollar))
	if err != nil {
		// The library's own message quotes the file, which may hold secrets.
		r.stop(&yamlfile.Error{File: file, Msg: "each line must be NAME=value, with its quotes closed"})
	}
	for name, written := range variables {
		variables[name] = strings.ReplaceAll(written, dollar, "$")
	}
	for name := range variables {
		r.env[name] = cmp.Or(r.env[name], text(at, r.expandEnv(at, variables, name, 0)))
	}
}

var envReference = regexp.MustCompile(`\\\$|\$\{?(\w+)(?::-([^}\\]*))?\}?`)

// expandEnv replaces $NAME and ${NAME:-default} as dotenv-expand does, where a default comes before the file's own value.
func (r *resolver) expandEnv(at *node, variables map[string]string, name string, depth int) string {
	if depth > maxDepth {
		r.stop(at.Errorf("variables refer to each other deeper than the limit of %d levels", maxDepth))
	}
	return envReference.ReplaceAllStringFunc(variables[name], func(reference string) string {
		m := envReference.FindStringSubmatch(reference)
		if m[1] == "" || r.fatal != nil {
			return "$"
		}
		given, _ := r.values.Given(m[1])
		expanded := cmp.Or(given, m[2])
		if expanded == "" {
			expanded = r.expandEnv(at, variables, m[1], depth+1)
		}
		if r.steps += 1 + len(expanded); r.steps > maxSteps {
			r.stop(at.Errorf("the file expands to more than the limit of %d values", maxSteps))
		}
		return expanded
	})
}

func (r *resolver) fromEnvFiles(at *node, name string) value {
	return value{r: r, node: r.env[name], at: at}
}
