package launch

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// ownCache keeps a test's lock and folders away from the user's.
func ownCache(t *testing.T) string {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	state, err := stateDir()
	if err != nil {
		t.Fatal(err)
	}
	return state
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error that says %q", err, part)
		}
	}
}

func TestEndpointsAreJudgedByTheirText(t *testing.T) {
	for endpoint, want := range map[string]string{
		"https://sqs.us-east-1.amazonaws.com":      "real AWS",
		"https://SQS.US-EAST-1.AMAZONAWS.COM.:443": "real AWS",
		"https://sqs.cn-north-1.amazonaws.com.cn":  "real AWS",
		"https://lambda.eu-west-1.api.aws/x":       "real AWS",
		"http://169.254.169.254":                   "real AWS",
		"http://[fd00:ec2::254]":                   "real AWS",
		"localhost:4566":                           "not a URL",
		"http://":                                  "not a URL",
		"http://localhost:4566/health":             "only a scheme",
	} {
		_, err := checkEndpoint(endpoint)
		wantError(t, err, EndpointVariable, want)
	}
	for endpoint, want := range map[string]string{" http://localhost:4566/\n": "http://localhost:4566", "http://laws:1": "http://laws:1"} {
		if got, err := checkEndpoint(endpoint); got != want {
			t.Errorf("%q gives %q, %v", endpoint, got, err)
		}
	}
}

func TestAttachingNeedsThisPlugin(t *testing.T) {
	for answer, want := range map[string]string{"<Error/>": "does not have Aftermath's plugin", `{"lease":"1","plugin":"old"}`: "another version"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, answer) }))
		_, err := Open(t.Context(), Settings{Endpoint: server.URL})
		wantError(t, err, want, "localstack/warm")
		server.Close()
	}
}

func TestAFailedStartNamesItsRemedy(t *testing.T) {
	state := ownCache(t)
	python := filepath.Join(t.TempDir(), "python")
	_, err := Open(t.Context(), Settings{Python: python})
	wantError(t, err, PythonVariable, python)

	for output, remedy := range map[string]string{
		"License activation failed!":                      "set " + TokenVariable,
		"ModuleNotFoundError: No module named localstack": "pip install",
	} {
		if err := os.WriteFile(python, []byte("#!/bin/sh\necho '"+output+"'\nexit 55\n"), 0o700); err != nil {
			t.Fatal(err)
		}
		_, err := Open(t.Context(), Settings{Python: python})
		wantError(t, err, "exited while starting", output, remedy)
	}
	if left, _ := filepath.Glob(filepath.Join(state, "aftermath-*")); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}

func TestNoDocker(t *testing.T) {
	ownCache(t)
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "s"))
	_, err := Open(t.Context(), Settings{Image: DefaultImage})
	wantError(t, err, "no Docker engine", PythonVariable)
}

func TestMissingImage(t *testing.T) {
	if os.Getenv("AFTERMATH_WITH_LOCALSTACK") == "" {
		t.Skip("needs the engine of .ci/with-localstack, which can reach no registry")
	}
	_, err := Open(t.Context(), Settings{Image: "localhost:1/missing:0"})
	wantError(t, err, "localhost:1/missing:0", "docker pull", ImageVariable)
}
