package host

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"
)

// builtIn matches the modules that Node has itself.
const builtIn = `^(node:.*|(assert|async_hooks|buffer|child_process|cluster|console|constants|crypto|dgram|diagnostics_channel|dns|domain|events|fs|` +
	`http|http2|https|inspector|module|net|os|path|perf_hooks|process|punycode|querystring|readline|repl|stream|string_decoder|sys|timers|tls|` +
	`trace_events|tty|url|util|v8|vm|wasi|worker_threads|zlib)(/(promises|strict|posix|win32|web|consumers|types))?)$`

var (
	isBuiltIn = regexp.MustCompile(builtIn)
	// isSDKFile matches the AWS SDK v3, which no bundle takes in: Node loads it once for all the processes that it serves.
	isSDKFile = regexp.MustCompile(`/node_modules/@(aws-sdk|smithy)/[^/]+/dist-cjs/`)
	// isSDKModel matches the descriptions of services that make up most of the SDK v2. Node reads the few that are used.
	isSDKModel = regexp.MustCompile(`/node_modules/aws-sdk/apis/[^/]+\.json$`)
	// knowsItsPlace matches a script that would notice being moved into a bundle.
	knowsItsPlace = regexp.MustCompile(`__dirname|__filename|import\.meta`)
	// loadsByHand matches one that loads modules in ways that a bundler cannot follow.
	loadsByHand = regexp.MustCompile(`require\.(resolve|cache|main)\b|Module\._load|module\.parent`)
)

var esbuildLoaders = map[string]api.Loader{
	"base64": api.LoaderBase64, "binary": api.LoaderBinary, "copy": api.LoaderCopy, "css": api.LoaderCSS, "dataurl": api.LoaderDataURL,
	"empty": api.LoaderEmpty, "file": api.LoaderFile, "js": api.LoaderJS, "json": api.LoaderJSON, "jsx": api.LoaderJSX,
	"text": api.LoaderText, "ts": api.LoaderTS, "tsx": api.LoaderTSX,
}

func (b *nodeBuild) esbuildOptions(entry string) api.BuildOptions {
	return api.BuildOptions{
		EntryPoints:   []string{entry},
		AbsWorkingDir: b.dir,
		Outfile:       filepath.Join(b.scratch, "out.js"),
		Bundle:        true,
		Platform:      api.PlatformNode,
		Format:        api.FormatESModule,
		Engines:       []api.Engine{{Name: api.EngineNode, Version: b.node.version}},
		NodePaths:     b.modules,
		LogOverride:   map[string]api.LogLevel{"unsupported-require-call": api.LogLevelWarning, "unsupported-dynamic-import": api.LogLevelWarning},
	}
}

// withSourceMap has a build say where its lines came from, which gives calls their sites.
func withSourceMap(options api.BuildOptions, kind api.SourceMap) api.BuildOptions {
	options.Sourcemap, options.SourcesContent = kind, api.SourcesContentExclude
	return options
}

// sourceOptions follow the template's build metadata, but for Target: the code has to run on this machine's Node.
func (b *nodeBuild) sourceOptions(source string) api.BuildOptions {
	options := b.esbuildOptions(source)
	if metadata := b.function.Code.ESBuild; metadata != nil {
		options.Define, options.Loader = metadata.Define, map[string]api.Loader{}
		for extension, name := range metadata.Loader {
			options.Loader[extension] = esbuildLoaders[name]
		}
		if options.Tsconfig = metadata.Tsconfig; metadata.Tsconfig != "" && !filepath.IsAbs(metadata.Tsconfig) {
			options.Tsconfig = filepath.Join(b.dir, metadata.Tsconfig)
		}
	}
	return options
}

// importGraph is what a handler imports, directly or not.
type importGraph struct {
	// packages are the names of all packages.
	packages []string
	missing  []missingImport
	// dynamic is the place of an import whose name is computed, if there is one.
	dynamic string
}

// missingImport is a package that is not installed, and the folder of a file that imports it.
type missingImport struct{ name, from string }

// survey ignores errors in the code, which its compilation or its import will report.
func (b *nodeBuild) survey(source string) importGraph {
	var graph importGraph
	options := b.sourceOptions(source)
	options.Plugins = []api.Plugin{b.resolver(&graph)}
	graph.dynamic = dynamicImport(api.Build(options))
	return graph
}

func dynamicImport(result api.BuildResult) string {
	for _, warning := range result.Warnings {
		if warning.ID == "unsupported-require-call" || warning.ID == "unsupported-dynamic-import" {
			return describe(warning)
		}
	}
	return ""
}

// resolver records the packages that are imported. It leaves the SDK for Node to load and those that are missing
// for it to report, and finds layers' files under /opt.
func (b *nodeBuild) resolver(graph *importGraph) api.Plugin {
	type asking struct{}
	var mu sync.Mutex
	return api.Plugin{Name: "packages", Setup: func(build api.PluginBuild) {
		leaveSDKModels(build)
		build.OnResolve(api.OnResolveOptions{Filter: `^([^./#]|/opt/)`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			if args.PluginData == (asking{}) || args.Kind == api.ResolveEntryPoint || isBuiltIn.MatchString(args.Path) {
				return api.OnResolveResult{}, nil
			}
			resolve := func(path string) api.ResolveResult {
				return build.Resolve(path, api.ResolveOptions{Importer: args.Importer, ResolveDir: args.ResolveDir, Kind: args.Kind, PluginData: asking{}})
			}
			if strings.HasPrefix(args.Path, "/opt/") {
				found := resolve(cmp.Or(b.inLayer(args.Path), args.Path))
				return api.OnResolveResult{Path: cmp.Or(found.Path, args.Path), External: found.External || found.Path == ""}, nil
			}
			found := resolve(args.Path)
			mu.Lock()
			defer mu.Unlock()
			graph.packages = append(graph.packages, packageName(args.Path))
			if isSDKFile.MatchString(found.Path) {
				return api.OnResolveResult{Path: found.Path, External: true}, nil
			}
			if len(found.Errors) == 0 {
				return api.OnResolveResult{}, nil
			}
			// What the SDK itself lacks is optional.
			if !strings.Contains(args.Importer, "/node_modules/@aws-sdk/") {
				graph.missing = append(graph.missing, missingImport{packageName(args.Path), args.ResolveDir})
			}
			return api.OnResolveResult{Path: args.Path, External: true}, nil
		})
	}}
}

func packageName(specifier string) string {
	parts := strings.SplitN(specifier, "/", 3)
	if specifier[0] == '@' && len(parts) > 1 {
		return parts[0] + "/" + parts[1]
	}
	return parts[0]
}

// compile does what sam build would, and returns the file that it wrote: stem and an extension.
func (b *nodeBuild) compile(source, stem string) (string, error) {
	build := func(format api.Format, extension, banner string) (string, error) {
		options := withSourceMap(b.sourceOptions(source), api.SourceMapLinked)
		options.Format, options.Outfile, options.Banner = format, stem+extension, map[string]string{"js": banner}
		options.Plugins = []api.Plugin{b.resolver(&importGraph{}), b.useTranspiled()}
		if metadata := b.function.Code.ESBuild; metadata != nil {
			options.External = metadata.External
		}
		result := api.Build(options)
		if len(result.Errors) > 0 {
			return "", fmt.Errorf("it does not build: %s", describe(result.Errors[0]))
		}
		for _, file := range result.OutputFiles {
			if err := writeFile(file.Path, b.pointAtLayers(file.Contents)); err != nil {
				return "", err
			}
		}
		return options.Outfile, nil
	}
	if metadata := b.function.Code.ESBuild; metadata != nil {
		banner := strings.TrimPrefix(metadata.Banner, "js=")
		if metadata.Format == "esm" {
			return build(api.FormatESModule, ".mjs", banner)
		}
		return build(api.FormatCommonJS, ".cjs", banner)
	}
	if entry, err := build(api.FormatCommonJS, ".cjs", ""); err == nil {
		return entry, nil
	}
	// Top-level await needs a module, in which packages still need require.
	return build(api.FormatESModule, ".mjs", "const require = (await import('node:module')).createRequire(import.meta.url);")
}

// bundle joins the staged code and its packages into the body of one async function, which V8 can
// keep compiled. loader.cjs gives it its parameters.
func (b *nodeBuild) bundle(entry string) (string, error) {
	options := withSourceMap(b.esbuildOptions(entry), api.SourceMapExternal)
	options.EntryPoints = nil
	options.Stdin = &api.StdinOptions{ResolveDir: b.dir, Contents: "import * as handler from " + jsString(entry) + "; __deliver(handler);"}
	// Resolve as Node does, and keep what a program can observe of itself.
	options.MainFields, options.Conditions = []string{"main"}, []string{}
	options.KeepNames, options.IgnoreAnnotations, options.TsconfigRaw = true, true, "{}"
	options.Plugins = []api.Plugin{sdkOutside, {Name: "script", Setup: func(build api.PluginBuild) {
		// A script can hold no import statement, so whatever stays outside is required.
		build.OnResolve(api.OnResolveOptions{Filter: `^[^./#]`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			if args.Namespace == "outside" || args.Kind == api.ResolveJSRequireCall && isBuiltIn.MatchString(args.Path) {
				return api.OnResolveResult{Path: args.Path, External: true}, nil
			}
			if isBuiltIn.MatchString(args.Path) {
				return api.OnResolveResult{Path: args.Path, Namespace: "outside"}, nil
			}
			return api.OnResolveResult{}, nil
		})
		build.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: "outside"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			return api.OnLoadResult{Contents: new("module.exports = require(" + jsString(args.Path) + ");")}, nil
		})
		build.OnLoad(api.OnLoadOptions{Filter: `\.[cm]?js$`, Namespace: "file"}, pinPlace)
	}}}
	result := api.Build(options)
	if len(result.Errors) > 0 {
		return "", errors.New(describe(result.Errors[0]))
	}
	if dynamic := dynamicImport(result); dynamic != "" {
		return "", errors.New(dynamic)
	}
	sourceMap, code := result.OutputFiles[0], result.OutputFiles[1]
	script := slices.Concat([]byte("(async function (require, __requireFrom, __deliver) {"), code.Contents, []byte("\n})"))
	path := filepath.Join(b.scratch, "bundle.js")
	return path, errors.Join(writeFile(path, script), writeFile(path+".map", sourceMap.Contents))
}

// sdkOutside has Node find and load the SDK, from where the importing file lies.
var sdkOutside = api.Plugin{Name: "sdk", Setup: func(build api.PluginBuild) {
	leaveSDKModels(build)
	filter := `^@(aws-sdk|smithy)/|^/.*` + isSDKFile.String()
	build.OnResolve(api.OnResolveOptions{Filter: filter}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		script := fmt.Sprintf("module.exports = __requireFrom(%s)(%s);", jsString(args.Importer), jsString(args.Path))
		return api.OnResolveResult{Path: filepath.Join(args.ResolveDir, args.Path), Namespace: "sdk", PluginData: script}, nil
	})
	build.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: "sdk"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
		return api.OnLoadResult{Contents: new(args.PluginData.(string))}, nil
	})
}}

func leaveSDKModels(build api.PluginBuild) {
	build.OnResolve(api.OnResolveOptions{Filter: `/apis/.*\.json$`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		path := args.Path
		if !filepath.IsAbs(path) {
			path = filepath.Join(args.ResolveDir, path)
		}
		if args.Kind != api.ResolveJSRequireCall || !isSDKModel.MatchString(path) {
			return api.OnResolveResult{}, nil
		}
		return api.OnResolveResult{Path: path, External: true}, nil
	})
}

// pinPlace has a script keep its own __dirname and import.meta inside the bundle.
func pinPlace(args api.OnLoadArgs) (api.OnLoadResult, error) {
	content, err := os.ReadFile(args.Path)
	if err != nil {
		return api.OnLoadResult{}, err
	}
	if found := loadsByHand.Find(content); found != nil {
		return api.OnLoadResult{}, fmt.Errorf("%s uses %s", filepath.Base(args.Path), found)
	}
	if !knowsItsPlace.Match(content) {
		return api.OnLoadResult{}, nil
	}
	file, dir := jsString(args.Path), jsString(filepath.Dir(args.Path))
	meta := fmt.Sprintf(`{"url": %s, "filename": %s, "dirname": %s}`, jsString((&url.URL{Scheme: "file", Path: args.Path}).String()), file, dir)
	pinned := api.Transform(string(content), api.TransformOptions{
		Define:    map[string]string{"__filename": file, "__dirname": dir, "import.meta": meta},
		Sourcemap: api.SourceMapInline, Sourcefile: filepath.Base(args.Path), SourcesContent: api.SourcesContentExclude,
	})
	return api.OnLoadResult{Contents: new(string(pinned.Code)), Errors: pinned.Errors}, nil
}

func describe(message api.Message) string {
	if at := message.Location; at != nil {
		return fmt.Sprintf("%s:%d: %s", at.File, at.Line, message.Text)
	}
	return message.Text
}

func jsString(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}
