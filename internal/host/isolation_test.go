package host

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/stack"
)

func inline(t *testing.T, runtime, source string) *Program {
	t.Helper()
	return prepare(t, warm, stack.Code{Runtime: runtime, Handler: "index.handler", Inline: source})
}

func TestNothingPassesThroughAReusedNode(t *testing.T) {
	for name, c := range map[string]struct {
		// slot is somewhere to keep a number.
		slot   string
		reused bool
	}{
		"module":          {"exports.n", true},
		"global":          {"globalThis.n", true},
		"symbol":          {"globalThis[Symbol.for('n')]", true},
		"environment":     {"process.env.N", true},
		"default agent":   {"require('http').globalAgent.n", true},
		"tracer's member": {"process.namespaces", true},
		"tracer's patch":  {"require('https').__request", true},
		"domain":          {"require('domain').active", false},
		"process":         {"process.n", false},
		"built-in module": {"require('fs').n", false},
		"built-in class":  {"Array.prototype.n", false},
		"console":         {"console.n", false},
		"lazy global":     {"Response.prototype.n", false},
		"fetch":           {"fetch.n", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			program := inline(t, "nodejs22.x", "exports.handler = async () => ["+c.slot+" = Number("+c.slot+" ?? 0) + 1, process.pid]")
			var pids []int
			for range 2 {
				r := start(t, program)
				got := result[[]int](r, "", "")
				g.Expect(got[0]).To(Equal(1))
				pids = append(pids, got[1])
				r.Kill()
			}
			g.Expect(pids[0] == pids[1]).To(Equal(c.reused), whyUnfit(program))
		})
	}
}

func TestNothingPassesThroughTheSDKOfAReusedNode(t *testing.T) {
	for slot, reused := range map[string]bool{"new sdk.Client().n": true, "sdk.Client.prototype.n": false, "sdk.n": false} {
		t.Run(slot, func(t *testing.T) {
			t.Parallel()
			g, dir := NewWithT(t), t.TempDir()
			g.Expect(writeFile(filepath.Join(dir, "node_modules/@aws-sdk/client-x/package.json"), []byte(`{"main": "dist-cjs/index.js"}`))).To(Succeed())
			g.Expect(writeFile(filepath.Join(dir, "node_modules/@aws-sdk/client-x/dist-cjs/index.js"),
				[]byte(`exports.Client = class {}; exports.loaded = require("crypto").randomInt(2 ** 40)`))).To(Succeed())
			g.Expect(writeFile(filepath.Join(dir, "index.js"), []byte(`const sdk = require("@aws-sdk/client-x");
				exports.handler = async () => [`+slot+` = (`+slot+` ?? 0) + 1, sdk.loaded]`))).To(Succeed())
			program := prepare(t, warm, stack.Code{Runtime: "nodejs22.x", Handler: "index.handler", Dir: dir})
			var loads []int
			for range 2 {
				r := start(t, program)
				got := result[[]int](r, "", "")
				g.Expect(got[0]).To(Equal(1))
				loads = append(loads, got[1])
				r.Kill()
			}
			g.Expect(loads[0] == loads[1]).To(Equal(reused), whyUnfit(program))
		})
	}
}

func TestATracersHooksEndWithItsProcess(t *testing.T) {
	g, dir := NewWithT(t), project(t, map[string]string{
		"node_modules/@aws-sdk/client-x/package.json":      `{"main": "dist-cjs/index.js"}`,
		"node_modules/@aws-sdk/client-x/dist-cjs/index.js": `exports.kept = require("http").get`,
		"index.js": `
		const fs = require("fs"), http = require("http"), pid = process.pid;
		exports.handler = async ({ Do, URL }) => {
			if (Do === "trace") {
				const tell = () => process.env.LIFE || fs.writeSync(1, "an earlier process heard this\n");
				process.env.LIFE = "first";
				require("async_hooks").createHook({ init: tell }).enable();
				require("diagnostics_channel").subscribe("undici:request:create", tell);
				http.get = Object.assign(() => {}, { patched: true });
			}
			const { kept } = require("@aws-sdk/client-x");
			await (await fetch(URL)).text();
			return [pid, Number(Boolean(http.get.patched)), Number(Boolean(kept.patched)), Number(require("domain").active)];
		}`,
	})
	program := prepare(t, warm, stack.Code{Runtime: "nodejs22.x", Handler: "index.handler", Dir: dir})
	url := newDecoy(t).url("https://localhost")

	traced := start(t, program)
	first := result[[]int](traced, "trace", url)
	g.Expect(first[1:]).To(Equal([]int{1, 0, 0}))
	traced.Kill()

	next := start(t, program)
	g.Expect(result[[]int](next, "", url)).To(Equal([]int{first[0], 0, 0, 0}), whyUnfit(program))
	g.Expect(next.Logs()).To(BeEmpty())
}

func TestTheModelsOfTheSDKV2StayOutOfTheBundleAndAreReadAfresh(t *testing.T) {
	g, dir := NewWithT(t), project(t, map[string]string{
		"node_modules/aws-sdk/package.json":      `{"main": "clients/sqs.js"}`,
		"node_modules/aws-sdk/clients/sqs.js":    `exports.model = require("../apis/sqs.min.json")`,
		"node_modules/aws-sdk/apis/sqs.min.json": `{"uses": 0, "text": "a long description"}`,
		"index.ts":                               `import { model } from "aws-sdk"; export const handler = async () => ++model.uses`,
	})
	program := prepare(t, warm, stack.Code{Runtime: "nodejs22.x", Handler: "index.handler", Dir: dir})
	g.Expect(os.ReadFile(filepath.Join(program.scratch, "bundle.js"))).NotTo(ContainSubstring("a long description"))
	for range 2 {
		r := start(t, program)
		g.Expect(result[int](r, "", "")).To(Equal(1))
		r.Kill()
	}
}

func TestAKilledNodeProcessNeverGoesOn(t *testing.T) {
	g, url := NewWithT(t), newDecoy(t).url("https://localhost")
	program := inline(t, "nodejs22.x", `exports.handler = async ({ Do, URL }) => {
		const late = () => console.log("went on");
		if (Do === "hang") {
			setTimeout(late, 1000);
			setInterval(late, 1000);
			await Promise.all([fetch(URL).then(late, late), new Promise(() => require("https").get(URL, late).on("error", late))]);
		}
		await fetch(URL);
		for (let i = 0; i < 10; i++) await new Promise((resolve) => setTimeout(resolve, 60000));
	}`)
	killed := start(t, program)
	killed.send("hang", url)
	for range 2 {
		g.Eventually(killed.calls, patience).Should(Receive())
	}
	killed.Kill()

	next := start(t, program)
	next.now = epoch.Add(time.Hour)
	result[any](next, "", url)
	g.Expect(next.child.pid).To(Equal(killed.child.pid), whyUnfit(program))
	g.Expect(next.seen).To(HaveLen(1))
	g.Expect(next.Logs()).To(BeEmpty())
}

func TestTheSDKsDoNotSpoilPreloading(t *testing.T) {
	g := NewWithT(t)
	code := twins["python"]
	code.Handler = "consumer.handler"
	g.Expect(prepare(t, warm, code).runtime.(*pythonRuntime).zygote.unshared).To(BeEmpty())

	own := function(twins["node"])
	own.Name = "with-a-pool-of-its-own"
	program, url := prepareFunction(t, warm, own), newDecoy(t).url("https://localhost")
	var pids []int
	for range 2 {
		r := start(t, program)
		for _, client := range []string{"sdk", "axios", "default"} {
			result[string](r, client, url)
		}
		pids = append(pids, r.child.pid)
		r.Kill()
	}
	g.Expect(pids[1]).To(Equal(pids[0]), whyUnfit(program))
}

func TestARehearsalWarmsBotocoreAndTouchesNoClientOfTheHandlers(t *testing.T) {
	r := start(t, inline(t, "python3.12", `
import boto3
client, sent = boto3.client("dynamodb"), []
client.meta.events.register("before-send", lambda **_: sent.append(1))
def store(): client.put_item()
def handler(event, context): return ["_error_code_cache" in vars(client.meta.service_model), bool(sent)]`))
	g := NewWithT(t)
	g.Expect(result[[]bool](r, "", "")).To(Equal([]bool{true, false}))
	g.Expect(r.seen).To(BeEmpty())
	g.Expect(r.Logs()).To(BeEmpty())
}

func TestAPythonImportThatCanDifferRunsInEachProcess(t *testing.T) {
	for _, value := range []string{
		"uuid.uuid4()", "random.random()", "secrets.token_hex()", "os.getpid()", "datetime.datetime.now()",
		"os.environ['AWS_LAMBDA_LOG_STREAM_NAME']", "tempfile.mkdtemp()", "dict(os.environ)['HTTPS_PROXY']", "random._inst.random()",
		"__import__('concurrent.futures').futures.ThreadPoolExecutor().submit(os.getpid).result()",
	} {
		t.Run(value, func(t *testing.T) {
			t.Parallel()
			program := inline(t, "python3.12", "import datetime, os, random, secrets, tempfile, uuid\nborn = str("+value+")\ndef handler(e, c): return born")
			first, second := start(t, program), startAt(t, program, epoch.Add(time.Hour))
			NewWithT(t).Expect(result[string](first, "", "")).NotTo(Equal(result[string](second, "", "")))
		})
	}
}

func TestAPythonImportIsSharedUpToWhatCanDiffer(t *testing.T) {
	// The first process of the import leaves its id where no watcher sees it.
	const opening = "import logging, os, posix, random, time\nimporter = posix.getpid()\nprint('before')\n"
	const ending = "\nprint('after')\ndef handler(e, c): return [importer != posix.getpid(), born]"
	for name, c := range map[string]struct {
		middle string
		shared bool
	}{
		"clock":  {"born = time.time()", true},
		"random": {"from random import random\nborn = random()", true},
		"with a lock of logging": {`class Stamped(logging.Formatter):
    def format(self, record):
        global born
        born = time.time()
        return "before"
logging.getLogger().handlers[0].setFormatter(Stamped())
logging.error("")`, false},
		"with an open file": {"with open(__file__):\n    born = time.time()", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, program := NewWithT(t), inline(t, "python3.12", opening+c.middle+ending)
			var born []any
			for _, at := range []time.Time{epoch, epoch.Add(time.Hour)} {
				r := startAt(t, program, at)
				got := result[[]any](r, "", "")
				g.Expect(got[0]).To(Equal(c.shared))
				g.Expect(slices.Compact(r.Logs())).To(Equal([]string{"before", "after"}))
				born = append(born, got[1])
			}
			g.Expect(born[0]).NotTo(Equal(born[1]))
			if name == "clock" {
				g.Expect(born[0]).To(BeNumerically("~", epoch.Unix(), 1))
			}
		})
	}
}

func TestAPythonImportThatFailsAfterTheForkIsAnInitError(t *testing.T) {
	r := start(t, inline(t, "python3.12", "import time\ntime.time()\nraise KeyError('TABLE')"))
	event := r.run("", "")
	g := NewWithT(t)
	g.Expect(event.Kind).To(Equal(Exited))
	g.Expect(string(event.Payload)).To(And(ContainSubstring("KeyError"), ContainSubstring("line 3"), Not(ContainSubstring("aftermath_runtime"))))
}

func TestTheUsualFileCallsSeeAPrivateTmp(t *testing.T) {
	for runtime, source := range map[string]string{
		"python3.12": `
import glob, os, pathlib, shutil, subprocess, zipfile
def handler(event, context):
    os.makedirs("/tmp/aftermath-test/a")
    pathlib.Path("/tmp/aftermath-test/a/one").write_text("kept")
    shutil.copy2("/tmp/aftermath-test/a/one", "/tmp/aftermath-test/two")
    with zipfile.ZipFile("/tmp/aftermath-test/z", "w") as archive:
        archive.write(glob.glob("/tmp/aftermath-test/t*")[0])
    os.rename("/tmp/aftermath-test/two", "/tmp/aftermath-test-three")
    shutil.rmtree("/tmp/aftermath-test")
    return os.listdir("/tmp") + [subprocess.check_output(["cat", "/tmp/aftermath-test-three"], text=True)]`,
		"nodejs22.x": `
const fs = require("fs"), { pipeline } = require("stream/promises");
exports.handler = async () => {
	await fs.promises.mkdir("/tmp/aftermath-test/a", { recursive: true });
	await require("fs/promises").writeFile("/tmp/aftermath-test/a/one", "kept");
	await pipeline(fs.createReadStream("/tmp/aftermath-test/a/one"), fs.createWriteStream("/tmp/aftermath-test/two"));
	await require("util").promisify(fs.rename)("/tmp/aftermath-test/two", "/tmp/aftermath-test-three");
	fs.rmSync("/tmp/aftermath-test", { recursive: true });
	return [...fs.readdirSync("/tmp"), String(require("child_process").execFileSync("cat", ["/tmp/aftermath-test-three"]))];
}`,
	} {
		t.Run(runtime, func(t *testing.T) {
			NewWithT(t).Expect(result[[]string](start(t, inline(t, runtime, source)), "", "")).To(Equal([]string{"aftermath-test-three", "kept"}))
		})
	}
}

func whyUnfit(program *Program) string {
	pool := program.runtime.(*nodeRuntime).pool
	pool.mu.Lock()
	defer pool.mu.Unlock()
	return pool.unfit
}
