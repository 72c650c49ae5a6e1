package sites

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// libraryPath matches installed packages, Python's own library, and the SDK where it was copied in by hand.
var libraryPath = regexp.MustCompile(`/(node_modules|site-packages|dist-packages|lib(64)?/python3\.\d+t?|` +
	`boto3|botocore|s3transfer|urllib3|aws_lambda_powertools|aws_xray_sdk)/`)

func (f *Finder) isLibrary(file string) bool {
	// The app itself may lie in a folder of any name.
	path := file
	if within(f.root, file) {
		path = strings.TrimPrefix(file, f.root)
	} else if within(f.layout.Cache, file) {
		return true
	}
	if libraryPath.MatchString(path) {
		return true
	}
	if filepath.Ext(file) != ".py" {
		return false
	}
	for dir := filepath.Dir(file); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if f.installedIn(dir)[file] {
			return true
		}
	}
	return false
}

// installedIn returns the files that pip put into a folder, as `pip install --target` and `sam build` have it do.
func (f *Finder) installedIn(dir string) map[string]bool {
	if files, known := f.records[dir]; known {
		return files
	}
	files := map[string]bool{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".dist-info" {
			continue
		}
		record, _ := os.ReadFile(filepath.Join(dir, entry.Name(), "RECORD"))
		for line := range strings.Lines(string(record)) {
			name, _, _ := strings.Cut(line, ",")
			files[filepath.Join(dir, name)] = true
		}
	}
	f.records[dir] = files
	return files
}
