package host

import (
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

func TestLinesAreThoseThatAnyProcessReached(t *testing.T) {
	covering := must(New(Options{CAPEM: authority.PEM(), Cover: true}))
	t.Cleanup(func() { covering.Close() })
	// Each line that must be missed says so.
	for name, l := range map[string]layout{
		"python": {code: pythonCode("app.handler"), files: map[string]string{"src/app.py": `import json

def unused():
    """A docstring is not code."""
    return 1  # missed

def handler(event, context):
    try:
        if event["Do"] == "first":
            return json.dumps(1)
        else:
            return 2
    except KeyError:  # missed
        raise  # missed
`}},
		"typescript": {code: nodeCode("app.handler"), files: map[string]string{"src/app.ts": `interface Event {
  Do: string;
}

export function unused() {
  return 1; // missed
}

export const handler = async (event: Event) => {
  try {
    await Promise.resolve();
    if (event.Do === "first") {
      return JSON.stringify(1);
    } else {
      return 2;
    }
  } catch (error) {
    console.log(error); // missed
    // A comment is not code.
    throw error; // missed
  }
};
`}},
		"go": {code: stack.Code{Runtime: "provided.al2023"}, files: map[string]string{"src/go.mod": "module shop\n\ngo 1.22\n", "src/main.go": `package main

import ("io"; "net/http"; "os"; "strings")

func main() {
	api := "http://" + os.Getenv("AWS_LAMBDA_RUNTIME_API") + "/2018-06-01/runtime/invocation/"
	for {
		next, err := http.Get(api + "next")
		if err != nil {
			// A comment is not code.
			panic(err) // missed
		}
		if event, _ := io.ReadAll(next.Body); strings.Contains(string(event), "first") {
			print(1)
		} else {
			print(2)
		}
		http.Post(api+next.Header.Get("Lambda-Runtime-Aws-Request-Id")+"/response", "", nil)
	}
}`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, f := NewWithT(t), l.function(t)
			program := prepareFunction(t, covering, f)
			for _, do := range []string{"first", "second"} {
				r := start(t, program)
				g.Expect(r.run(do, "").Kind).To(Equal(Responded), "%q", r.Logs())
				r.Kill()
			}
			var want, missed []ledger.Site
			for file, content := range l.files {
				for i, line := range strings.Split(content, "\n") {
					if strings.HasSuffix(line, " missed") {
						want = append(want, ledger.Site{File: file, Line: i + 1})
					}
				}
			}
			lines := must(program.Lines(t.Context(), filepath.Dir(f.Code.Dir)))
			for site, reached := range lines {
				if !reached {
					missed = append(missed, site)
				}
			}
			g.Expect(missed).To(ConsistOf(want))
			g.Expect(len(lines) - len(missed)).To(BeNumerically(">=", 6))
		})
	}
}
