package sites

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evanw/esbuild/pkg/api"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

func project(t *testing.T, files map[string]string) string {
	g, root := NewWithT(t), resolved(t.TempDir())
	for name, content := range files {
		g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755)).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(root, name), []byte(content), 0o644)).To(Succeed())
	}
	return root
}

func readLines(file string) []string { return NewFinder("", Layout{}).linesOf(file) }

// frameOf returns the frame of the last line of a file that holds the text.
func frameOf(file, text string) (at position) {
	for i, line := range readLines(file) {
		if column := strings.Index(line, text); column >= 0 {
			at = position{file, i + 1, column + 1}
		}
	}
	return at
}

func TestAUsersOwnBundleLeadsToItsSource(t *testing.T) {
	for name, c := range map[string]struct {
		sourceMap api.SourceMap
		minify    bool
		want      ledger.Site
	}{
		"with a map beside it":  {api.SourceMapLinked, true, ledger.Site{File: "lib/orders.ts", Line: 13}},
		"with a map inside it":  {api.SourceMapInline, false, ledger.Site{File: "lib/orders.ts", Line: 13}},
		"with no map":           {api.SourceMapNone, false, ledger.Site{File: "lib/orders.ts", Line: 13}},
		"minified, with no map": {api.SourceMapNone, true, ledger.Site{}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			root := project(t, map[string]string{
				"node_modules/db/index.js": "exports.db = { send(command) { return transmit(command) } };" +
					"\nexports.pad = '" + strings.Repeat("x", minifiedLine) + "';",
				"lib/orders.ts": `import { db } from 'db';

interface Order { id: string }

export async function handler(order: Order): Promise<void> {
  await db.send({
    put: order.id,
  });
  console.log('stored');

  // The same words as above, in another place.
  if (order.id)
    await db.send({
      add: 1,
    });
}`,
			})
			bundle := filepath.Join(root, "cdk.out/asset.1/index.js")
			built := api.Build(api.BuildOptions{
				EntryPoints: []string{"lib/orders.ts"}, AbsWorkingDir: root, Outfile: bundle, Bundle: true, Write: true,
				Format: api.FormatCommonJS, Sourcemap: c.sourceMap, MinifyWhitespace: c.minify,
			})
			g.Expect(built.Errors).To(BeEmpty())
			finder := NewFinder(root, Layout{})

			call := frameOf(bundle, "send({")
			if c.minify {
				call.column = strings.LastIndex(readLines(bundle)[call.line-1], "send({") + 1
			}
			site, _ := finder.locate(call)
			g.Expect(site).To(Equal(c.want))
			_, own := finder.locate(frameOf(bundle, "transmit("))
			g.Expect(own).To(BeFalse(), "a library's line in the bundle")
		})
	}
}

func TestACopyLeadsToItsOriginal(t *testing.T) {
	root := project(t, map[string]string{
		"cdk.out/asset.1/app.py": "charge()", "functions/pay/app.py": "charge()", "functions/mail/app.py": "mail()",
		"cdk.out/asset.1/boto3/client.py": "call()", "tmp/code/only.py": "zipped()",
	})
	finder := NewFinder(root, Layout{Temporary: filepath.Join(root, "tmp")})
	frames := root + "/cdk.out/asset.1/boto3/client.py:1:0 " + root + "/tmp/code/only.py:1:0 " + root + "/cdk.out/asset.1/app.py:1:0 :1:0"
	NewWithT(t).Expect(finder.OfCall(frames)).To(Equal([]ledger.Site{{File: "functions/pay/app.py", Line: 1}}))
}

func TestInlineCodeLeadsToItsTemplate(t *testing.T) {
	const code = "import boto3\ndef handler(event, context):\n    charge()\n"
	indented := "      " + strings.ReplaceAll(code, "\n", "\r\n      ")
	root := project(t, map[string]string{
		"template.yaml": "First:\n  InlineCode: |\n" + indented + "\nSecond:\n  InlineCode: |\n" + indented, "tmp/index.py": code,
	})
	declared := stack.Position{File: filepath.Join(root, "template.yaml"), Line: 7}
	finder := NewFinder(root, Layout{Temporary: filepath.Join(root, "tmp"), Inline: code, Declared: declared})
	NewWithT(t).Expect(finder.OfCall(root + "/tmp/index.py:3:0")).To(Equal([]ledger.Site{{File: "template.yaml", Line: 11}}))
}

func TestTracebacksKeepTheUsersFrames(t *testing.T) {
	g, root := NewWithT(t), project(t, map[string]string{"app.py": "", "app.js": strings.Repeat("\n", 9)})
	logs := []string{
		"Traceback (most recent call last):",
		`  File "` + root + `/app.py", line 4, in handler`, "    table.put_item()",
		`  File "/x/site-packages/botocore/client.py", line 9, in _api_call`, "    raise error", "    ^^^^^",
		"ClientError: refused", "    an indented line of the handler's own",
		"Error: refused", "    at send (/x/node_modules/sdk/index.js:1:1)", "    at async handler (" + root + "/app.js:7:3)",
		"    at async Promise.all (index 0)", "    at process.run (node:internal/x:1:1) {",
	}
	finder := NewFinder(root, Layout{})
	g.Expect(finder.InLogs(logs, false)).To(Equal([]string{
		"Traceback (most recent call last):", `  File "app.py", line 4, in handler`, "    table.put_item()",
		"ClientError: refused", "    an indented line of the handler's own",
		"Error: refused", "    at async handler (app.js:7) {",
	}))
	g.Expect(finder.InLogs(logs, true)).To(And(HaveLen(len(logs)), ContainElement("    at async handler (app.js:7)")))
	g.Expect(finder.Raised(logs)).To(ConsistOf(HaveField("File", "app.js")))
	outer := `  File "` + root + `/app.py", line 2, in <module>`
	g.Expect(finder.Raised(append([]string{logs[0], outer}, logs[1:7]...))).To(HaveExactElements(HaveField("Line", 4), HaveField("Line", 2)))
}
