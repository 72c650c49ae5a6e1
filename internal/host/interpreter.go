package host

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// interpreter is an installed Python or Node.
type interpreter struct {
	// path is the real executable, never a version manager's shim, which needs the user's environment.
	path    string
	version string
	// release is the part of the version that Lambda's runtimes are named by: 13 for Python 3.13, 22 for Node 22.
	release int
}

// language says where its interpreters are found.
type language struct {
	// release finds the release in a version, or in the name of a runtime, program or folder.
	release *regexp.Regexp
	oldest  int
	// exact names the programs of one release; usual is the program that the user gets by default.
	exact func(release int) []string
	usual string
	// installed are patterns under the home folder, where version managers keep other releases.
	installed []string
	// probe are the arguments that print the version, then the executable on a second line.
	probe []string
}

func (l language) releaseOf(text string) int {
	matches := l.release.FindAllStringSubmatch(text, -1)
	if matches == nil {
		return 0
	}
	release, _ := strconv.Atoi(matches[len(matches)-1][1])
	return release
}

// nearestInterpreter finds the runtime's own release, else the nearest newer one, else the nearest older.
func (h *Host) nearestInterpreter(ctx context.Context, l language, runtime, dir string) (best interpreter, found bool) {
	wanted := l.releaseOf(runtime)
	distance := func(release int) int {
		if release < wanted {
			return 1000 + wanted - release
		}
		return release - wanted
	}
	var others []string
	if home, err := os.UserHomeDir(); err == nil {
		for _, pattern := range l.installed {
			paths, _ := filepath.Glob(filepath.Join(home, pattern))
			others = append(others, paths...)
		}
	}
	// These come second, since they may be a version manager's shims, which are slow.
	for release := l.oldest; release < wanted+8; release++ {
		others = append(others, l.exact(release)...)
	}
	named := func(path string) int { return l.releaseOf(strings.TrimSuffix(path, "/bin/"+l.usual)) }
	slices.SortStableFunc(others, func(a, b string) int { return cmp.Compare(distance(named(a)), distance(named(b))) })
	exact := slices.IndexFunc(others, func(path string) bool { return named(path) != wanted })
	if exact < 0 {
		exact = len(others)
	}
	for _, name := range slices.Insert(others, exact, l.usual) {
		if found && name != l.usual && distance(named(name)) >= distance(best.release) {
			continue
		}
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		output, err := h.runTool(ctx, dir, nil, append([]string{path}, l.probe...)...)
		version, executable, ok := strings.Cut(output, "\n")
		release := l.releaseOf(version)
		if err == nil && ok && release >= l.oldest && (!found || distance(release) < distance(best.release)) {
			best, found = interpreter{executable, version, release}, true
		}
		if found && best.release == wanted {
			break
		}
	}
	return best, found
}
