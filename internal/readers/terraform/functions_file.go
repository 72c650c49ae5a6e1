package terraform

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// fileFunction returns one of the functions whose paths start at the root module's folder.
func (r *reader) fileFunction(name string) (function.Function, bool) {
	onPath := func(f func(path string) (cty.Value, error)) (function.Function, bool) {
		return define(func(args []cty.Value) (cty.Value, error) { return f(r.local(args[0].AsString())) }, cty.String), true
	}
	onBytes := func(encode func([]byte) string) (function.Function, bool) {
		return onPath(func(path string) (cty.Value, error) {
			data, err := readFile(path)
			if len(data) > yamlfile.MaxBytes {
				_, err = yamlfile.Text(path, data)
			}
			r.steps += len(data) / 64
			return cty.StringVal(encode(data)), err
		})
	}
	switch name {
	case "file":
		return onPath(func(path string) (cty.Value, error) {
			text, err := readText(path)
			return cty.StringVal(string(text)), err
		})
	case "fileexists":
		return onPath(func(path string) (cty.Value, error) {
			info, err := os.Stat(path)
			return cty.BoolVal(err == nil && info.Mode().IsRegular()), nil
		})
	case "abspath":
		return onPath(func(path string) (cty.Value, error) {
			absolute, err := filepath.Abs(path)
			return cty.StringVal(filepath.ToSlash(absolute)), err
		})
	case "filebase64":
		return onBytes(base64.StdEncoding.EncodeToString)
	case "filemd5", "filesha1", "filesha256", "filesha512", "filebase64sha256", "filebase64sha512":
		return onBytes(func(data []byte) string { return digestOf(strings.TrimPrefix(name, "file"), data) })
	case "fileset":
		return define(r.fileSet, cty.String, cty.String), true
	}
	return function.Function{}, false
}

func (r *reader) fileSet(args []cty.Value) (cty.Value, error) {
	dir := r.local(args[0].AsString())
	pattern := filepath.Join(dir, args[1].AsString())
	paths, err := doublestar.FilepathGlob(pattern, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
	if err != nil || len(paths) == 0 {
		return cty.SetValEmpty(cty.String), err
	}
	var names []cty.Value
	for _, path := range paths {
		name, _ := filepath.Rel(dir, path)
		names = append(names, cty.StringVal(filepath.ToSlash(name)))
	}
	return cty.SetVal(names), nil
}
