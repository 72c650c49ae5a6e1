package host

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// In these handlers each way of calling ends in a comment with its name, on the line that is its site.
var (
	pythonCallers = map[string]string{
		"src/requirements.txt": string(must(os.ReadFile("testdata/python/requirements.txt"))),
		"src/app.py": `import asyncio, subprocess, threading, urllib.request
from concurrent.futures import ThreadPoolExecutor
import requests, copied
from store import jobs

def handler(event, context):
    return ways[event["Do"]](event["URL"]) and None

def pool(url):
    with ThreadPoolExecutor() as threads:
        return threads.submit(requests.get, url).result()  # pool

def thread(url):
    other = threading.Thread(target=urllib.request.urlopen, args=[url])
    other.start()  # thread
    other.join()

async def gather(url):
    call = asyncio.to_thread(requests.get, url)  # to_thread
    await asyncio.gather(call)

ways = {
    "sdk": jobs.delete, "pool": pool, "thread": thread, "to_thread": lambda url: asyncio.run(gather(url)),
    "copied": lambda url: copied.get(url),  # copied
    "child": lambda _: subprocess.run("TOKEN=hush sleep 0", shell=True),
    "raise": lambda _: requests.get("no scheme"),  # raise
}
`,
		"src/store/jobs.py":               "import boto3\n\ndef delete(url):\n    boto3.client('sqs').delete_message(QueueUrl=url, ReceiptHandle='r')  # sdk\n",
		"src/copied.py":                   "import urllib.request\ndef get(url): urllib.request.urlopen(url)",
		"src/copied-1.0.dist-info/RECORD": "copied.py,sha256=x,1\n",
	}
	nodeCallers = map[string]string{
		"src/package.json": string(must(os.ReadFile("testdata/node/package.json"))),
		"src/app.ts": `import https from "node:https";
import { execSync } from "node:child_process";
import axios from "axios";
import { remove } from "./store/jobs";

type Way = (url: string) => unknown;

const ways: Record<string, Way> = {
  sdk: (url) => Promise.all([url].map(remove)),
  axios: (url) => axios.get(url), // axios
  fetch: (url) => fetch(url), // fetch
  https: (url) => new Promise((resolve) => {
    const request = https.request(url, resolve); // https
    setImmediate(() => request.end());
  }),
  child: () => execSync("TOKEN=hush sleep 0"),
  async raise() {
    await remove("no scheme"); // raise
  },
};

export const handler = async (event: { Do: string; URL: string }) => void (await ways[event.Do](event.URL));
`,
		"src/store/jobs.ts": `import { DeleteMessageCommand, SQSClient } from "@aws-sdk/client-sqs";

const sqs = new SQSClient({ useQueueUrlAsEndpoint: false });

// It returns the promise, so it is not among those that await the call.
export function remove(url: string) {
  new URL(url);
  return sqs.send(new DeleteMessageCommand({ QueueUrl: url, ReceiptHandle: "r" })); // sdk
}
`,
	}
	goCallers = map[string]string{
		"src/go.mod": "module shop\n\ngo 1.22\n\nrequire jobs v0.0.0\n\nreplace jobs => ../jobs\n",
		"src/main.go": `package main

import ("encoding/json"; "jobs"; "net/http"; "os"; "net/url"; "os/exec")

// jar tells that an answer has come.
type jar chan int

func (j jar) SetCookies(*url.URL, []*http.Cookie) { close(j) }
func (jar) Cookies(*url.URL) []*http.Cookie { return nil }

func main() {
	api := "http://" + os.Getenv("AWS_LAMBDA_RUNTIME_API") + "/2018-06-01/runtime/invocation/"
	for {
		var event struct{ Do, URL string }
		next, _ := http.Get(api + "next")
		json.NewDecoder(next.Body).Decode(&event)
		switch event.Do {
		case "module":
			jobs.Delete(event.URL)
		case "goroutine":
			done := make(jar)
			go (&http.Client{Jar: done}).Get(event.URL) // goroutine
			<-done
		case "child":
			exec.Command("sleep", "0").Run()
		case "raise":
			panic("broken") // raise
		}
		http.Post(api+next.Header.Get("Lambda-Runtime-Aws-Request-Id")+"/response", "", nil)
	}
}`,
		"jobs/go.mod":  "module jobs\n\ngo 1.22\n",
		"jobs/jobs.go": "package jobs\n\nimport \"net/http\"\n\nfunc Delete(url string) {\n\thttp.Get(url) // module\n}\n",
	}
)

func markedSite(files map[string]string, way string) (site ledger.Site) {
	for name, content := range files {
		for i, line := range strings.Split(content, "\n") {
			if strings.HasSuffix(line, "# "+way) || strings.HasSuffix(line, "// "+way) {
				site = ledger.Site{File: name, Line: i + 1}
			}
		}
	}
	return site
}

func TestCallsAndTracebacksNameTheUsersOwnLines(t *testing.T) {
	for name, c := range map[string]struct {
		host *Host
		layout
		ways []string
	}{
		"python":          {warm, layout{code: pythonCode("app.handler"), files: pythonCallers}, []string{"sdk", "pool", "thread", "to_thread", "copied"}},
		"typescript":      {warm, layout{code: nodeCode("app.handler"), files: nodeCallers}, []string{"sdk", "axios", "fetch", "https"}},
		"typescript cold": {cold, layout{code: nodeCode("app.handler"), files: nodeCallers}, []string{"sdk"}},
		"go":              {warm, layout{code: stack.Code{Runtime: "provided.al2023"}, files: goCallers}, []string{"module", "goroutine"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, f := NewWithT(t), c.function(t)
			program := prepareFunction(t, c.host, f)
			finder, r := program.Sites(filepath.Dir(f.Code.Dir)), start(t, program)
			for _, way := range c.ways {
				r.seen = nil
				g.Expect(r.run(way, newDecoy(t).url("https://localhost")).Kind).To(Equal(Responded), "%s: %q", way, r.Logs())
				g.Expect(r.seen).To(HaveLen(1))
				g.Expect(r.seen[0].Header).NotTo(HaveKey("X-Aftermath-Frames"))
				found := finder.OfCall(r.seen[0].Frames)
				g.Expect(found).NotTo(BeEmpty(), "%s: %s", way, r.seen[0].Frames)
				g.Expect(found[0]).To(Equal(markedSite(c.files, way)), way)
				g.Expect(found[len(found)-1].File).To(MatchRegexp(`^src/(app|main)\.`), "the last caller of %s", way)
			}

			g.Expect(program.Children()).To(BeEmpty())
			r.run("child", "")
			g.Expect(program.Children()).To(ConsistOf("sleep"))

			r.run("raise", "")
			site, traceback := markedSite(c.files, "raise"), strings.Join(finder.InLogs(r.Logs(), false), "\n")
			g.Expect(traceback).To(MatchRegexp(fmt.Sprintf(`[ (\t"]%s(:|", line )%d\b`, site.File, site.Line)))
			g.Expect(traceback).NotTo(MatchRegexp(`requests/|node:|bundle|runtime/|bootstrap`))
		})
	}
}
