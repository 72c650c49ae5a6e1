// Package readers finds the files that describe a stack, and reads them with the reader for their tool.
package readers

import (
	"github.com/aftermath/aftermath/internal/template"
)

// Options choose among the deployments that one description allows.
type Options struct {
	// Values are for parameters, variables and open values, by their names.
	Values map[string]string
	// VarFiles and Workspace are Terraform's.
	VarFiles  []string
	Workspace string
}

// Read reads the stack at a path that Find or Search gave, or the user. Every error is a *yamlfile.Error.
func Read(path string, o Options) (*template.Template, error) {
	return template.Read(path, o.Values)
}
