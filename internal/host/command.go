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
func (p *Program) prepareProvided(ctx context.Context) error {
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
		return p.prepareCommand(candidates[i : i+1])
	}
	if findUp(p.dir, "go.mod") != "" {
		return p.prepareGo(ctx)
	}
	return fmt.Errorf("%s has neither Go source nor a file named %s; set functions.%s.package in aftermath.yaml to its main package, or %s",
		p.dir, name, p.function.ID, p.commandRemedy())
}

func (p *Program) prepareCommand(command []string) error {
	name := command[0]
	if strings.Contains(name, "/") && !filepath.IsAbs(name) {
		name = filepath.Join(p.dir, name)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return fmt.Errorf("cannot run its command: %w; build or install it, and make it executable", err)
	}
	if !fitsThisMachine(path) {
		return fmt.Errorf("%s was built for another system than %s/%s; set functions.%s.package in aftermath.yaml to build it from Go source, or %s",
			path, runtime.GOOS, runtime.GOARCH, p.function.ID, p.commandRemedy())
	}
	if err := p.refuseGoDrivers(path); err != nil {
		return err
	}
	p.argv, p.ownClock = append([]string{path}, command[1:]...), true
	p.note("%s runs as it is: it keeps the machine's clock, and its calls are seen only if it honours AWS_ENDPOINT_URL or HTTPS_PROXY", filepath.Base(path))
	return nil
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
