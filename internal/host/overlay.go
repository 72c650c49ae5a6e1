package host

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// stdEdit replaces the first occurrence of old in a file of Go's standard library. Edits add no
// lines, so that stack traces stay true.
type stdEdit struct{ file, old, new string }

func atStartOf(file, signature, code string) stdEdit {
	return stdEdit{file, "\n" + signature + " {", "\n" + signature + " { " + code + ";"}
}

var stdEdits = []stdEdit{
	atStartOf("time/time.go", "func Now() Time", "if aftermathPage != nil { return aftermathNow() }"),
	atStartOf("time/time.go", "func Since(t Time) Duration", "if aftermathPage != nil { return Now().Sub(t) }"),
	atStartOf("time/time.go", "func Until(t Time) Duration", "if aftermathPage != nil { return t.Sub(Now()) }"),
	atStartOf("time/sleep.go", "func NewTimer(d Duration) *Timer", "if aftermathBacksOff(d) { return aftermathSkip(NewTimer(aftermathForever), d) }"),
	atStartOf("time/sleep.go", "func (t *Timer) Reset(d Duration) bool", "aftermathForget(t); if aftermathBacksOff(d) { defer aftermathSkip(t, d); d = aftermathForever }"),
	atStartOf("time/sleep.go", "func (t *Timer) Stop() bool", "aftermathForget(t)"),
	{"time/sleep.go", "\nfunc Sleep(d Duration)\n", "\nfunc realSleep(d Duration)\n"},
	{"runtime/time.go", "//go:linkname timeSleep time.Sleep\n", "//go:linkname timeSleep time.realSleep\n"},
	{"context/context.go", "time.AfterFunc(dur,", "time.AftermathDeadline(dur,"},
	atStartOf("net/dial.go", "func (d *Dialer) DialContext(ctx context.Context, network, address string) (Conn, error)",
		"if aftermathDiverts(network, address) { return d.aftermathDial(ctx, network, address) }"),
	atStartOf("syscall/syscall.go", "func ByteSliceFromString(s string) ([]byte, error)", "s = aftermathPath(s)"),
	{"crypto/x509/root.go", "= loadSystemRoots()", "= aftermathRoots()"},
	atStartOf("net/http/roundtrip.go", "func (t *Transport) RoundTrip(req *Request) (*Response, error)", "req = aftermathMarked(req)"),
	atStartOf("os/exec/exec.go", "func (c *Cmd) Start() error", "aftermathNote(c.Path)"),
}

// stdAdditions gives the embedded file that each package gains.
var stdAdditions = map[string]string{
	"time": "time.go.txt", "net": "net.go.txt", "crypto/x509": "x509.go.txt", "syscall": "syscall.go.txt",
	"net/http": "http.go.txt", "os/exec": "exec.go.txt", "runtime/coverage": "coverage.go.txt",
}

// goOverlay returns the file for go build -overlay that puts a handler on the run's clock and leads
// its connections to its port.
func goOverlay(ctx context.Context, tool goToolchain, debugged bool) (string, error) {
	src := filepath.Join(tool.GOROOT, "src")
	files := map[string]string{}
	for _, edit := range stdEdits {
		if _, read := files[edit.file]; !read {
			content, err := os.ReadFile(filepath.Join(src, edit.file))
			if err != nil {
				return "", err
			}
			files[edit.file] = string(content)
		}
		if !strings.Contains(files[edit.file], edit.old) {
			return "", fmt.Errorf("cannot put %s on the run's clock: %s is not as expected; build with Go 1.26, for instance with GOTOOLCHAIN=go1.26.0", tool.GOVERSION, edit.file)
		}
		files[edit.file] = strings.Replace(files[edit.file], edit.old, edit.new, 1)
	}
	for pkg, name := range stdAdditions {
		content, err := bootstraps.ReadFile("bootstrap/go/" + name)
		if err != nil {
			return "", err
		}
		files[pkg+"/aftermath.go"] = string(content)
	}
	if debugged {
		// No deadline may pass while the handler stands at a breakpoint.
		files["time/aftermath.go"] = strings.Replace(files["time/aftermath.go"], "aftermathGrace = 2 * Second", "aftermathGrace = 24 * Hour", 1)
	}

	key := []string{src}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		key = append(key, name, files[name])
	}
	final, err := cachePath("overlay", key...)
	if err != nil {
		return "", err
	}
	_, err = cached(ctx, "overlay", key, func(dir string) error {
		replace := map[string]string{}
		for name, content := range files {
			replace[filepath.Join(src, name)] = filepath.Join(final, name)
			if err := writeFile(filepath.Join(dir, name), []byte(content)); err != nil {
				return err
			}
		}
		overlay, _ := json.Marshal(map[string]any{"Replace": replace})
		return writeFile(filepath.Join(dir, "overlay.json"), overlay)
	})
	return filepath.Join(final, "overlay.json"), err
}
