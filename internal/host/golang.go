package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/gofrs/flock"

	"github.com/aftermath/aftermath/internal/host/sites"
)

// goToolchain is the go command that builds one module.
type goToolchain struct {
	GOROOT, GOVERSION, GOMODCACHE, GOMOD string
}

func (t goToolchain) command() string { return filepath.Join(t.GOROOT, "bin", "go") }

func (t goToolchain) env() []string {
	env := []string{"GOROOT=" + t.GOROOT, "GOTOOLCHAIN=local", "GOOS=" + runtime.GOOS, "GOARCH=" + runtime.GOARCH}
	if os.Getenv("CGO_ENABLED") == "" {
		env = append(env, "CGO_ENABLED=0")
	}
	return env
}

func (p *Program) prepareGo(ctx context.Context) (Runtime, error) {
	dir, err := p.findMainPackage()
	if err != nil {
		return nil, err
	}
	// The package may be given as an import path, which only the go command can place.
	target := "."
	if !exists(dir) {
		dir, target = p.dir, p.function.Code.GoPackage
	}
	build, _ := p.host.goBuilds.LoadOrStore(goPackage{dir, target}, sync.OnceValues(func() (string, error) {
		return p.host.buildGo(ctx, dir, target)
	}))
	binary, err := build.(func() (string, error))()
	if errors.Is(err, errNotMain) {
		return nil, fmt.Errorf("%s is %w; %s", dir, err, p.packageRemedy())
	} else if err != nil {
		return nil, err
	}
	modules, err := p.host.localModules(ctx, dir, binary)
	if err != nil {
		return nil, err
	}
	if p.host.options.Cover {
		if err := os.Mkdir(p.coverPath(), 0o700); err != nil {
			return nil, err
		}
	}
	return goRuntime{executable{p, []string{binary}}, modules}, p.refuseGoDrivers(binary)
}

// goPackage is what the go command is asked to build, and from where.
type goPackage struct{ dir, target string }

// goRuntime runs a binary that was built with the overlay.
type goRuntime struct {
	executable
	// modules is the result of localModules.
	modules map[string]string
}

func (r goRuntime) describeFiles(layout *sites.Layout) { layout.Modules = r.modules }

func (r goRuntime) adjustEnv(env map[string]string, _ instance) {
	env["GOCOVERDIR"] = r.program.coverPath()
	// A call in a goroutine of a library's own belongs to the line that led to it.
	env["GODEBUG"] = strings.TrimPrefix(env["GODEBUG"]+",tracebackancestors=3", ",")
}

var errNotMain = errors.New("not a main package")

// buildGo returns the binary of the package that the go command knows as target in dir.
func (h *Host) buildGo(ctx context.Context, dir, target string) (string, error) {
	tool, err := h.findGo(ctx, dir)
	if err != nil {
		return "", err
	}
	overlay, err := goOverlay(ctx, tool, h.options.Debug != nil)
	if err != nil {
		return "", err
	}
	listed, err := h.runTool(ctx, dir, tool.env(), tool.command(), "list", "-find", "-tags=lambda.norpc", "-f={{.Name}} {{.ImportPath}}", "--", target)
	if err != nil {
		return "", fmt.Errorf("cannot find its Go package: %w", err)
	}
	importPath, isMain := strings.CutPrefix(listed, "main ")
	if !isMain {
		return "", errNotMain
	}

	// The go command does not link again if it finds its last output up to date.
	built, err := cachePath("go", importPath)
	if err != nil {
		return "", err
	}
	lock := flock.New(built + ".lock")
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return "", err
	}
	defer lock.Close()
	h.progress("building %s", importPath)
	build := []string{tool.command(), "build", "-overlay=" + overlay, "-buildvcs=false", "-tags=lambda.norpc", "-o=" + built}
	if _, err := h.runTool(ctx, dir, tool.env(), slices.Concat(build, h.goFlags(), []string{"--", target})...); err != nil {
		return "", fmt.Errorf("it does not build: %w", err)
	}
	// Another gate may build other source of the same name, so this one runs a copy.
	folder, err := os.MkdirTemp(h.root, "go-")
	if err != nil {
		return "", err
	}
	binary := filepath.Join(folder, "bootstrap")
	return binary, copyFile(built, binary)
}

func (h *Host) goFlags() []string {
	if h.options.Debug != nil {
		// A debugger needs the real paths, the symbols, and the user's own variables.
		return []string{"-gcflags=work=-N -l"}
	}
	flags := []string{"-trimpath", "-ldflags=-s -w"}
	if h.options.Cover {
		flags = append(flags, "-covermode=atomic")
	}
	return flags
}

func (h *Host) findGo(ctx context.Context, dir string) (goToolchain, error) {
	var tool goToolchain
	if _, err := exec.LookPath("go"); err != nil {
		return tool, errors.New("it is written in Go, and there is no go on PATH; install it from https://go.dev/dl")
	}
	settings, err := h.runTool(ctx, dir, nil, "go", "env", "-json", "GOROOT", "GOVERSION", "GOMODCACHE", "GOMOD")
	if err != nil {
		return tool, err
	}
	if err := json.Unmarshal([]byte(settings), &tool); err != nil {
		return tool, err
	}
	if tool.GOMOD == "" || tool.GOMOD == os.DevNull {
		return tool, fmt.Errorf("there is no go.mod in or above %s; at the project's root, run go mod init with the path that its imports "+
			"start with, and then go mod tidy", dir)
	}
	if strings.HasPrefix(tool.GOROOT, tool.GOMODCACHE+string(filepath.Separator)) {
		// An overlay may not replace files in the module cache, but may under another name for them.
		alias, err := cached(ctx, "goroot", []string{tool.GOROOT}, func(dir string) error {
			return os.Symlink(tool.GOROOT, filepath.Join(dir, "go"))
		})
		tool.GOROOT = filepath.Join(alias, "go")
		return tool, err
	}
	return tool, nil
}

// findMainPackage returns the folder of the function's main package.
func (p *Program) findMainPackage() (string, error) {
	if named := p.function.Code.GoPackage; filepath.IsAbs(named) {
		return named, nil
	} else if named != "" {
		return filepath.Join(p.dir, named), nil
	}
	mains, err := mainPackages(p.dir)
	if err != nil {
		return "", err
	}
	if module := findUp(p.dir, "go.mod"); len(mains) == 0 && module != "" {
		// CodeUri may name the folder that a Makefile builds into.
		if mains, err = mainPackages(filepath.Dir(module)); err != nil {
			return "", err
		}
	}
	switch {
	case len(mains) == 0:
		return "", fmt.Errorf("there is no Go main package under %s; %s", p.dir, p.packageRemedy())
	case len(mains) == 1:
		return mains[0].dir, nil
	}
	hints := []string{squash(path.Base(p.function.Code.Handler)), squash(p.function.ID), squash(p.function.Name), squash(filepath.Base(p.dir))}
	for _, fits := range []func(mainPackage) bool{
		func(m mainPackage) bool { return m.dir == filepath.Join(p.dir, p.function.Code.Handler) },
		func(m mainPackage) bool { return m.dir == p.dir && m.startsLambda },
		func(m mainPackage) bool { return m.startsLambda },
		func(m mainPackage) bool { return slices.Contains(hints, squash(filepath.Base(m.dir))) },
	} {
		fitting := slices.DeleteFunc(slices.Clone(mains), func(m mainPackage) bool { return !fits(m) })
		if len(fitting) == 1 {
			p.note("building the main package in %s", relative(p.dir, fitting[0].dir))
			return fitting[0].dir, nil
		}
	}
	var names []string
	for _, m := range mains {
		names = append(names, relative(p.dir, m.dir))
	}
	return "", fmt.Errorf("its main package could be any of %s; %s", strings.Join(names, ", "), p.packageRemedy())
}

type mainPackage struct {
	dir          string
	startsLambda bool
}

func mainPackages(root string) ([]mainPackage, error) {
	sources, err := filesWithSuffix(root, ".go")
	var mains []mainPackage
	for _, source := range sources {
		file, err := parser.ParseFile(token.NewFileSet(), source, nil, parser.ImportsOnly)
		if err != nil || file.Name.Name != "main" || strings.HasSuffix(source, "_test.go") {
			continue
		}
		i := slices.IndexFunc(mains, func(m mainPackage) bool { return m.dir == filepath.Dir(source) })
		if i < 0 {
			i, mains = len(mains), append(mains, mainPackage{dir: filepath.Dir(source)})
		}
		for _, imported := range file.Imports {
			if imported.Path.Value == `"github.com/aws/aws-lambda-go/lambda"` {
				mains[i].startsLambda = true
			}
		}
	}
	return mains, err
}

// squash makes OrderWorkerFunction and order-worker equal.
func squash(name string) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
	return strings.TrimSuffix(strings.TrimSuffix(name, "function"), "lambda")
}

func relative(base, dir string) string {
	rel, err := filepath.Rel(base, dir)
	if err != nil {
		return dir
	}
	return "./" + rel
}

func (p *Program) packageRemedy() string {
	return fmt.Sprintf("set functions.%s.package in aftermath.yaml", p.function.ID)
}
