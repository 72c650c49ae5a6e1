package host

import (
	"archive/zip"
	"bytes"
	"context"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/stack"
)

// layout is a project whose folders "src" and "layer" are a function's code and its layer.
type layout struct {
	code  stack.Code
	files map[string]string
	// want is in the handler's response, or in what explains its failure.
	want string
}

func (l layout) function(t *testing.T) stack.Function {
	dir := project(t, l.files)
	if l.code.Inline == "" {
		l.code.Dir = filepath.Join(dir, "src")
	}
	if layer := filepath.Join(dir, "layer"); exists(layer) {
		l.code.Layers = []stack.Layer{{Name: "Shared", Dir: layer}}
	}
	needRuntime(t, l.code.Runtime)
	return function(l.code)
}

func pythonCode(handler string) stack.Code {
	return stack.Code{Runtime: "python3.12", Handler: handler}
}

func nodeCode(handler string) stack.Code {
	return stack.Code{Runtime: "nodejs22.x", Handler: handler}
}

func TestLayoutsRunPreloadedAndCold(t *testing.T) {
	withMetadata := nodeCode("app.handler")
	withMetadata.ESBuild = &stack.ESBuild{EntryPoints: []string{"lib/app.ts"}, Format: "esm", Define: map[string]string{"WORD": `"défini"`}}
	for name, l := range map[string]layout{
		"python package with a data file": {pythonCode("shop/app.handler"), map[string]string{
			"src/shop/app.py":   "\uFEFFfrom .words import word\r\ndef handler(event, context): return word\r\n",
			"src/shop/words.py": "word = open('word.txt').read()",
			"src/word.txt":      "read",
		}, "read"},
		"python layer": {pythonCode("app.handler"), map[string]string{
			"src/app.py": "from shared import handler", "layer/python/shared.py": "def handler(event, context): return 'layer'",
		}, "layer"},
		"python inline": {stack.Code{Runtime: "python3.12", Handler: "index.handler", Inline: "def handler(e, c): return 'inline'"}, nil, "inline"},
		"node callback": {nodeCode("lib/app.nested.handler"), map[string]string{
			"src/lib/app.js":   "exports.nested = { handler(e, c, done) { require('fs').readFile(__dirname + '/word.txt', 'utf8', done) } }",
			"src/lib/word.txt": "read",
		}, "read"},
		"node module with top-level await": {nodeCode("app.handler"), map[string]string{
			"src/package.json": "\uFEFF{\"type\": \"module\"}",
			"src/app.js":       "import { readFile } from 'fs/promises'; const word = await readFile(new URL('word.txt', import.meta.url), 'utf8'); export const handler = async () => word",
			"src/word.txt":     "read",
		}, "read"},
		"node layer": {nodeCode("app.handler"), map[string]string{
			"src/app.mjs": "import a from 'shared'; import b from '/opt/nodejs/b.js'; export const handler = async () => a + b",
			"layer/nodejs/node_modules/shared/index.js": "module.exports = 'lay'",
			"layer/nodejs/b.js":                         "module.exports = 'er'",
		}, "layer"},
		"node computed require": {nodeCode("app.handler"), map[string]string{
			"src/app.js": "exports.handler = async (event) => require(['.', 'word'].join('/'))", "src/word.json": `"computed"`,
		}, "computed"},
		"typescript that was never built": {nodeCode("dist/app.handler"), map[string]string{
			"src/src/app.ts":    "import { Word } from '@lib/word'; export const handler = async (): Promise<string> => Word.Typed",
			"src/src/word.ts":   "export enum Word { Typed = 'typed' }",
			"src/tsconfig.json": "{ // a comment\n\"compilerOptions\": {\"paths\": {\"@lib/*\": [\"./src/*\"]}}}",
		}, "typed"},
		"typescript in a workspace": {nodeCode("app.handler"), map[string]string{
			"pnpm-workspace.yaml":      "packages: [src, 'libs/**']",
			"src/package.json":         `{"dependencies": {"@shop/word": "workspace:*"}}`,
			"src/app.ts":               "import { word } from '@shop/word'; export const handler = async () => word",
			"libs/a/word/package.json": `{"name": "@shop/word", "main": "main.ts", "dependencies": {"ending": "file:../../../end"}}`,
			"libs/a/word/main.ts":      "import ending from 'ending'; export const word = 'shar' + ending",
			"end/index.js":             "module.exports = 'ed'",
		}, "shared"},
		"typescript with build metadata": {withMetadata, map[string]string{
			"src/lib/app.ts": "declare const WORD: string; export const handler = async () => WORD",
		}, "défini"},
		"go under cmd": {stack.Code{Runtime: "provided.al2023", Handler: "bootstrap"}, map[string]string{
			"src/go.mod":               "module shop\n\ngo 1.22\n",
			"src/cmd/tool/main.go":     "package main\n\nfunc main() {}",
			"src/cmd/consumer/main.go": bareGoRuntime,
		}, "built"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, f := NewWithT(t), l.function(t)
			before := filesUnder(f.Code.Dir)
			for _, h := range []*Host{warm, cold} {
				g.Expect(result[string](start(t, prepareFunction(t, h, f)), "", "")).To(Equal(l.want))
			}
			g.Expect(filesUnder(f.Code.Dir)).To(Equal(before), "nothing is written in the user's tree")
		})
	}
}

const bareGoRuntime = `package main

import ("net/http"; "os"; "strings")

func main() {
	api := "http://" + os.Getenv("AWS_LAMBDA_RUNTIME_API") + "/2018-06-01/runtime/invocation/"
	for {
		next, _ := http.Get(api + "next")
		http.Post(api+next.Header.Get("Lambda-Runtime-Aws-Request-Id")+"/response", "", strings.NewReader("\"built\""))
	}
}`

func filesUnder(dir string) []string {
	paths, _ := filesWithSuffix(dir, "")
	return paths
}

func TestAZipFileAndACommandRun(t *testing.T) {
	g := NewWithT(t)
	built := prepare(t, warm, twins["go"]).runtime.(goRuntime).argv[0]
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	header := &zip.FileHeader{Name: "bootstrap"}
	header.SetMode(0o755)
	must(must(archive.CreateHeader(header)).Write([]byte("#!/bin/sh\nexec '" + built + "'\n")))
	g.Expect(archive.Close()).To(Succeed())
	dir := project(t, map[string]string{"code.zip": content.String()})
	g.Expect(os.Symlink(built, filepath.Join(dir, "run"))).To(Succeed())

	for _, code := range []stack.Code{
		{Runtime: "provided.al2023", Dir: filepath.Join(dir, "code.zip")},
		{Runtime: "java21", Dir: dir, Command: []string{"./run"}},
	} {
		program := prepare(t, warm, code)
		g.Expect(result[[]string](start(t, program), "env", "")).To(ContainElement("AWS_LAMBDA_FUNCTION_NAME=consumer"))
		g.Expect(program.Notes()).To(ContainElement(ContainSubstring("keeps the machine's clock")))
	}
}

func TestWhatCannotRunIsExplained(t *testing.T) {
	goCode := stack.Code{Runtime: "provided.al2023", Handler: "bootstrap"}
	for name, l := range map[string]layout{
		"python import":  {pythonCode("app.handler"), map[string]string{"src/app.py": "import absent"}, "'absent'.*requirements.txt"},
		"python module":  {pythonCode("other.handler"), map[string]string{"src/app.py": ""}, "Handler and CodeUri"},
		"python handler": {pythonCode("app.handler"), map[string]string{"src/app.py": ""}, "HandlerNotFound"},
		"python syntax":  {pythonCode("app.handler"), map[string]string{"src/app.py": "\ndef ("}, "app.py, line 2"},
		"python driver":  {pythonCode("app.handler"), map[string]string{"src/app.py": "import psycopg2.extras"}, "psycopg2.*allowUnseen"},
		"node import":    {nodeCode("app.handler"), map[string]string{"src/app.mjs": "import 'absent'"}, "'absent'.*package.json"},
		"node module":    {nodeCode("other.handler"), map[string]string{"src/app.js": ""}, "Handler and CodeUri"},
		"node handler":   {nodeCode("app.handler"), map[string]string{"src/app.js": ""}, "HandlerNotFound"},
		"node manifest":  {nodeCode("app.handler"), map[string]string{"src/app.js": "", "src/package.json": "{\n,}"}, "package.json:2"},
		"node driver":    {nodeCode("app.handler"), map[string]string{"src/app.js": "require('pg')"}, "pg.*allowUnseen"},
		"typescript":     {nodeCode("app.handler"), map[string]string{"src/app.ts": "\nconst = 1"}, "app.ts:2"},
		"go source":      {goCode, map[string]string{"src/go.mod": "module m", "src/m.go": "package main\nfunc main() { x() }"}, "m.go:2"},
		"no bootstrap":   {goCode, map[string]string{"src/notes.txt": ""}, "functions.Consumer.package"},
		"other runtime":  {stack.Code{Runtime: "java21"}, map[string]string{"src/A.java": ""}, "functions.Consumer.command"},
		"no such command": {
			stack.Code{Command: []string{"./absent"}}, map[string]string{"src/notes.txt": ""}, "build or install it",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			program, err := warm.Prepare(context.Background(), l.function(t))
			if err != nil {
				g.Expect(err.Error()).To(MatchRegexp(l.want))
				return
			}
			event := start(t, program).run("", "")
			g.Expect(event.Kind).To(Equal(Exited))
			g.Expect(string(event.Payload)).To(MatchRegexp(l.want))
		})
	}
}

func TestAMissingInterpreterIsExplained(t *testing.T) {
	h := must(New(Options{}))
	defer h.Close()
	t.Setenv("PATH", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	for _, code := range twins {
		NewWithT(t).Expect(h.Prepare(context.Background(), function(code))).Error().To(MatchError(MatchRegexp("there is no .* on PATH; install")))
	}
}

// The lock is on a file, so goroutines contend for it as gates do.
func TestACacheEntryIsFilledOnceAndWhole(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("AFTERMATH_CACHE", project(t, nil))
	_, err := cached(t.Context(), "test", nil, func(dir string) error {
		g.Expect(writeFile(filepath.Join(dir, "broken"), nil)).To(Succeed())
		return os.ErrInvalid
	})
	g.Expect(err).To(MatchError(os.ErrInvalid))

	var fills atomic.Int32
	var gates sync.WaitGroup
	dirs := make([]string, 8)
	for i := range dirs {
		gates.Go(func() {
			dirs[i] = must(cached(t.Context(), "test", nil, func(dir string) error {
				fills.Add(1)
				return writeFile(filepath.Join(dir, "whole"), nil)
			}))
		})
	}
	gates.Wait()
	g.Expect(fills.Load()).To(BeEquivalentTo(1))
	g.Expect(dirs).To(HaveEach(dirs[0]))
	g.Expect(filesUnder(dirs[0])).To(ConsistOf(HaveSuffix("whole"), HaveSuffix(inventoryFile)))
}

func TestADamagedCacheEntryIsRepairedOrNamed(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("AFTERMATH_CACHE", project(t, nil))
	fill := func(dir string) error { return writeFile(filepath.Join(dir, "lib", "module.py"), []byte("whole")) }
	file := filepath.Join(must(cached(t.Context(), "test", nil, fill)), "lib", "module.py")
	for _, damage := range []func(string) error{os.Remove, func(path string) error { return os.Truncate(path, 2) }} {
		g.Expect(damage(file)).To(Succeed())
		_, err := cached(t.Context(), "test", nil, func(string) error { return os.ErrInvalid })
		g.Expect(err).To(MatchError(MatchRegexp("cache entry .* is damaged .*module.py")))
		must(cached(t.Context(), "test", nil, fill))
		g.Expect(os.ReadFile(file)).To(BeEquivalentTo("whole"))
	}
}
