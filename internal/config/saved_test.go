package config

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/aftermath/aftermath/stack"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const sample = "données 1/commande é.json"
	clean := files{
		"template.yaml": shop, "src/app.py": "",
		sample:   "{\n  \"orderId\": \"é-1\",\n  \"amount\": 12.50\n}\n",
		FileName: "work:\n  - to: Orders\n    sample: " + sample + "\n    amount: amount\nstubs:\n  - match: sqs:*\n    status: 201\n",
	}
	want := mustLoad(t, clean.write(t))
	replacing := func(oldAndNew ...string) func(string) string { return strings.NewReplacer(oldAndNew...).Replace }
	for name, change := range map[string]func(string) string{
		"CRLF":            replacing("\n", "\r\n"),
		"trailing spaces": replacing("\n", "  \n\n"),
		"byte-order mark": func(s string) string { return "\ufeff" + s },
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
		"numbers in quotes": func(s string) string { return regexp.MustCompile(`(?m): (\d+)$`).ReplaceAllString(s, `: "$1"`) },
		"anchors":           replacing("VisibilityTimeout: 90", "<<: &timing {VisibilityTimeout: 90}", "status: 201", "<<: {status: &created 201}"),
		"Windows paths":     replacing("1/commande", `1\commande`, "CodeUri: src", `CodeUri: .\src\`),
		"a config in JSON": replacing(clean[FileName],
			`{"work": [{"to": "Orders", "sample": "`+sample+`", "amount": "amount"}], "stubs": [{"match": "sqs:*", "status": 201}]}`),
		"a sample in place": replacing("sample: "+sample, "sample: {orderId: é-1, amount: 12.50}"),
		"a sample as text":  replacing("sample: "+sample, `sample: '{"orderId": "é-1", "amount": 12.50}'`),
	} {
		t.Run(name, func(t *testing.T) {
			saved := files{}
			for path, text := range clean {
				saved[path] = change(text)
			}
			dir := saved.writeTo(t, filepath.Join(t.TempDir(), "my [app] é"))
			got := mustLoad(t, dir)
			same(t, got, want, cmpopts.IgnoreFields(stack.App{}, "Name", "Dir"), cmpopts.IgnoreFields(stack.Code{}, "Dir"))
			same(t, got.Stack.Functions[0].Code.Dir, filepath.Join(dir, "src"))
		})
	}
}
