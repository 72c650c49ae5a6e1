package host

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/testenv"
	"github.com/aftermath/aftermath/stack"
)

func TestAFunctionInAVPCRunsWhereItsConnectionsAreDiverted(t *testing.T) {
	for name, l := range map[string]layout{
		"plain":               {pythonCode("app.handler"), map[string]string{"src/app.py": "def handler(e, c): return 'ran'"}, `^"ran"$`},
		"a driver by name":    {pythonCode("app.handler"), map[string]string{"src/app.py": "", "src/psycopg2/x.py": ""}, "psycopg2.*allowUnseen"},
		"a program, as it is": {stack.Code{Command: []string{"sh"}}, map[string]string{"src/notes.txt": ""}, "VPC.*allowUnseen"},
	} {
		t.Run(name, func(t *testing.T) {
			f := l.function(t)
			f.InVPC = true
			if program, err := cold.Prepare(t.Context(), f); err != nil {
				NewWithT(t).Expect(err.Error()).To(MatchRegexp(l.want))
			} else {
				NewWithT(t).Expect(string(start(t, program).run("", "").Payload)).To(MatchRegexp(l.want))
			}
		})
	}
}

func TestTLSToADatabasesPortIsNotTakenForHTTPS(t *testing.T) {
	for target, want := range map[string]bool{"cache.test:6379": true, "api.test:443": false} {
		client, server := net.Pipe()
		go func() { _, _ = client.Write([]byte("\x00" + target + "\n\x16\x03")) }()
		refused := false
		c := &conn{Conn: server, port: &port{notHTTP: func(string, net.Conn, io.Reader) { refused = true }}}
		_ = c.readPreamble()
		NewWithT(t).Expect(refused).To(Equal(want), target)
	}
}

func TestTheProcessesOfACommandDoNotShareTmp(t *testing.T) {
	python := testenv.Need(t, "python3")
	scratch := must(os.MkdirTemp("/tmp", "shared-"))
	defer os.RemoveAll(scratch)
	const script = `import os, sys, urllib.request as r
api = "http://" + os.environ["AWS_LAMBDA_RUNTIME_API"] + "/2018-06-01/runtime/invocation/"
open_url = r.build_opener(r.ProxyHandler({})).open
id = open_url(api + "next").headers["Lambda-Runtime-Aws-Request-Id"]
shared = os.path.exists("/tmp/" + sys.argv[1])
os.makedirs("/tmp/" + sys.argv[1], exist_ok=True)
open_url(api + id + "/response", b"true" if shared else b"false")
open_url(api + "next")`
	interpreter := must(cold.runTool(t.Context(), "/", nil, python, "-c", "import sys; print(sys.executable)"))
	program := prepare(t, cold, stack.Code{Command: []string{interpreter, "-c", script, filepath.Base(scratch)}})
	if slices.ContainsFunc(program.Notes(), func(note string) bool { return strings.Contains(note, "no user namespaces") }) {
		t.Skip("needs user namespaces")
	}
	for range 2 {
		NewWithT(t).Expect(result[bool](start(t, program), "", "")).To(BeFalse())
	}
}

func TestDecoratorsGetTheirMetadataWhereTheProjectAsksForIt(t *testing.T) {
	l := layout{code: nodeCode("app.handler"), files: map[string]string{
		"base.json":         `{"compilerOptions": {"experimentalDecorators": true, "emitDecoratorMetadata": true}}`,
		"src/tsconfig.json": `{"extends": "../base"}`,
		"src/store.ts":      "export class Store {}\nexport interface Clock {}",
		"src/app.ts": `import { Store, Clock } from './store';
let types: any[] = [];
(Reflect as any).metadata = (_: string, found: any[]) => () => { types = found };
function Injectable(target: any) {}
@Injectable
class Service { constructor(store: Store, clock: Clock) {} }
export const handler = async () => types.map((type) => type === Store).join();`,
	}}
	NewWithT(t).Expect(result[string](start(t, prepareFunction(t, cold, l.function(t))), "", "")).To(Equal("true,false"))
}
