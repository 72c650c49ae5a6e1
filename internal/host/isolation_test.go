package host

import (
	"path/filepath"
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
	g.Expect(prepare(t, warm, code).runtime.(*pythonRuntime).zygote.unsafe).To(BeEmpty())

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
		"os.environ['AWS_LAMBDA_LOG_STREAM_NAME']", "tempfile.mkdtemp()",
	} {
		t.Run(value, func(t *testing.T) {
			t.Parallel()
			program := inline(t, "python3.12", "import datetime, os, random, secrets, tempfile, uuid\nborn = str("+value+")\ndef handler(e, c): return born")
			first, second := start(t, program), startAt(t, program, epoch.Add(time.Hour))
			NewWithT(t).Expect(result[string](first, "", "")).NotTo(Equal(result[string](second, "", "")))
		})
	}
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
