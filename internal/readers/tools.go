package readers

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/readers/serverless"
	"github.com/aftermath/aftermath/internal/readers/terraform"
	"github.com/aftermath/aftermath/internal/template"
)

// tool is what a stack is deployed with.
type tool int

const (
	withCloudFormation tool = iota
	withTerraform
	withServerless
)

// toolAt tells the tool from a path, and returns the path that its reader takes.
func toolAt(path string) (string, tool) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		if terraform.IsSource(path) {
			return filepath.Dir(path), withTerraform
		}
		if serverless.IsService(path) {
			return path, withServerless
		}
		return path, withCloudFormation
	}
	switch packaged := filepath.Join(path, serverless.PackagedTemplate); {
	case template.IsAssembly(path):
	case terraform.IsModule(path):
		return path, withTerraform
	case serviceIn(path) != "":
		return serviceIn(path), withServerless
	case exists(packaged):
		return packaged, withCloudFormation
	}
	return path, withCloudFormation
}

// serviceIn returns the path of a folder's Serverless Framework service, or "".
func serviceIn(dir string) string {
	for _, name := range serverless.FileNames {
		if path := filepath.Join(dir, name); exists(path) && serverless.IsService(path) {
			return path
		}
	}
	return ""
}

// otherStackIn returns the path of a folder's stack if it is written for another tool than CloudFormation, or "".
func otherStackIn(dir string) string {
	packaged := filepath.Join(dir, ".serverless", serverless.PackagedTemplate)
	switch service := serviceIn(dir); {
	case service != "":
		return service
	case terraform.IsModule(dir):
		return dir
	case exists(packaged):
		return packaged
	}
	return ""
}

// withoutParts drops, from paths that start at dir, what is only part of another: a Terraform module that is called,
// and a file that a service takes its resources from.
func withoutParts(dir string, names []string) []string {
	var modules []string
	for _, name := range names {
		if path := filepath.Join(dir, name); terraform.IsModule(path) {
			modules = append(modules, path)
		}
	}
	roots := terraform.Roots(modules)
	return slices.DeleteFunc(names, func(name string) bool {
		if path := filepath.Join(dir, name); slices.Contains(modules, path) {
			return !slices.Contains(roots, path)
		}
		for above := name; above != "."; {
			above = filepath.Dir(above)
			service := serviceIn(filepath.Join(dir, above))
			text, _ := os.ReadFile(service)
			if service != filepath.Join(dir, name) && strings.Contains(string(text), filepath.Base(name)+")") {
				return true
			}
		}
		return false
	})
}

// Production returns the options for the deployment of a stack that is most like production, and a sentence that
// says what was chosen. It is empty where the stack's files show no choice.
func Production(path string) (o Options, why string) {
	switch path, t := toolAt(path); t {
	case withTerraform:
		files := terraform.VarFiles(path)
		chosen := template.LikeProduction(files)
		if chosen == "" && len(files) == 1 && !strings.Contains(files[0], "example") {
			chosen = files[0]
		}
		if chosen != "" {
			o.VarFiles = []string{filepath.Join(path, chosen)}
			why = "Of the files of variables (" + strings.Join(files, ", ") + "), " + chosen + " is the most like production."
		}
		if o.Workspace = template.ProductionAmong(terraform.Workspaces(path)); o.Workspace != "" {
			why = strings.TrimSpace(why + " The configuration knows a workspace named " + o.Workspace + ".")
		}
	case withServerless:
		if stage := template.ProductionAmong(serverless.Stages(path)); stage != "" {
			o.Values, why = map[string]string{"stage": stage}, "The service has settings for the stage "+stage+"."
		}
	}
	return o, why
}
