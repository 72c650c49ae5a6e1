package terraform

import (
	"embed"
	"regexp"
	"strings"
)

// likenesses describe, in Terraform itself, the wiring that some of the registry's terraform-aws-modules make, at the
// addresses that those give it. One is read where the real module is not installed. A variable that it does not
// declare is null unless the call sets it, and an output that it lacks is an open value.
//
//go:embed registry
var likenesses embed.FS

// registrySource matches a module's registry address or its repository, with a submodule.
var registrySource = regexp.MustCompile(`terraform-aws-modules/(?:terraform-aws-)?([a-z0-9-]+)(?:/aws|\.git)?(?://modules/([a-z-]+))?/?(?:\?.*)?$`)

// builtInModule returns the likeness of the module at a source, or nil.
func builtInModule(source string) *config {
	m := registrySource.FindStringSubmatch(source)
	if m == nil {
		return nil
	}
	name := "registry/" + strings.TrimSuffix(m[1]+"_"+m[2], "_") + ".tf"
	text, err := likenesses.ReadFile(name)
	if err != nil {
		return nil
	}
	c := newConfig()
	// A test parses each.
	if body, err := parseBody(name, text); err != nil || c.add(body, false) != nil {
		return nil
	}
	return c
}
