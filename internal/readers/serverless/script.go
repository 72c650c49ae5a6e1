package serverless

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

//go:embed evaluate.cjs
var evaluator []byte

const scriptTimeLimit = time.Minute

// evaluateScript runs a serverless.ts or serverless.js with Node, and returns what it exports.
func (r *resolver) evaluateScript(path string) (*node, error) {
	absolute, _ := filepath.Abs(path)
	bundle, sources, err := bundleScript(path, absolute)
	if err != nil {
		return nil, err
	}
	result, err := r.runScript(absolute, bundle)
	if err != nil {
		return nil, &yamlfile.Error{File: path, Msg: err.Error()}
	}
	// Packages read variables of their own, so only those that the user's files name are told.
	named := func(name string) bool {
		return slices.ContainsFunc(sources, func(s scriptSource) bool { return strings.Contains(s.text, name) })
	}
	for _, name := range result.Get("read").Elements() {
		r.values.Given(name.Text)
	}
	for _, name := range result.Get("unset").Elements() {
		if named(name.Text) {
			r.assume(fmt.Sprintf("%s reads %s, which is not given", filepath.Base(path), name.Text))
		}
	}
	return sources.locate(cmp.Or(result.Get("config"), &node{}), spot{source: &sources[0]}, true), nil
}

// bundleScript returns one CommonJS file, and the sources that went into it with the service's own first.
func bundleScript(path, absolute string) ([]byte, scriptSources, error) {
	var mu sync.Mutex
	var sources scriptSources
	// Services find their handlers through __dirname, so each file must keep its own.
	keepPlaces := api.Plugin{Name: "places", Setup: func(build api.PluginBuild) {
		build.OnLoad(api.OnLoadOptions{Filter: `\.[cm]?[jt]s$`}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			data, err := yamlfile.ReadBytes(args.Path)
			if err == nil {
				data, err = yamlfile.Text(args.Path, data)
			}
			if err != nil {
				return api.OnLoadResult{}, err
			}
			relative, _ := filepath.Rel(filepath.Dir(absolute), args.Path)
			source := scriptSource{file: filepath.Join(filepath.Dir(path), relative), text: string(data)}
			mu.Lock()
			defer mu.Unlock()
			sources = append(sources, source)
			dir, file := strconv.Quote(filepath.Dir(args.Path)), strconv.Quote(args.Path)
			link := strconv.Quote((&url.URL{Scheme: "file", Path: filepath.ToSlash(args.Path)}).String())
			plain := api.Transform(source.text, api.TransformOptions{Loader: api.LoaderTS, Sourcefile: relative, Define: map[string]string{
				"__dirname": dir, "__filename": file, "import.meta.dirname": dir, "import.meta.filename": file, "import.meta.url": link,
			}})
			return api.OnLoadResult{Contents: new(string(plain.Code)), Loader: api.LoaderJS, Errors: plain.Errors}, nil
		})
	}}
	result := api.Build(api.BuildOptions{
		EntryPoints: []string{absolute}, AbsWorkingDir: filepath.Dir(absolute), Bundle: true, Platform: api.PlatformNode,
		Format: api.FormatCommonJS, Packages: api.PackagesExternal, Plugins: []api.Plugin{keepPlaces},
	})
	if len(result.Errors) > 0 {
		problem := result.Errors[0]
		err := &yamlfile.Error{File: path, Msg: "it does not build: " + problem.Text}
		if at := problem.Location; at != nil {
			err.File, err.Line = filepath.Join(filepath.Dir(path), at.File), at.Line
		}
		return nil, nil, err
	}
	own := filepath.Clean(path)
	slices.SortFunc(sources, func(a, b scriptSource) int {
		return strings.Compare(strings.TrimPrefix(a.file, own), strings.TrimPrefix(b.file, own))
	})
	return result.OutputFiles[0].Contents, sources, nil
}

func (r *resolver) runScript(absolute string, bundle []byte) (*node, error) {
	scratch, err := os.MkdirTemp("", "aftermath-service-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	runner, bundled, output := filepath.Join(scratch, "evaluate.cjs"), filepath.Join(scratch, "bundle.cjs"), filepath.Join(scratch, "service.json")
	if err := errors.Join(os.WriteFile(runner, evaluator, 0o600), os.WriteFile(bundled, bundle, 0o600)); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), scriptTimeLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, "node", runner, bundled, absolute, output)
	if stage, ok := r.values.Given("stage"); ok {
		cmd.Args = append(cmd.Args, "--stage", stage)
	}
	// It gets the config's parameters, and neither the user's environment nor a way to reach their account.
	cmd.Dir, cmd.Env = filepath.Dir(absolute), append(r.values.Environment(), "PATH="+os.Getenv("PATH"), "HOME="+scratch,
		"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=http://127.0.0.1:0")
	ran := cmd.Run()
	result, unread := yamlfile.Read(output)
	switch {
	case errors.Is(ran, exec.ErrNotFound):
		return nil, errors.New("reading it takes Node.js, which is not installed: install it, or name the output of `serverless package`")
	case ctx.Err() != nil:
		return nil, fmt.Errorf("it did not end within %s", scriptTimeLimit)
	case strings.Contains(result.Get("error").Scalar(), "Cannot find module"):
		return nil, fmt.Errorf("running it failed: %s: install the project's packages first", result.Get("error").Text)
	case result.Get("error") != nil:
		return nil, fmt.Errorf("running it failed: %s", result.Get("error").Text)
	case ran != nil || unread != nil:
		return nil, fmt.Errorf("it ended without giving a service: %w", cmp.Or(ran, unread))
	}
	return result, nil
}
