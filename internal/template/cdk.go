package template

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// defaultStackName is AWS::StackName outside CDK. It is fixed, so that names do not depend on a folder.
const defaultStackName = "app"

type stackFile struct {
	stack, path string
	// needs names the stacks whose exports it imports.
	needs []string
}

// IsAssembly reports whether a folder is the output of `cdk synth`.
func IsAssembly(dir string) bool {
	manifest, _ := yamlfile.Read(filepath.Join(dir, "manifest.json"))
	return manifest.Get("artifacts").Is(yamlfile.Map)
}

// stackFiles returns all the stacks of a CDK output folder, or one template and the CDK stacks that it needs.
func stackFiles(path string) ([]stackFile, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if all := assemblyStacks(path); len(all) > 0 {
			return all, nil
		}
		return nil, &yamlfile.Error{File: path, Msg: "this folder has no manifest.json that lists a stack: run `cdk synth`, or name a template file"}
	}
	all := assemblyStacks(filepath.Dir(path))
	own := slices.IndexFunc(all, func(f stackFile) bool { return f.path == filepath.Clean(path) })
	if own < 0 {
		return []stackFile{{stack: defaultStackName, path: path}}, nil
	}
	files := []stackFile{all[own]}
	for i := 0; i < len(files); i++ {
		for _, f := range all {
			if slices.Contains(files[i].needs, f.stack) && !slices.ContainsFunc(files, func(have stackFile) bool { return have.stack == f.stack }) {
				files = append(files, f)
			}
		}
	}
	return files, nil
}

func assemblyStacks(dir string) []stackFile {
	manifest, _ := yamlfile.Read(filepath.Join(dir, "manifest.json"))
	var files []stackFile
	for _, artifact := range manifest.Get("artifacts").Entries() {
		properties := artifact.Value.Get("properties")
		switch artifact.Value.Get("type").Scalar() {
		case "aws:cloudformation:stack":
			path := filepath.Join(dir, properties.Get("templateFile").Scalar())
			files = append(files, stackFile{artifact.Key, path, scalars(artifact.Value.Get("dependencies"))})
		case "cdk:cloud-assembly":
			if stage := properties.Get("directoryName").Scalar(); filepath.IsLocal(stage) && filepath.Clean(stage) != "." {
				files = append(files, assemblyStacks(filepath.Join(dir, stage))...)
			}
		}
	}
	return files
}

var assetHash = regexp.MustCompile(`[0-9a-f]{64}`)

// asset returns the path of the CDK asset that an S3 key or URL names, or "". It serves templates that
// were synthesised without aws:asset:path metadata.
func (s *scope) asset(key string) string {
	hash := assetHash.FindString(key)
	if hash == "" {
		return ""
	}
	if s.assets == nil {
		s.assets = map[string]string{}
		entries, _ := os.ReadDir(filepath.Dir(s.file))
		for _, e := range entries {
			if strings.HasSuffix(e.Name(), ".assets.json") {
				manifest, _ := yamlfile.Read(s.local(e.Name()))
				for _, f := range manifest.Get("files").Entries() {
					s.assets[f.Key] = f.Value.Get("source", "path").Scalar()
				}
			}
		}
	}
	return s.assets[hash]
}
