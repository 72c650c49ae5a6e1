package yamlfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func asJSON(file, text string) (string, error) {
	n, err := Parse(file, []byte(text))
	if err != nil {
		return "", err
	}
	data, err := n.JSON()
	return string(data), err
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an *Error with %q", err, want)
	}
}

func TestSavedFormsGiveOneValue(t *testing.T) {
	const clean, want = "a: é\nb: [1, true]\n", `{"a":"é","b":[1,true]}`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean":            clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte-order mark":  "\ufeff" + clean,
		"UTF-16":           utf16,
		"document markers": "---\n" + clean + "...\n---\n",
		"merge key":        "a: é\n<<: {b: [1, True]}",
		"JSON with tabs":   "\ufeff{\r\n\t\"a\": \"\\u00e9\",\r\n\t\"b\": [1, true]\r\n}",
	} {
		if got, err := asJSON("f.yaml", text); got != want {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestValuesStayAsWritten(t *testing.T) {
	for text, want := range map[string]string{
		"[12345678901234567890123, 1.10, 1e3]":           `[12345678901234567890123,1.10,1e3]`,
		"[2030-01-31, no, '7', ~, <b>]":                  `["2030-01-31","no","7",null,"<b>"]`,
		"[caf\ufffd]":                                    "[\"caf\ufffd\"]",
		`["\ud83d\ude00"]`:                               `["😀"]`,
		"{a: &x {k: 1, m: 2}, b: {k: 3, <<: *x}, c: *x}": `{"a":{"k":1,"m":2},"b":{"k":3,"m":2},"c":{"k":1,"m":2}}`,
	} {
		if got, err := asJSON("f.yaml", text); got != want {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
}

func TestBadTextIsPlaced(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"f.yaml", "a: 1\nb:\n\t- 2", "f.yaml:3: not valid YAML: found character that cannot start any token (indent with spaces"},
		{"f.yaml", "a: 1\nb: caf\xe9", "f.yaml:2: this line is not UTF-8"},
		{"f.yaml", "\ufeffa: 1\nb: caf\xe9\nc: 2", "f.yaml:2: this line is not UTF-8"},
		{"f.yaml", "a: 1\nb: \x00", "f.yaml:2: this line holds a control character"},
		{"f.yaml", "a: 1\n---\nb: 2", "f.yaml:2: a second YAML document"},
		{"f.yaml", "a: 1\nb: 2\na: 3", `f.yaml:3: the key "a" is written twice`},
		{"f.yaml", "a: 1\nb: !Ref x", "f.yaml:2: the tag !Ref"},
		{"f.yaml", "a: 1\nb: 007", "f.yaml:2: 007 is not a number that JSON can hold"},
		{"f.yaml", "a: 1\nb: {{name}}", "f.yaml:2: a key must be text"},
		{"f.yaml", "a: 1\n<<: 2", "f.yaml:2: << merges maps"},
		{"f.yaml", "a: 1\nb: *gone", "f.yaml:2: not valid YAML: unknown anchor"},
		{"f.json", "{\n\"a\": 1,\n}", "f.json:3: not valid JSON"},
		{"f.yaml", "a: 1\nb:\u00a02\nc: 3", "f.yaml:2: not valid YAML: this line has a no-break space"},
		{"f.yaml", "```yaml\na: 1", "f.yaml:1: not valid YAML"},
		{"f.json", "", "f.json:1: not valid JSON"},
	} {
		_, err := asJSON(c.file, c.text)
		wantError(t, err, c.want)
	}
	_, err := Read("absent.yaml")
	wantError(t, err, "absent.yaml: no such file")
}

func TestLimits(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + "1" + strings.Repeat("]", depth) }
	if _, err := asJSON("f.json", nested(MaxDepth)); err != nil {
		t.Errorf("nesting at the limit: %v", err)
	}
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for _, c := range []struct{ text, want string }{
		{strings.Repeat(" ", MaxBytes+1), "limit of 4 MiB"},
		{nested(MaxDepth + 1), "limit of 100 levels"},
		{"a: " + nested(MaxDepth), "limit of 100 levels"},
		{"a: &a [*a]", "limit of 100 levels"},
		{bomb, "limit of 500000 values"},
		{"a: &a " + strings.Repeat("x", 1<<16) + "\nb: [" + strings.Repeat("*a,", 300) + "]", "limit of 16 MiB of text"},
	} {
		_, err := Parse("f.yaml", []byte(c.text))
		wantError(t, err, c.want)
	}
}

func TestDecode(t *testing.T) {
	type settings struct {
		Name  string         `json:"name"`
		Count int            `json:"count,omitempty"`
		Rate  float64        `json:"rate,omitempty"`
		On    *bool          `json:"on,omitempty"`
		Wait  time.Duration  `json:"wait,omitempty"`
		Day   time.Time      `json:"day,omitzero"`
		Tags  []string       `json:"tags,omitempty"`
		Sizes map[string]int `json:"sizes,omitempty"`
	}
	decode := func(text string) (s settings, err error) {
		n, err := Parse("f", []byte(text))
		if err == nil {
			err = n.Decode(&s)
		}
		return s, err
	}
	s, err := decode(`{name: 12, count: "3", rate: "0.5", on: yes, wait: 1h 30m, day: 2030-01-31, tags: one, sizes: {a: 2.0}}`)
	const want = `{"name":"12","count":3,"rate":0.5,"on":true,"wait":5400000000000,"day":"2030-01-31T00:00:00Z","tags":["one"],"sizes":{"a":2}}`
	if got, _ := json.Marshal(s); string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
	for text, want := range map[string]string{
		"":                       `f:1: the file needs a value for "name"`,
		"name: a\ncuont: 1":      `f:2: unknown key "cuont" in the file; did you mean "count"?`,
		"name: a\ncount: 1.5":    `f:2: count must be a whole number, not "1.5"`,
		"name: a\nrate: NaN":     "f:2: rate must be a number",
		"name: a\non: maybe":     "f:2: on must be true or false",
		"name: a\nwait: 15":      "f:2: wait must be a duration with its unit",
		"name: a\nday: 01/02/30": "f:2: day must be a date",
		"name: a\ntags: [[x]]":   "f:2: an entry of tags must be text, not a list",
		"name: a\nsizes: [1]":    "f:2: sizes must be a map",
	} {
		_, err := decode(text)
		wantError(t, err, want)
	}
}

func TestHint(t *testing.T) {
	known := []string{"Orders", "ScanQueueEE21BF32", "Billing/Invoices"}
	for word, want := range map[string]string{
		"Odrers":    `; did you mean "Orders"?`,
		"ORDERS":    `; did you mean "Orders"?`,
		"ScanQueue": `; did you mean "ScanQueueEE21BF32"?`,
		"Invoices":  `; did you mean "Billing/Invoices"?`,
		"Zebra":     "; choose from Orders, ScanQueueEE21BF32, Billing/Invoices",
	} {
		if got := Hint(word, known); got != want {
			t.Errorf("%s: got %s", word, got)
		}
	}
}

func TestASlashMayBeEscapedInDoubleQuotesOnly(t *testing.T) {
	got, err := asJSON("t.yaml", `["a\/b", "a\\/b", 'a\/b', a\/b]`)
	if want := `["a/b","a\\/b","a\\/b","a\\/b"]`; got != want || err != nil {
		t.Errorf("got %s, %v, want %s", got, err, want)
	}
}
