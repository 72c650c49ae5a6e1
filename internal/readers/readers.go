// Package readers finds the files that describe a stack, and reads them with the reader for their tool.
package readers

import (
	"path/filepath"

	"github.com/aftermath/aftermath/internal/readers/serverless"
	"github.com/aftermath/aftermath/internal/readers/terraform"
	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/yamlfile"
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
	var d template.Document
	var err error
	values := template.NewValues(o.Values)
	switch path, t := toolAt(path); {
	case t != withTerraform && (len(o.VarFiles) > 0 || o.Workspace != ""):
		return nil, &yamlfile.Error{File: path, Msg: "this is not a Terraform root module, so `terraform` in aftermath.yaml does not apply"}
	case t == withTerraform:
		d, err = terraform.Read(path, terraform.Options{VarFiles: o.VarFiles, Workspace: o.Workspace}, values)
	case t == withServerless:
		d, err = serverless.Read(path, values)
	case filepath.Base(path) == serverless.PackagedTemplate:
		d, err = serverless.ReadPackage(path)
	default:
		return template.Read(path, o.Values)
	}
	if err != nil {
		return nil, err
	}
	return template.Build(d, values)
}
