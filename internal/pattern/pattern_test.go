package pattern_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/aftermath/aftermath/internal/pattern"
)

// Each pattern has an event that it matches and a near miss (EB-20, EB-21).
var twins = []struct{ name, pattern, match, miss string }{
	{"fields are ANDed", `{"a":["x"],"b":["y"]}`, `{"a":"x","b":"y","c":1}`, `{"a":"x"}`},
	{"values are ORed", `{"a":["x","y"]}`, `{"a":"y"}`, `{"a":"Y"}`},
	{"any element", `{"a":["x"]}`, `{"a":["w",["x"]]}`, `{"a":[]}`},
	{"one element has both", `{"a":{"b":[1],"c":[2]}}`, `{"a":[{"b":0},{"b":1,"c":2}]}`, `{"a":[{"b":1},{"c":2}]}`},
	{"numbers by value", `{"a":[300]}`, `{"a":3.0e2}`, `{"a":"300"}`},
	{"null", `{"a":[null]}`, `{"a":null}`, `{}`},
	{"boolean", `{"a":[true]}`, `{"a":true}`, `{"a":"true"}`},
	{"dots in the pattern", `{"a.b":[1]}`, `{"a":{"b":1}}`, `{"a":1}`},
	{"dots in the event", `{"a":{"b":[1],"c":[2]}}`, `{"a.b":1,"a":{"c":2}}`, `{"ab":1,"a":{"c":2}}`},
	{"prefix", `{"a":[{"prefix":"o."}]}`, `{"a":"o.1"}`, `{"a":"ox1"}`},
	{"prefix in any case", `{"a":[{"prefix":{"equals-ignore-case":"é"}}]}`, `{"a":"École"}`, `{"a":"Ecole"}`},
	{"suffix", `{"a":[{"suffix":".csv"}]}`, `{"a":"x.csv"}`, `{"a":"x.csv\n"}`},
	{"any case", `{"a":[{"equals-ignore-case":"paid"}]}`, `{"a":"PAID"}`, `{"a":"UNPAID"}`},
	{"wildcard", `{"a":[{"wildcard":"ab*ba"}]}`, `{"a":"ab\nba"}`, `{"a":"aba"}`},
	{"escaped star", `{"a":[{"wildcard":"\\**"}]}`, `{"a":"*x"}`, `{"a":"x"}`},
	{"anything-but takes null", `{"a":[{"anything-but":"x"}]}`, `{"a":null}`, `{}`},
	{"anything-but in an array", `{"a":[{"anything-but":["x","y"]}]}`, `{"a":["x","z"]}`, `{"a":["x","y"]}`},
	{"anything-but prefix", `{"a":[{"anything-but":{"prefix":["x","y"]}}]}`, `{"a":"zx"}`, `{"a":"yz"}`},
	{"range", `{"a":[{"numeric":[">",0,"<=",5]}]}`, `{"a":5}`, `{"a":0}`},
	{"cidr", `{"a":[{"cidr":"192.0.2.0/25"}]}`, `{"a":"192.0.2.127"}`, `{"a":"192.0.2.128"}`},
	{"exists", `{"a":[{"exists":true}]}`, `{"a":null}`, `{"a":{"b":1}}`},
	{"absent under an absent parent", `{"a":{"b":[{"exists":false}]}}`, `{}`, `{"a":{"b":0}}`},
	{"or", `{"k":[1],"$or":[{"a":[1]},{"b":{"$or":[{"c":[1]},{"d":[1]}]}}]}`, `{"k":1,"b":{"d":1}}`, `{"b":{"d":1}}`},
	{"a field called $or", `{"$or":["x"]}`, `{"$or":"x"}`, `{"x":1}`},
	{"only objects match", `{"a":[{"exists":false}]}`, `{}`, `"text"`},
	{"only JSON matches", `{"a":[1]}`, `{"a":1} `, `{"a":1}}`},
}

func TestMatch(t *testing.T) {
	for _, c := range twins {
		t.Run(c.name, func(t *testing.T) {
			p, err := pattern.Compile(c.pattern)
			if err != nil {
				t.Fatal(err)
			}
			if !p.Match([]byte(c.match)) {
				t.Errorf("%s should match %s", c.pattern, c.match)
			}
			if p.Match([]byte(c.miss)) {
				t.Errorf("%s should not match %s", c.pattern, c.miss)
			}
		})
	}
}

// EB-22.
func TestInvalidPatternsNameTheCause(t *testing.T) {
	eleven := `{"$or":[` + strings.Repeat(`{"x":[1]},`, 10) + `{"x":[1]}]}`
	for text, want := range map[string]string{
		`{"a":`:                                  "not JSON",
		`[]`:                                     "not a JSON object",
		`{}`:                                     "empty objects",
		`{"a":{"b":"x"}}`:                        `"a": "b": must be an object or an array`,
		`{"a":[]}`:                               "empty arrays",
		`{"a":[[1]]}`:                            "cannot hold an array",
		`{"a":[{"Prefix":"x"}]}`:                 "unrecognised",
		`{"a":[{"prefix":"x","suffix":"y"}]}`:    "exactly one key",
		`{"a":[{"exists":"true"}]}`:              "true or false",
		`{"a":[{"wildcard":"x**"}]}`:             "consecutive",
		`{"a":[{"wildcard":"\\x"}]}`:             "backslash",
		`{"a":[{"numeric":[">",5,"<",1]}]}`:      "lower bound",
		`{"a":[{"numeric":["!=",5]}]}`:           "followed by a number",
		`{"a":[{"cidr":"192.0.2.1"}]}`:           "block of addresses",
		`{"a":[{"anything-but":{"cidr":"x"}}]}`:  "cannot be combined",
		`{"a":[{"anything-but":{"prefix":""}}]}`: "empty prefix",
		`{"$or":[{"a":[1]}]}`:                    "at least two",

		`{"a":` + eleven + `,"b":` + eleven + `,"c":` + eleven + `}`: "1000 combinations",
	} {
		if _, err := pattern.Compile(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Compile(%s) = %v, want an error with %q", text, err, want)
		}
	}
}

// A pattern means the same one level down, and as both sides of an $or.
func FuzzMatch(f *testing.F) {
	for _, c := range twins {
		f.Add(c.pattern, c.match)
		f.Add(c.pattern, c.miss)
	}
	f.Fuzz(func(t *testing.T, text, event string) {
		p, err := pattern.Compile(text)
		if err != nil {
			return
		}
		want := p.Match([]byte(event))
		if !strings.HasPrefix(event, "{") || !json.Valid([]byte(event)) {
			return
		}
		for _, wrapped := range []string{text, `{"$or":[` + text + `,{"\u0000never":["\u0000"]}]}`} {
			q, err := pattern.Compile(`{"detail":` + wrapped + `}`)
			if err == nil && q.Match([]byte(`{"detail":`+event+`}`)) != want && !strings.Contains(text, "anything-but") {
				t.Errorf("%s on %s is %v, but not when wrapped", text, event, want)
			}
		}
	})
}
