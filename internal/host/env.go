package host

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/aftermath/aftermath/stack"
)

// instance is what sets one process of a program apart from the next.
type instance struct {
	// address is the process's loopback port, as host:port.
	address string
	// tmp is its own temporary folder.
	tmp string
	// clock is the file that holds its time, or "" for the machine's clock.
	clock string
	seed  uint64
}

// environment builds a process's variables from nothing. Of the user's own it takes only PATH.
func (p *Program) environment(r Runtime, of instance) map[string]string {
	env := map[string]string{
		"PATH":                     os.Getenv("PATH"),
		"LANG":                     "en_US.UTF-8",
		"TZ":                       ":UTC",
		"AWS_XRAY_CONTEXT_MISSING": "LOG_ERROR",
	}
	for name, value := range p.function.Env {
		if !isReserved(name) {
			env[name] = value
		}
	}
	maps.Copy(env, p.fixedVariables(of))
	r.adjustEnv(env, of)
	return env
}

// fixedVariables are those of RT-13, and those that keep a handler's calls on this machine.
func (p *Program) fixedVariables(of instance) map[string]string {
	url, ca := "http://"+of.address, p.host.caFile()
	return map[string]string{
		"AWS_LAMBDA_RUNTIME_API":          of.address,
		"AWS_LAMBDA_FUNCTION_NAME":        p.name(),
		"AWS_LAMBDA_FUNCTION_VERSION":     "$LATEST",
		"AWS_LAMBDA_FUNCTION_MEMORY_SIZE": strconv.Itoa(max(p.function.MemoryMB, 128)),
		"AWS_LAMBDA_LOG_GROUP_NAME":       "/aws/lambda/" + p.name(),
		"AWS_LAMBDA_LOG_STREAM_NAME":      fmt.Sprintf("2000/01/01/[$LATEST]%032x", of.seed),
		"AWS_LAMBDA_INITIALIZATION_TYPE":  "on-demand",
		"AWS_EXECUTION_ENV":               "AWS_Lambda_" + p.function.Code.Runtime,
		"_HANDLER":                        p.function.Code.Handler,
		"LAMBDA_TASK_ROOT":                p.dir,
		"LAMBDA_RUNTIME_DIR":              p.host.bootstrap(),

		"AWS_REGION":                  stack.Region,
		"AWS_DEFAULT_REGION":          stack.Region,
		"AWS_ACCESS_KEY_ID":           "test",
		"AWS_SECRET_ACCESS_KEY":       "test",
		"AWS_SESSION_TOKEN":           "test",
		"AWS_CONFIG_FILE":             os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"BOTO_CONFIG":                 os.DevNull,
		"AWS_EC2_METADATA_DISABLED":   "true",

		"AWS_ENDPOINT_URL":        url,
		"AWS_XRAY_DAEMON_ADDRESS": of.address,
		"HTTP_PROXY":              url,
		"HTTPS_PROXY":             url,
		"http_proxy":              url,
		"https_proxy":             url,
		"SSL_CERT_FILE":           ca,
		"REQUESTS_CA_BUNDLE":      ca,
		"CURL_CA_BUNDLE":          ca,
		"NODE_EXTRA_CA_CERTS":     ca,

		// A HOME of its own keeps libraries away from the user's ~/.aws and ~/.netrc.
		"HOME":               of.tmp,
		"TMPDIR":             of.tmp,
		"AFTERMATH_KEPT":     p.kept,
		"AFTERMATH_CLOCK":    of.clock,
		"AFTERMATH_CHILDREN": p.childrenFile(),
		"AFTERMATH_WATCH":    p.host.watchFile(),
		"AFTERMATH_COVER":    p.coverPath(),
		"AFTERMATH_SEED":     strconv.FormatUint(of.seed, 10),
	}
}

// isReserved tells the variables that could lead a call past the tap, or bring in a real identity.
func isReserved(name string) bool {
	name = strings.ToUpper(name)
	for _, prefix := range []string{"AWS_ENDPOINT_URL", "AWS_CONTAINER_", "AWS_EC2_METADATA_", "AFTERMATH_"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return slices.Contains([]string{
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", // SDK-6
		"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CA_BUNDLE",
		"AWS_USE_FIPS_ENDPOINT", "AWS_USE_DUALSTACK_ENDPOINT", // SDKs refuse these beside an endpoint
		"AWS_LAMBDA_EXEC_WRAPPER", "AWS_LAMBDA_MAX_CONCURRENCY", "_LAMBDA_SERVER_PORT",
	}, name)
}

func (p *Program) noteReservedVariables() {
	fixed := p.fixedVariables(instance{})
	for _, name := range slices.Sorted(maps.Keys(p.function.Env)) {
		if _, set := fixed[name]; set || isReserved(name) {
			p.note("the template's %s is not passed on: Aftermath controls that variable", name)
		}
	}
}

// keptInTmp names the entries of the machine's /tmp that a process must still see, as /a/b/. The
// bootstraps move every other path under /tmp into the process's own folder.
func (p *Program) keptInTmp(more ...string) string {
	cache, _ := cachePath("")
	needed := append(filepath.SplitList(os.Getenv("PATH")), p.host.root, p.dir, p.function.Code.Dir, cache)
	needed = append(needed, more...)
	for _, layer := range p.layers {
		needed = append(needed, layer.Dir)
	}
	kept := "/"
	for _, path := range needed {
		if rest, ok := strings.CutPrefix(path, "/tmp/"); ok {
			name, _, _ := strings.Cut(rest, "/")
			if !strings.Contains(kept, "/"+name+"/") {
				kept += name + "/"
			}
		}
	}
	return kept
}

func (p *Program) name() string {
	if p.function.Name == "" {
		return p.function.ID
	}
	return p.function.Name
}

// searchPath maps one of the function's own path lists, such as PYTHONPATH, from Lambda's folders to ours.
func (p *Program) searchPath(variable string) (dirs []string) {
	for _, dir := range filepath.SplitList(p.function.Env[variable]) {
		if rest, ok := strings.CutPrefix(dir, "/opt"); ok {
			for _, layer := range slices.Backward(p.layers) {
				if layer.Dir != "" {
					dirs = append(dirs, filepath.Join(layer.Dir, rest))
				}
			}
		} else if rest, ok := strings.CutPrefix(dir, "/var/task"); ok || !filepath.IsAbs(dir) {
			dirs = append(dirs, filepath.Join(p.dir, rest))
		}
	}
	return dirs
}

func environList(env map[string]string) []string {
	list := make([]string, 0, len(env))
	for name, value := range env {
		list = append(list, name+"="+value)
	}
	slices.Sort(list)
	return list
}
