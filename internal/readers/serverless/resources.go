package serverless

import (
	"cmp"
	"maps"
	"slices"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// mergeResources lays the service's own resources over what is generated, and then their extensions.
func (c *compiler) mergeResources(root *node) *node {
	extensions := object(root)
	for _, fragment := range c.root.get("resources").fragments("resources") {
		c.checkKeys(fragment, "resources", "Resources", "extensions", "Conditions")
		for _, section := range fragment.entries("resources") {
			switch section.key {
			case "Resources":
				root = merge(root, object(root, "Resources", c.declarations(section)))
			case "extensions":
				extensions = merge(extensions, c.declarations(section))
			case "Conditions", "Outputs":
				root = merge(root, object(root, section.key, section.out()))
			case "Parameters", "Mappings", "Transform", "Globals":
				root = merge(root, object(root, section.key, section.plain()))
			}
		}
	}
	resources := root.Get("Resources")
	for _, f := range extensions.Fields {
		i := slices.IndexFunc(resources.Fields, func(declared yamlfile.Field) bool { return declared.Key == f.Key })
		if c.step(f.Value, len(resources.Fields)/16); i < 0 {
			// The framework makes more than we do, such as an API's methods.
			if near := yamlfile.Nearest(f.Key, slices.Sorted(maps.Keys(c.byID))); near != "" && yamlfile.Distance(f.Key, near) <= 2 {
				c.stop(f.Value.Errorf("there is no resource %s to extend; did you mean %q?", f.Key, near))
			}
			continue
		}
		resources.Fields[i].Value = extend(resources.Fields[i].Value, f.Value)
	}
	return root
}

func (c *compiler) declarations(section mapEntry) *node {
	all := object(section.at)
	for _, resource := range section.entries(section.key) {
		if !resource.collection("the resource "+resource.key, yamlfile.Map) {
			continue
		}
		declaration := object(resource.at)
		for _, e := range resource.entries(resource.key) {
			switch e.key {
			case "Type", "Condition":
				set(declaration, e.key, e.plain())
			default:
				set(declaration, e.key, e.out())
			}
		}
		f := yamlfile.Field{Key: resource.key, Line: resource.at.Line, Value: declaration}
		all.Fields = append(all.Fields, f)
		c.forgetWords(f)
	}
	return all
}

// forgetWords leaves CloudFormation's names for the properties that the user has written in its terms.
func (c *compiler) forgetWords(declaration yamlfile.Field) {
	for _, property := range declaration.Value.Get("Properties").Keys() {
		delete(c.words[declaration.Key], property)
	}
}

// merge joins maps by key and lists by position, as the framework does.
func merge(base, over *node) *node {
	switch {
	case over.Is(yamlfile.Null):
		return cmp.Or(base, over)
	case !base.Is(over.Kind) || over.IsScalar() || isCall(base) || isCall(over):
		return over
	}
	merged := &node{Kind: base.Kind, File: base.File, Line: base.Line, Items: slices.Clone(base.Items), Fields: slices.Clone(base.Fields)}
	for i, item := range over.Items {
		if i < len(merged.Items) {
			merged.Items[i] = merge(merged.Items[i], item)
		} else {
			merged.Items = append(merged.Items, item)
		}
	}
	position := map[string]int{}
	for i, f := range merged.Fields {
		position[f.Key] = i
	}
	for _, f := range over.Fields {
		if i, shared := position[f.Key]; shared {
			f.Value = merge(merged.Fields[i].Value, f.Value)
			merged.Fields[i] = yamlfile.Field{Key: f.Key, Line: f.Value.Line, Value: f.Value}
		} else {
			merged.Fields = append(merged.Fields, f)
		}
	}
	return merged
}

// extend replaces each property whole.
func extend(declaration, extension *node) *node {
	properties := cmp.Or(declaration.Get("Properties"), object(declaration))
	for _, f := range extension.Get("Properties").Entries() {
		properties = with(properties, properties, f.Key, f.Value)
	}
	return with(declaration, declaration, "Properties", properties, "Condition", extension.Get("Condition"))
}
