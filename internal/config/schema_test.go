package config

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

const schemaPath = "../../schema/aftermath.schema.json"

var update = flag.Bool("update", false, "write the JSON Schema again")

func generateSchema(t *testing.T) *jsonschema.Schema {
	var expect []any
	for _, e := range expectations {
		expect = append(expect, e)
	}
	text := &jsonschema.Schema{Types: []string{"string", "number", "boolean"}}
	s, err := jsonschema.For[file](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[scalar]():           text,
		reflect.TypeFor[[]scalar]():         {Types: []string{"string", "number", "boolean", "array"}, Items: text},
		reflect.TypeFor[yamlfile.Node]():    {Types: []string{"object", "string"}},
		reflect.TypeFor[[]*yamlfile.Node](): {Type: "array", Items: &jsonschema.Schema{Type: "object"}},
		reflect.TypeFor[json.RawMessage]():  {},
		reflect.TypeFor[steps]():            {Type: "array"},
		reflect.TypeFor[expectation]():      {Enum: expect},
		reflect.TypeFor[time.Duration]():    {Type: "string", Pattern: `^([0-9.]+ ?(ms|s|m|h) ?)+$`},
		reflect.TypeFor[time.Time]():        {Type: "string", Format: "date"},
	}})
	if err != nil {
		t.Fatal(err)
	}
	s.Schema, s.ID, s.Title = "https://json-schema.org/draft/2020-12/schema", SchemaURL, FileName
	work := s.Properties["work"]
	work.Type, work.Types, work.MinItems, work.MaxItems = "array", nil, new(1), new(maxWork)
	work.Items.Properties["sample"].Types = []string{"object", "string"}
	work.Items.Properties["attributes"].MaxProperties = new(maxAttributes)
	step := work.Items.CloneSchemas()
	step.Properties = maps.Clone(step.Properties)
	delete(step.Properties, "steps")
	step.PropertyOrder = slices.DeleteFunc(slices.Clone(step.PropertyOrder), func(key string) bool { return key == "steps" })
	step.Required = []string{"sample"}
	list := work.Items.Properties["steps"]
	list.Items, list.MinItems, list.MaxItems = step, new(2), new(maxSteps)
	work.Items.OneOf = []*jsonschema.Schema{{Required: []string{"to", "sample"}}, {Required: []string{"steps"}}}
	s.Properties["accept"].Items.Properties["id"].Pattern = findingID.String()
	s.Properties["stubs"].Items.Properties["when"].Type = "object"
	key, err := jsonschema.For[idempotency](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[time.Duration](): {Type: "string", Pattern: s.Properties["retryHorizon"].Pattern},
	}})
	if err != nil {
		t.Fatal(err)
	}
	told := s.Properties["services"].AdditionalProperties.Properties["idempotency"]
	told.Types, told.AnyOf = nil, []*jsonschema.Schema{{Enum: []any{"none"}}, key}
	status := s.Properties["stubs"].Items.Properties["status"]
	status.Minimum, status.Maximum = new(200.0), new(599.0)
	return s
}

// validate checks a config against the schema as it is published.
func validate(t *testing.T, config string) error {
	t.Helper()
	var schema jsonschema.Schema
	published, _ := os.ReadFile(schemaPath)
	if err := json.Unmarshal(published, &schema); err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	root, err := yamlfile.Parse(FileName, []byte(config))
	if err != nil {
		t.Fatal(err)
	}
	var instance any
	data, _ := root.JSON()
	if err := json.Unmarshal(data, &instance); err != nil {
		t.Fatal(err)
	}
	return resolved.Validate(instance)
}

func TestThePublishedSchemaIsCurrent(t *testing.T) {
	want, err := json.MarshalIndent(generateSchema(t), "", "  ")
	if want = append(want, '\n'); *update && err == nil {
		err = os.WriteFile(schemaPath, want, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(schemaPath); string(got) != string(want) {
		t.Error("the schema is behind the code: go test ./internal/config -run Published -update")
	}
}

func TestTheSchemaAgreesWithLoad(t *testing.T) {
	if err := validate(t, full); err != nil {
		t.Error(err)
	}
	for right, wrong := range map[string]string{
		"work:": "worx:", "to: Orders": "", "sample: {": "sample: #", "allowUnseen": "allow_unseen", "ignore": "twice",
		"2h": "15", "201": "99", "retry-set-0a1b2c3d": "lost", "reason: Known., ": "", "[{id: 7, balance: 0.10}]": "[row]",
	} {
		config := strings.Replace(full, right, wrong, 1)
		if _, err := Load(withConfig(config).write(t)); err == nil || validate(t, config) == nil {
			t.Errorf("%q for %q: both must refuse it, and Load gives %v", wrong, right, err)
		}
	}
}
