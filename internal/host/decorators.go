package host

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"
)

var (
	decorator         = regexp.MustCompile(`(?m)^\s*@[A-Za-z_]`)
	decoratorMetadata = regexp.MustCompile(`(?m)^[^/\n]*"emitDecoratorMetadata"\s*:\s*(true|false)`)
	baseConfig        = regexp.MustCompile(`"extends"\s*:\s*"(\.[^"]+?)(?:\.json)?"`)
)

// emitsDecoratorMetadata follows a tsconfig.json to those that it extends by path.
func emitsDecoratorMetadata(tsconfig string) bool {
	const deepest = 10
	for range deepest {
		content, _ := readText(tsconfig)
		if setting := decoratorMetadata.FindSubmatch(content); setting != nil {
			return string(setting[1]) == "true"
		}
		base := baseConfig.FindSubmatch(content)
		if base == nil {
			break
		}
		tsconfig = filepath.Join(filepath.Dir(tsconfig), string(base[1])+".json")
	}
	return false
}

// transpileDecorated has TypeScript itself compile the files that have decorators, where the project asks for
// their metadata. Dependency injection reads that, and esbuild cannot write it.
func (b *nodeBuild) transpileDecorated(ctx context.Context, source string) error {
	// SAM's own build is esbuild, so there the deployed code has no metadata either.
	if b.function.Code.ESBuild != nil || !emitsDecoratorMetadata(findUp(filepath.Dir(source), "tsconfig.json")) {
		return nil
	}
	files := b.decoratedFiles(source)
	if len(files) == 0 {
		return nil
	}
	settings, err := readNpmSettings(ancestors(b.origin()), false)
	if err != nil {
		return err
	}
	// Later releases have no JavaScript API.
	modules, err := b.installTool(ctx, "typescript", "5", settings)
	if err != nil {
		return &InstallError{Packages: []string{"typescript"}, Settings: settings.files, Err: err}
	}
	script := b.host.bootstrap("node", "transpile.cjs")
	output, err := b.host.runTool(ctx, b.scratch, nil, append([]string{b.node.path, script, filepath.Join(modules, "typescript")}, files...)...)
	if err != nil {
		return fmt.Errorf("it does not build: %w", err)
	}
	return json.Unmarshal([]byte(output), &b.transpiled)
}

func (b *nodeBuild) decoratedFiles(source string) (files []string) {
	var mu sync.Mutex
	options := b.sourceOptions(source)
	options.Plugins = []api.Plugin{b.resolver(&importGraph{}), {Name: "decorated", Setup: func(build api.PluginBuild) {
		build.OnLoad(api.OnLoadOptions{Filter: `\.[cm]?ts$`}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			if content, _ := os.ReadFile(args.Path); decorator.Match(content) && !strings.Contains(args.Path, "/node_modules/") {
				mu.Lock()
				defer mu.Unlock()
				files = append(files, args.Path)
			}
			return api.OnLoadResult{}, nil
		})
	}}}
	api.Build(options)
	slices.Sort(files)
	return files
}

// useTranspiled gives esbuild what TypeScript made of a file, in its place.
func (b *nodeBuild) useTranspiled() api.Plugin {
	return api.Plugin{Name: "transpiled", Setup: func(build api.PluginBuild) {
		build.OnLoad(api.OnLoadOptions{Filter: `\.[cm]?ts$`}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			if script, ok := b.transpiled[args.Path]; ok {
				return api.OnLoadResult{Contents: &script, Loader: api.LoaderJS}, nil
			}
			return api.OnLoadResult{}, nil
		})
	}}
}
