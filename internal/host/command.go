package host

import (
	"context"
	"debug/elf"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// prepareProvided handles a custom runtime: Go from source where there is any, else a prebuilt bootstrap.
func (p *Program) prepareProvided(ctx context.Context) (Runtime, error) {
	if sources, _ := filesWithSuffix(p.dir, ".go"); len(sources) > 0 || exists(filepath.Join(p.dir, "go.mod")) {
		return p.prepareGo(ctx)
	}
	name := "bootstrap"
	if p.function.Code.Runtime == "go1.x" {
		name = p.function.Code.Handler
	}
	candidates := []string{filepath.Join(p.dir, name)}
	for _, layer := range p.layers {
		if layer.Dir != "" {
			candidates = append(candidates, filepath.Join(layer.Dir, "bootstrap"))
		}
	}
	if i := slices.IndexFunc(candidates, isFile); i >= 0 {
		return p.prepareCommand(ctx, candidates[i:i+1])
	}
	if findUp(p.dir, "go.mod") != "" {
		return p.prepareGo(ctx)
	}
	return nil, fmt.Errorf("%s has neither Go source nor a file named %s; set functions.%s.package in aftermath.yaml to its main package, or %s",
		p.dir, name, p.function.ID, p.commandRemedy())
}

func (p *Program) prepareCommand(ctx context.Context, command []string) (Runtime, error) {
	name := command[0]
	if strings.Contains(name, "/") && !filepath.IsAbs(name) {
		name = filepath.Join(p.dir, name)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return nil, fmt.Errorf("cannot run its command: %w; build or install it, and make it executable", err)
	}
	if !fitsThisMachine(path) {
		return nil, fmt.Errorf("%s was built for another system than %s/%s; set functions.%s.package in aftermath.yaml to build it from Go source, or %s",
			path, runtime.GOOS, runtime.GOARCH, p.function.ID, p.commandRemedy())
	}
	if err := p.refuseGoDrivers(path); err != nil {
		return nil, err
	}
	if p.function.InVPC && !p.function.AllowUnseen {
		return nil, &UnseenError{Function: p.function.ID, Reason: "is in a VPC and runs as it is, with no connection diverted"}
	}
	argv := p.withOwnTmp(ctx, append([]string{path}, command[1:]...))
	p.note("%s runs as it is: it keeps the machine's clock, and its calls are seen only if it honours AWS_ENDPOINT_URL or HTTPS_PROXY",
		filepath.Base(path))
	return commandRuntime{executable{p, argv}}, nil
}

// commandRuntime runs a program as it is, with no bootstrap.
type commandRuntime struct{ executable }

func (commandRuntime) keepsOwnClock() bool { return true }

func (commandRuntime) adjustEnv(env map[string]string, of instance) {
	// Java does not read TMPDIR.
	env["JAVA_TOOL_OPTIONS"] = strings.TrimSpace(fmt.Sprintf("%s -Djava.io.tmpdir=%q", env["JAVA_TOOL_OPTIONS"], of.tmp))
}

// ownTmp puts TMPDIR in the place of /tmp, with the entries that AFTERMATH_KEPT names, and runs its arguments.
const ownTmp = `set -f; IFS=/
for name in $AFTERMATH_KEPT; do
	[ -n "$name" ] && [ -d "/tmp/$name" ] || continue
	mkdir -p "$TMPDIR/$name" && mount --rbind "/tmp/$name" "$TMPDIR/$name" || exit
done
mount --rbind "$TMPDIR" /tmp && exec "$@"`

// withOwnTmp wraps a command so that it starts in a mount namespace, since no bootstrap leads this program's paths away from /tmp.
func (p *Program) withOwnTmp(ctx context.Context, argv []string) []string {
	unshare, err := exec.LookPath("unshare")
	wrapper := []string{unshare, "--map-root-user", "--mount", "sh", "-c", ownTmp, "sh"}
	if err == nil {
		_, err = p.host.runTool(ctx, p.scratch, []string{"TMPDIR=" + p.scratch, "AFTERMATH_KEPT="}, append(wrapper, "true")...)
	}
	if err != nil {
		p.note("each process has its own TMPDIR, but they share /tmp itself, because this machine has no user namespaces")
		return argv
	}
	p.kept = p.keptInTmp(argv...)
	return append(wrapper, argv...)
}

func fitsThisMachine(path string) bool {
	binary, err := elf.Open(path)
	if err != nil {
		return true // a script, or a binary that was not built for Lambda
	}
	defer binary.Close()
	native, known := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[runtime.GOARCH]
	return runtime.GOOS == "linux" && (!known || binary.Machine == native)
}

func (p *Program) commandRemedy() string {
	return fmt.Sprintf("set functions.%s.command in aftermath.yaml to a program that speaks the Lambda Runtime API", p.function.ID)
}
