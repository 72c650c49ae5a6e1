package host

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aftermath/aftermath/internal/testenv"
	"github.com/aftermath/aftermath/stack"
)

// registry serves packages to npm's and pip's clients on loopback. Each package's module tells where it came from.
type registry struct {
	*httptest.Server
	label, token string

	mu       sync.Mutex
	releases []release
	asked    []string
}

// release is a package's version, which may need another package at any version.
type release struct{ name, version, needs string }

func newRegistry(t *testing.T, label, token string, releases ...release) *registry {
	r := &registry{label: label, token: token, releases: releases}
	r.Server = httptest.NewServer(r)
	t.Cleanup(r.Close)
	return r
}

func (r *registry) publish(releases ...release) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.releases = append(r.releases, releases...)
}

func (r *registry) requests() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.asked)
}

func (r *registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asked = append(r.asked, request.URL.Path)
	if _, password, _ := request.BasicAuth(); r.token != "" && password != r.token && request.Header.Get("Authorization") != "Bearer "+r.token {
		http.Error(w, "{}", http.StatusUnauthorized)
		return
	}
	var links, name, latest string
	versions := map[string]any{}
	for _, p := range r.releases {
		tarball := fmt.Sprintf("/%s/-/%s-%s.tgz", p.name, filepath.Base(p.name), p.version)
		wheel := fmt.Sprintf("/wheels/%s-%s-py3-none-any.whl", p.name, p.version)
		switch request.URL.Path {
		case tarball:
			_, _ = w.Write(r.tarball(p))
			return
		case wheel:
			_, _ = w.Write(r.wheel(p))
			return
		case "/simple/" + p.name + "/":
			links += fmt.Sprintf(`<a href="%s#sha256=%x">%s</a>`, wheel, sha256.Sum256(r.wheel(p)), filepath.Base(wheel))
		case "/" + p.name:
			manifest := p.manifest()
			manifest["dist"] = map[string]string{"tarball": r.URL + tarball, "shasum": fmt.Sprintf("%x", sha1.Sum(r.tarball(p)))}
			versions[p.version], name, latest = manifest, p.name, p.version
		}
	}
	switch w.Header().Set("Cache-Control", "no-store"); {
	case links != "":
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprintf(w, "<!DOCTYPE html><html><body>%s</body></html>", links)
	case latest != "":
		published := map[string]string{}
		for version := range versions {
			published[version] = "2020-01-01T00:00:00.000Z"
		}
		_ = json.NewEncoder(w).Encode(map[string]any{
			"name": name, "versions": versions, "dist-tags": map[string]string{"latest": latest}, "time": published,
		})
	default:
		http.Error(w, "{}", http.StatusNotFound)
	}
}

func (p release) manifest() map[string]any {
	manifest := map[string]any{"name": p.name, "version": p.version}
	if p.needs != "" {
		manifest["dependencies"] = map[string]string{p.needs: "*"}
	}
	return manifest
}

func (r *registry) tarball(p release) []byte {
	source := fmt.Sprintf("module.exports = '%s %s'", r.label, p.version)
	if p.needs != "" {
		source += fmt.Sprintf(" + ' with ' + require('%s')", p.needs)
	}
	var content bytes.Buffer
	zipped := gzip.NewWriter(&content)
	archive := tar.NewWriter(zipped)
	for _, file := range []struct{ name, text string }{{"package.json", string(must(json.Marshal(p.manifest())))}, {"index.js", source}} {
		_ = archive.WriteHeader(&tar.Header{Name: "package/" + file.name, Mode: 0o644, Size: int64(len(file.text))})
		must(archive.Write([]byte(file.text)))
	}
	_, _ = archive.Close(), zipped.Close()
	return content.Bytes()
}

func (r *registry) wheel(p release) []byte {
	source := fmt.Sprintf("word = '%s %s'", r.label, p.version)
	metadata := fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", p.name, p.version)
	if p.needs != "" {
		source += fmt.Sprintf(" + ' with ' + __import__('%s').word", p.needs)
		metadata += "Requires-Dist: " + p.needs + "\n"
	}
	info := p.name + "-" + p.version + ".dist-info/"
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for _, file := range []struct{ name, text string }{
		{p.name + ".py", source}, {info + "METADATA", metadata}, {info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"},
		{info + "RECORD", fmt.Sprintf("%s.py,,\n%[2]sMETADATA,,\n%[2]sWHEEL,,\n%[2]sRECORD,,\n", p.name, info)},
	} {
		must(must(archive.Create(file.name)).Write([]byte(file.text)))
	}
	_ = archive.Close()
	return content.Bytes()
}

// registries are a project's own, and the one that this user gets by default, where a stranger has outbid it.
type registries struct {
	private, public *registry
	t               *testing.T
	host            *Host
}

const registryToken = "s3cr3t-t0ken"

// toolVariable matches what could lead a package manager away from the test's registries.
var toolVariable = regexp.MustCompile(`(?i)^(npm_config|yarn|pip|pipenv|uv|poetry|xdg)_|^VIRTUAL_ENV$`)

func newRegistries(t *testing.T, names ...string) registries {
	testenv.Dear(t, "runs a package manager with an empty cache")
	r := registries{private: newRegistry(t, "private", registryToken), public: newRegistry(t, "public", ""), t: t}
	for _, name := range names {
		r.private.publish(release{name: name, version: "1.0.0"})
		r.public.publish(release{name: name, version: "1.9.0"})
	}
	for _, variable := range variablesLike(toolVariable) {
		name, _, _ := strings.Cut(variable, "=")
		t.Setenv(name, "")
		os.Unsetenv(name)
	}
	home, _ := os.UserHomeDir()
	t.Setenv("PYENV_ROOT", filepath.Join(home, ".pyenv"))
	t.Setenv("HOME", r.project(map[string]string{
		".npmrc": "registry=PUBLIC", ".yarnrc": `registry "PUBLIC"`, ".config/pip/pip.conf": "[global]\nindex-url = PUBLIC/simple",
	}))
	t.Setenv("AFTERMATH_CACHE", t.TempDir())
	t.Setenv("TOKEN", registryToken)
	t.Setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring")
	r.host = must(New(Options{Cold: true}))
	t.Cleanup(func() { r.host.Close() })
	return r
}

// project writes files in which PRIVATE and PUBLIC stand for the registries' URLs, and ADDRESS for the private one's host and port.
func (r registries) project(files map[string]string) string {
	fill := strings.NewReplacer("PRIVATE", r.private.URL, "PUBLIC", r.public.URL, "ADDRESS", r.private.Listener.Addr().String())
	filled := map[string]string{".git/HEAD": ""}
	for name, content := range files {
		filled[name] = fill.Replace(content)
	}
	return project(r.t, filled)
}

// answer runs the function in a project's src, and returns its response or what stopped it.
func (r registries) answer(code stack.Code, dir string) string {
	code.Dir = filepath.Join(dir, "src")
	program, err := r.host.Prepare(r.t.Context(), function(code))
	if err != nil {
		return err.Error()
	}
	return strings.Trim(string(start(r.t, program).run("", "").Payload), `"`)
}

// leaks lists the files of the cache that hold the token.
func leaks() []string {
	return slices.DeleteFunc(filesUnder(os.Getenv("AFTERMATH_CACHE")), func(path string) bool {
		content, _ := os.ReadFile(path)
		return !bytes.Contains(content, []byte(registryToken))
	})
}
