package host

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/textproto"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/net/websocket"

	"github.com/aftermath/aftermath/internal/testenv"
	"github.com/aftermath/aftermath/stack"
)

type message = map[string]any

// editor plays a person's editor, over the protocol that its debugger speaks.
type editor struct {
	*WithT
	send    func(message)
	receive func() message
}

// until returns the next message that has the text in it.
func (e editor) until(text string) message {
	for {
		if next := e.receive(); strings.Contains(string(must(json.Marshal(next))), text) {
			return next
		}
	}
}

func dial(g *WithT, address string) (conn net.Conn) {
	g.Eventually(func() (err error) {
		conn, err = net.Dial("tcp", address)
		return err
	}).WithTimeout(patience).Should(Succeed())
	g.Expect(conn.SetDeadline(time.Now().Add(2 * patience))).To(Succeed())
	return conn
}

// stopByAdapter stops at a line and goes on, by the Debug Adapter Protocol.
func stopByAdapter(g *WithT, address, file string, line int) io.Closer {
	conn, sent := dial(g, address), 0
	input := textproto.NewReader(bufio.NewReader(conn))
	e := editor{g, func(m message) {
		sent++
		m["seq"], m["type"] = sent, "request"
		body := must(json.Marshal(m))
		fmt.Fprintf(conn, "Content-Length: %d\r\n\r\n%s", len(body), body)
	}, func() (m message) {
		header, err := input.ReadMIMEHeader()
		g.Expect(err).NotTo(HaveOccurred())
		body := make([]byte, must(strconv.Atoi(header.Get("Content-Length"))))
		must(io.ReadFull(input.R, body))
		g.Expect(json.Unmarshal(body, &m)).To(Succeed())
		return m
	}}
	e.send(message{"command": "initialize", "arguments": message{"adapterID": "test", "pathFormat": "path", "linesStartAt1": true, "columnsStartAt1": true}})
	e.until(`"command":"initialize"`)
	e.send(message{"command": "attach", "arguments": message{"mode": "remote"}})
	e.until(`"command":"attach"`)
	e.send(message{"command": "setBreakpoints", "arguments": message{"source": message{"path": file}, "breakpoints": []message{{"line": line}}}})
	e.send(message{"command": "configurationDone"})
	stop := e.until(`"reason":"breakpoint"`)
	e.send(message{"command": "continue", "arguments": message{"threadId": stop["body"].(message)["threadId"]}})
	return conn
}

// stopByInspector does the same by the DevTools protocol.
func stopByInspector(g *WithT, address, file string, line int) io.Closer {
	dial(g, address).Close()
	listed, err := http.Get("http://" + address + "/json")
	g.Expect(err).NotTo(HaveOccurred())
	defer listed.Body.Close()
	var targets []struct{ WebSocketDebuggerURL string }
	g.Expect(json.NewDecoder(listed.Body).Decode(&targets)).To(Succeed())
	conn := must(websocket.NewClient(must(websocket.NewConfig(targets[0].WebSocketDebuggerURL, "http://"+address)), dial(g, address)))
	e := editor{g, func(m message) {
		m["id"] = 1
		g.Expect(websocket.JSON.Send(conn, m)).To(Succeed())
	}, func() (m message) {
		g.Expect(websocket.JSON.Receive(conn, &m)).To(Succeed())
		return m
	}}
	e.send(message{"method": "Debugger.enable"})
	e.send(message{"method": "Runtime.runIfWaitingForDebugger"})
	e.until("Debugger.paused")
	original := url.URL{Scheme: "file", Path: file}
	e.send(message{"method": "Debugger.setBreakpointByUrl", "params": message{"url": original.String(), "lineNumber": line - 1}})
	e.send(message{"method": "Debugger.resume"})
	g.Expect(e.until("Debugger.paused")).To(HaveKeyWithValue("params", HaveKeyWithValue("hitBreakpoints", HaveLen(1))))
	e.send(message{"method": "Debugger.resume"})
	return conn
}

func TestADebuggerStopsInTheUsersOwnFile(t *testing.T) {
	for file, c := range map[string]struct {
		code    stack.Code
		content string
		line    int
		stop    func(g *WithT, address, file string, line int) io.Closer
	}{
		"app.py":  {pythonCode("app.handler"), "def handler(event, context):\n    return 'built'\n", 2, stopByAdapter},
		"app.js":  {nodeCode("app.handler"), "exports.handler = async () => {\n  return 'built';\n};", 2, stopByInspector},
		"main.go": {stack.Code{Runtime: "provided.al2023"}, bareGoRuntime, 9, stopByAdapter},
	} {
		t.Run(file, func(t *testing.T) {
			if file == "main.go" {
				testenv.Need(t, "dlv")
			}
			g, said := NewWithT(t), ""
			debugging := must(New(Options{CAPEM: authority.PEM(), Debug: func(text string) { said = text }}))
			t.Cleanup(func() { debugging.Close() })
			f := layout{code: c.code, files: map[string]string{"src/" + file: c.content, "src/go.mod": "module shop\n\ngo 1.22\n"}}.function(t)
			program := prepareFunction(t, debugging, f)
			g.Expect(result[string](start(t, program), "", "")).To(Equal("built"), "a clean run waits for nobody")
			g.Expect(said).To(BeEmpty())

			process := must(program.Start(t.Context(), Launch{Now: epoch, Debug: true}))
			defer process.Kill()
			process.Invoke(Invocation{RequestID: "r-1", Payload: []byte("{}"), Deadline: epoch.Add(time.Second)})
			path := must(filepath.EvalSymlinks(filepath.Join(f.Code.Dir, file)))
			defer c.stop(g, said[strings.LastIndexByte(said, ' ')+1:], path, c.line).Close()
			g.Eventually(process.Events()).WithTimeout(patience).Should(Receive(HaveField("Kind", Responded)))
		})
	}
}
