package terraform

import (
	"cmp"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/aftermath/aftermath/stack"
)

// provider follows a module's name for a provider up to where it is configured, and returns its name there.
func (m *module) provider(name string) (string, object) {
	if b := m.providers[name]; b != nil && (m.caller == nil || b.Body.Attributes["region"] != nil) {
		return name, object{body: b.Body, scope: m.scope(), at: b.TypeRange}
	}
	if m.caller == nil {
		return name, object{}
	}
	if a := m.caller.body.Attributes["providers"]; a != nil {
		passed, _ := a.Expr.(*hclsyntax.ObjectConsExpr)
		for _, item := range cmp.Or(passed, &hclsyntax.ObjectConsExpr{}).Items {
			if spelling(item.KeyExpr) == name {
				return m.caller.scope.provider(spelling(item.ValueExpr))
			}
		}
	}
	return m.caller.scope.provider(name)
}

func (i *instance) provider() (name string, configuration object) {
	return i.scope.provider(cmp.Or(spelt(i.body, "provider"), "aws"))
}

// place names the account and region that an instance is in, as far as the sources tell them apart.
func (i *instance) place() string {
	name, configuration := i.provider()
	if own, _ := textOf(i.get("region")); own != "" {
		if providers, _ := textOf(configuration.get("region")); own != providers {
			return name + "." + own
		}
	}
	return name
}

// region is the one that the user deploys to, since their maps and conditions go by it. ARNs match whatever it is.
func (i *instance) region() cty.Value {
	_, configuration := i.provider()
	for _, region := range []cty.Value{i.get("region"), configuration.get("region")} {
		if _, ok := textOf(region); ok && !region.HasMark(madeUp) {
			return region
		}
	}
	return i.assumed("aws_region", stack.Region)
}

// assumed returns what the user gave under a name, or else the value that a run has.
func (i *instance) assumed(name, ours string) cty.Value {
	if given, ok := i.scope.values.Given(name); ok {
		return cty.StringVal(given)
	}
	return cty.StringVal(ours).Mark(assumption(name + " is taken to be " + ours))
}

func (i *instance) defaultTags() cty.Value {
	_, configuration := i.provider()
	blocks, _ := configuration.blocks("default_tags")
	if len(blocks) != 1 {
		return i.scope.open(i.at, i.address+".tags")
	}
	return blocks[0].get("tags")
}

// unclaimed keeps apart resources of one name in two regions or accounts, since a run has only one of each.
func (i *instance) unclaimed(p physical) string {
	if i.block.Type != "resource" {
		return p.name
	}
	place, owners := i.place(), i.scope.owners
	if owners[p] = cmp.Or(owners[p], place); owners[p] == place {
		return p.name
	}
	return notInName.ReplaceAllString(strings.ToLower(place), "-") + "-" + p.name
}
