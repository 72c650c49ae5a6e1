package sites

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-sourcemap/sourcemap"
)

// maxBuildSteps bounds the maps that are followed, since one may name its own script.
const maxBuildSteps = 3

type sourceMap struct {
	*sourcemap.Consumer
	// dir is where its sources' paths start.
	dir string
}

// unmap follows source maps. Code that a build tool made up has line 0.
func (f *Finder) unmap(at position) position {
	for range maxBuildSteps {
		if !slices.Contains([]string{".js", ".cjs", ".mjs"}, filepath.Ext(at.file)) || strings.Contains(at.file, "/node_modules/") {
			break
		}
		mapping := f.mapOf(at.file)
		if mapping == nil {
			break
		}
		source, _, line, column, ok := mapping.Source(at.line, max(at.column-1, 0))
		if !ok {
			return position{}
		}
		script := at.file
		if at = (position{mapping.path(source), line, column + 1}); at.file == script {
			break
		}
	}
	return at
}

// path places a source, which webpack names as webpack://PROJECT/./PATH.
func (m *sourceMap) path(source string) string {
	if _, path, ok := strings.Cut(source, "webpack:/"); ok {
		_, source, _ = strings.Cut(strings.TrimPrefix(path, "/"), "/")
	}
	if source = fromURL(source); filepath.IsAbs(source) {
		return source
	}
	return filepath.Join(m.dir, source)
}

func (f *Finder) mapOf(script string) *sourceMap {
	mapping, known := f.sourceMaps[script]
	if !known {
		content, dir := readMap(script)
		if consumer, err := sourcemap.Parse("", content); err == nil {
			mapping = &sourceMap{consumer, dir}
		}
		f.sourceMaps[script] = mapping
	}
	return mapping
}

// readMap returns the map that lies beside a script, or else the one that its last comment holds or names.
func readMap(script string) (content []byte, dir string) {
	dir = filepath.Dir(script)
	if content, err := os.ReadFile(script + ".map"); err == nil {
		return content, dir
	}
	const comment = "\n//# sourceMappingURL="
	code, _ := os.ReadFile(script)
	start := strings.LastIndex(string(code), comment)
	if start < 0 {
		return nil, dir
	}
	link := strings.TrimSpace(string(code[start+len(comment):]))
	if _, encoded, isInline := strings.Cut(link, ";base64,"); isInline {
		content, _ = base64.StdEncoding.DecodeString(encoded)
		return content, dir
	}
	content, _ = os.ReadFile(filepath.Join(dir, link))
	return content, filepath.Dir(filepath.Join(dir, link))
}
