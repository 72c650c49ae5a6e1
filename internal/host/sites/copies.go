package sites

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// buildOutput matches the folders into which deployment tools copy or bundle a function's code.
var buildOutput = regexp.MustCompile(`/(cdk\.out|\.aws-sam|\.serverless|\.esbuild|\.webpack|\.build)/`)

// original returns the place in the file of which at's is a copy, or at itself if it is none.
func (f *Finder) original(at position) (position, bool) {
	layout := f.layout
	if layout.Inline != "" && within(layout.Temporary, resolved(at.file)) {
		return f.inTemplate(at.line)
	}
	// A source map in the staged copy may point beside it.
	if layout.Staged != "" && (within(layout.Staged, at.file) || !isFile(at.file)) {
		path, _ := filepath.Rel(layout.Staged, at.file)
		if unstaged := filepath.Join(layout.Code, path); isFile(unstaged) {
			at.file = unstaged
		}
	}
	if !isFile(at.file) {
		// It was built on another machine, or in a folder that is gone.
		at.file = f.endingLike(at.file)
		return at, at.file != ""
	}
	at.file = resolved(at.file)
	isTemporary := within(layout.Temporary, at.file)
	if isTemporary || buildOutput.MatchString(strings.TrimPrefix(at.file, f.root)) {
		if twin := f.twinOf(at.file); twin != "" {
			return position{twin, at.line, at.column}, true
		}
	}
	if source, isBundle := f.unbundle(at); isBundle {
		return source, source.line > 0
	}
	return at, !isTemporary
}

// inTemplate finds a line of inline code. Where the template has it in one string, that is the function's own line.
func (f *Finder) inTemplate(line int) (position, bool) {
	declared := f.layout.Declared
	file, _ := filepath.Abs(declared.File)
	template, code := f.linesOf(file), strings.Split(strings.TrimRight(f.layout.Inline, "\n"), "\n")
	if len(template) == 0 || line > len(code) {
		return position{}, false
	}
	same := func(a, b string) bool { return strings.TrimSpace(a) == strings.TrimSpace(b) }
	// !Sub changes some lines, so only the first and the one that is asked for must agree.
	for start := declared.Line; start+line <= len(template); start++ {
		if same(template[start], code[0]) && (same(template[start+line-1], code[line-1]) || strings.Contains(template[start+line-1], "${")) {
			return position{file: resolved(file), line: start + line}, true
		}
	}
	return position{file: resolved(file), line: declared.Line}, true
}

// twinOf returns the source file that has the same name and content.
func (f *Finder) twinOf(file string) string {
	content := f.linesOf(file)
	twins := slices.DeleteFunc(slices.Clone(f.named(file)), func(other string) bool { return !slices.Equal(f.linesOf(other), content) })
	return closest(file, twins)
}

// endingLike returns the source file whose path ends most like this one.
func (f *Finder) endingLike(file string) string { return closest(file, f.named(file)) }

func closest(file string, candidates []string) (best string) {
	most := 0
	for _, candidate := range candidates {
		shared := 0
		for shared < min(len(file), len(candidate)) && file[len(file)-1-shared] == candidate[len(candidate)-1-shared] {
			shared++
		}
		if shared > most {
			best, most = candidate, shared
		}
	}
	return best
}

// named returns the files under the root that have this file's name, outside packages and build output.
func (f *Finder) named(file string) []string {
	if f.sources == nil {
		f.sources = map[string][]string{}
		_ = filepath.WalkDir(f.root, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || path == f.root:
			case !entry.IsDir():
				f.sources[entry.Name()] = append(f.sources[entry.Name()], path)
			case path == f.layout.Temporary || entry.Name()[0] == '.' || entry.Name() == "cdk.out" || libraryPath.MatchString("/"+entry.Name()+"/"):
				return fs.SkipDir
			}
			return nil
		})
	}
	return f.sources[filepath.Base(file)]
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func (f *Finder) linesOf(file string) []string {
	if _, known := f.texts[file]; !known {
		f.texts[file] = nil
		if content, err := os.ReadFile(file); err == nil {
			f.texts[file] = strings.Split(string(content), "\n")
		}
	}
	return f.texts[file]
}
