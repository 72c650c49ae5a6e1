package drill

import (
	"encoding/json"
	"errors"
	"flag"
	"io"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/drill/builtin"
	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

const schemaPath = "../../schema/drill.schema.json"

var update = flag.Bool("update", false, "write the JSON Schema again")

func TestBadInputNamesItsLineAndCause(t *testing.T) {
	for body, cause := range map[string]string{
		"traffics: []":                                                                     `did you mean "traffic"`,
		"traffic: []":                                                                      "needs some traffic",
		"traffic: [{for: 10, perMinute: 1}]":                                               "a duration with its unit",
		"traffic: [{perMinute: 1}]":                                                        "either perMinute and for, or burst",
		"traffic: [{burst: 2, perMinute: 1, for: 1m}]":                                     "either perMinute and for, or burst",
		"traffic: [{for: 1m, perMinute: -1}]":                                              "above 0",
		"traffic: [{for: 24h, perMinute: 1e300}]":                                          "the limit is 20000",
		"traffic: [{burst: 20001}]":                                                        "the limit is 20000",
		"traffic: [{burst: 3, malformedEvery: 4}]":                                         "sends only 3",
		"traffic: [{burst: 3, to: Book}]":                                                  `goes to "Book"`,
		"parallel: 0":                                                                      "between 1 and 200",
		"faults: [{kind: outtage}]":                                                        `did you mean "outage"`,
		"faults: [{kind: outage, resource: Leger}]":                                        `did you mean "Ledger"`,
		"faults: [{kind: outage, function: Nobody}]":                                       "no function",
		"faults: [{kind: outage, at: 25h}]":                                                "between 0s and 24h",
		"faults: [{kind: outage, for: 0s}]":                                                "above 0s",
		"faults: [{kind: outage, delay: 1s}]":                                              "delay has no effect",
		"faults: [{kind: reorder, resource: Ledger}]":                                      "resource has no effect",
		"faults: [{kind: zero-concurrency, next: 1}]":                                      "next has no effect",
		"faults: [{kind: capacity, calls: 2}]":                                             "needs calls and delay",
		"faults: [{kind: slow}]":                                                           "needs a delay",
		"faults: [{kind: poison, next: 1, at: 1h}]":                                        "no item for this fault",
		"recovery: [{at: 1m}]":                                                             "this does 0",
		"recovery: [{purge: Payments, note: x}]":                                           "this does 2",
		"recovery: [{at: 1m, after: 1m, note: x}]":                                         "cannot go with",
		"recovery: [{at: 2m, note: x}, {at: 1m, note: y}]":                                 "taken in order",
		"recovery: [{onAlarm: Failling, note: x}]":                                         `did you mean "Failing"`,
		"recovery: [{moveTask: Ledger}]":                                                   "no queue",
		"recovery: [{redrive: [DeadPayments, Nowhere]}]":                                   `no resource "Nowhere"`,
		"recovery: [{replay: {archive: None}}]":                                            "no archive",
		"recovery: [{restoreConcurrency: Payments}]":                                       "no function",
		"recovery: [{setConcurrency: {function: Book}}]":                                   `a value for "reserved"`,
		"recovery: [{updateMapping: {queue: Payments, bisect: true}}]":                     "need stream",
		"recovery: [{updateMapping: {stream: Payments, bisect: true}}]":                    "no stream with a mapping",
		"recovery: [{updateMapping: {queue: Payments}}]":                                   "needs enabled",
		"stopWhen: {deadLetters: -1}":                                                      "at least 0",
		"stopWhen: {pressure: {Ledgr: 5}}":                                                 `did you mean "Ledger"`,
		"stopWhen: {alarms: [Nothing]}":                                                    "no alarm",
		"close: {by: 5m}":                                                                  "goes on until 9m",
		"close: {stableFor: 0s}":                                                           "above 0s",
		"close: {detectWithin: 5m}":                                                        "has neither",
		"faults: [" + strings.Repeat("{kind: outage},", 201) + "]":                         "the limit is 200",
		"recovery: [{updateMapping: {queue: Payments, maxConcurrency: 1}}]":                "between 2 and 1000",
		"recovery: [{updateMapping: {queue: DeadPayments, enabled: false}}]":               "no mapping reads",
		"recovery: [{setDeadLetter: {queue: Payments, to: Payments, maxReceiveCount: 3}}]": "another queue",
	} {
		_, err := Parse("drill.yaml", []byte(script(queued, body)))
		NewWithT(t).Expect(err).To(MatchError(And(HavePrefix("drill.yaml:4: "), ContainSubstring(cause))), body)
	}
}

func TestAnotherVersionIsRefusedBeforeItsKeys(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Parse("drill.yaml", []byte("novelty: 1\nversion: 2"))).Error().To(MatchError(ContainSubstring("drill.yaml:2: this release of Aftermath reads version 1")))
	g.Expect(Parse("drill.yaml", []byte("hypothesis: x\ntraffic: {burst: 1}"))).Error().To(MatchError(ContainSubstring(`"version"`)))
	g.Expect(Parse("drill.yaml", nil)).Error().To(MatchError(ContainSubstring(`"version"`)))
}

func TestTrafficAndAim(t *testing.T) {
	g := NewWithT(t)
	d := parse(t, script(queued, `
traffic:
  - {at: 1m, for: 4m, perMinute: 1.5, malformedEvery: 3}
  - {at: 90s, burst: 2}
faults:
  - {at: 90s, kind: poison, every: 2, for: 3m}
  - {kind: poison, next: 2}`))
	var seconds []float64
	var malformed []string
	for _, a := range d.arrivals {
		if seconds = append(seconds, a.at.Seconds()); a.item.Malformed {
			malformed = append(malformed, a.item.ID)
		}
	}
	g.Expect(seconds).To(Equal([]float64{60, 90, 90, 100, 140, 180, 220, 260}))
	g.Expect(malformed).To(Equal([]string{"pay-0005", "pay-0008"}))
	g.Expect(d.injections).To(HaveExactElements(
		HaveField("Items", []string{"pay-0001", "pay-0002"}), HaveField("Items", []string{"pay-0003", "pay-0006"})))
}

func generateSchema(t *testing.T) *jsonschema.Schema {
	var kinds []any
	for _, kind := range faults.Kinds() {
		kinds = append(kinds, kind)
	}
	text := &jsonschema.Schema{Type: "string"}
	texts := &jsonschema.Schema{Types: []string{"string", "array"}, Items: text}
	s, err := jsonschema.For[file](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[faultKind]():     {Enum: kinds},
		reflect.TypeFor[redrive]():       texts,
		reflect.TypeFor[[]string]():      texts,
		reflect.TypeFor[time.Duration](): {Type: "string", Pattern: `^([0-9.]+ ?(ms|s|m|h) ?)+$`},
	}})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	s.Schema, s.Title = "https://json-schema.org/draft/2020-12/schema", "An Aftermath drill"
	s.ID = "https://raw.githubusercontent.com/aftermath/aftermath/main/schema/drill.schema.json"
	s.Properties["version"].Const = new(any(Version))
	s.Properties["parallel"].Minimum, s.Properties["parallel"].Maximum = new(1.0), new(float64(maxParallel))
	for _, list := range []string{"traffic", "faults", "containment", "recovery"} {
		s.Properties[list].MaxItems = new(maxEntries)
	}
	traffic := s.Properties["traffic"]
	traffic.Type, traffic.Types, traffic.MinItems = "array", nil, new(1)
	traffic.Items.OneOf = []*jsonschema.Schema{{Required: []string{"for", "perMinute"}}, {Required: []string{"burst"}}}
	for _, list := range []string{"containment", "recovery"} {
		for _, key := range regexp.MustCompile(`, | or `).Split(actionKeys, -1) {
			s.Properties[list].Items.OneOf = append(s.Properties[list].Items.OneOf, &jsonschema.Schema{Required: []string{key}})
		}
	}
	return s
}

func TestThePublishedSchemaIsCurrent(t *testing.T) {
	g := NewWithT(t)
	want, err := json.MarshalIndent(generateSchema(t), "", "  ")
	g.Expect(err).NotTo(HaveOccurred())
	if want = append(want, '\n'); *update {
		g.Expect(os.WriteFile(schemaPath, want, 0o644)).To(Succeed())
	}
	g.Expect(os.ReadFile(schemaPath)).To(Equal(want), "run: go test ./internal/drill -run Published -update")
}

func TestTheSchemaAgreesWithLoad(t *testing.T) {
	g := NewWithT(t)
	var schema jsonschema.Schema
	published, _ := os.ReadFile(schemaPath)
	g.Expect(json.Unmarshal(published, &schema)).To(Succeed())
	resolved, err := schema.Resolve(nil)
	g.Expect(err).NotTo(HaveOccurred())
	validate := func(text string) error {
		root, err := yamlfile.Parse("drill.yaml", []byte(text))
		g.Expect(err).NotTo(HaveOccurred())
		var instance any
		data, _ := root.JSON()
		g.Expect(json.Unmarshal(data, &instance)).To(Succeed())
		return resolved.Validate(instance)
	}
	for _, name := range builtin.Names() {
		g.Expect(validate(edited(t, name))).To(Succeed(), name)
	}
	for right, wrong := range map[string]string{
		"version: 1": "version: 2", "kind: outage": "kind: storm", "for: 25m": "for: 25", "for: 1h, ": "", "deadLetters": "dlq",
		", redrive: BookFailures": "", "restoreConcurrency: Book": "restoreConcurrency: Book, note: twice",
	} {
		text := edited(t, async, right, wrong)
		g.Expect(validate(text)).NotTo(Succeed(), wrong)
		g.Expect(Parse("drill.yaml", []byte(text))).Error().To(HaveOccurred(), wrong)
	}
}

func TestTheManualsExampleLoads(t *testing.T) {
	manual, err := os.ReadFile("../../docs/drills.md")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	parse(t, regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(string(manual))[1])
}

// FuzzParse holds that any file is either refused with a position, or can be planned.
func FuzzParse(f *testing.F) {
	apps := map[string]stack.App{}
	for _, name := range builtin.Names() {
		source, _ := builtin.Source(name)
		f.Add(source)
		var err error
		if apps[builtinPrefix+name], err = builtin.App(name); err != nil {
			f.Fatal(err)
		}
	}
	known := func(_ string, at keyPath, ref string) (stack.App, error) {
		if app, ok := apps[ref]; ok {
			return app, nil
		}
		return stack.App{}, at.errorf("no such app")
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		root, err := yamlfile.Parse("drill.yaml", content)
		if err != nil {
			return
		}
		d, err := decode("drill.yaml", root, known)
		if err == nil {
			err = d.WritePlan(io.Discard)
		}
		if _, positioned := errors.AsType[*yamlfile.Error](err); err != nil && !positioned {
			t.Fatal(err)
		}
	})
}
