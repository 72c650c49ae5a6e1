package serverless

import (
	"cmp"
	"os"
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
	// The framework expands nothing in these files, so the library must not see a dollar sign.
	const dollar = "\U0010FFF1"
	variables, err := godotenv.Unmarshal(strings.ReplaceAll(string(data), "$", dollar))
	if err != nil {
		// The library's own message quotes the file, which may hold secrets.
		r.stop(&yamlfile.Error{File: file, Msg: "each line must be NAME=value, with its quotes closed"})
	}
	for name, written := range variables {
		r.env[name] = cmp.Or(r.env[name], text(at, strings.ReplaceAll(written, dollar, "$")))
	}
}

func (r *resolver) fromEnvFiles(at *node, name string) value {
	return value{r: r, node: r.env[name], at: at}
}
