package config

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/aftermath/aftermath/internal/lint"
)

func manual(t *testing.T, page string) string {
	text, err := os.ReadFile("../../docs/" + page)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

// Each config is loaded with the template last shown on its page, or else with shop. One without work gets the minimal.
func TestTheManualsExamplesLoad(t *testing.T) {
	for _, page := range []string{"config.md", "templates.md", "invariants.md"} {
		template, loaded := shop+pricer, 0
		for _, block := range yamlBlock.FindAllStringSubmatch(manual(t, page), -1) {
			config := block[1]
			if strings.Contains(config, "\nResources:") {
				template = config
				continue
			}
			if !strings.Contains(config, "work:") {
				config = minimal + config
			}
			app, err := Load(files{"template.yaml": template, FileName: config, "src/cmd/consumer/main.go": "", "testdata/logo.png": logo}.write(t))
			if err == nil {
				err = validate(t, config)
			}
			if loaded++; err != nil {
				t.Errorf("%s: %v\n%s", page, err, config)
			}
			if found := lint.Check(app); template != shop+pricer && len(found) > 0 {
				t.Errorf("%s shows a template with findings: %+v", page, found)
			}
		}
		if loaded == 0 {
			t.Errorf("%s has no example", page)
		}
	}
}

func TestTheManualNamesEveryKey(t *testing.T) {
	text := manual(t, "config.md")
	var walk func(*jsonschema.Schema)
	walk = func(s *jsonschema.Schema) {
		if s == nil {
			return
		}
		for key, inner := range s.Properties {
			if !strings.Contains(text, "`"+key+"`") {
				t.Errorf("docs/config.md does not explain %s", key)
			}
			walk(inner)
		}
		walk(s.Items)
		walk(s.AdditionalProperties)
	}
	walk(generateSchema(t))
}
