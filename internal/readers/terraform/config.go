package terraform

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// config is what the files of one module declare.
type config struct {
	// blocks holds each block by the way that it is referred to: var.x, module.x, output.x, aws_sqs_queue.x, data.t.x.
	blocks map[string]*hclsyntax.Block
	// order has the keys of blocks as the files do.
	order  []string
	locals hclsyntax.Attributes
	// providers holds each provider's configuration, as aws or aws.west.
	providers map[string]*hclsyntax.Block
}

// labelCounts gives the number of labels of each kind of block that we read.
var labelCounts = map[string]int{
	"resource": 2, "data": 2, "ephemeral": 2, "variable": 1, "output": 1, "module": 1, "provider": 1, "locals": 0, "terraform": 0,
}

func newConfig() *config {
	return &config{blocks: map[string]*hclsyntax.Block{}, locals: hclsyntax.Attributes{}, providers: map[string]*hclsyntax.Block{}}
}

func loadConfig(dir string) (*config, error) {
	names := sourceFiles(os.DirFS(dir))
	if len(names) == 0 {
		return nil, &yamlfile.Error{File: dir, Msg: "this folder has no .tf file"}
	}
	c := newConfig()
	for _, overriding := range []bool{false, true} {
		for _, name := range names {
			stem, _, _ := strings.Cut(name, ".")
			if overriding != (stem == "override" || strings.HasSuffix(stem, "_override")) {
				continue
			}
			body, err := parseFile(filepath.Join(dir, name), configFromJSON)
			if err == nil {
				err = c.add(body, overriding)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}

func (c *config) add(body *hclsyntax.Body, overriding bool) error {
	for _, a := range inOrder(body.Attributes) {
		return errorAt(a.NameRange, "%s is set outside any block: values for variables go in a .tfvars file", a.Name)
	}
	for _, b := range body.Blocks {
		labels, known := labelCounts[b.Type]
		if !known {
			if near := slipFor(b.Type, slices.Sorted(maps.Keys(labelCounts))); near != "" {
				return errorAt(b.TypeRange, "there is no kind of block %q; did you mean %q?", b.Type, near)
			}
			continue
		}
		if len(b.Labels) != labels {
			return errorAt(b.TypeRange, "a %s block takes %d labels, and this one has %d", b.Type, labels, len(b.Labels))
		}
		if err := c.addBlock(b, overriding); err != nil {
			return err
		}
	}
	return nil
}

func (c *config) addBlock(b *hclsyntax.Block, overriding bool) error {
	key := strings.Join(append([]string{b.Type}, b.Labels...), ".")
	switch b.Type {
	case "terraform":
		return nil
	case "provider":
		c.providers[strings.TrimSuffix(b.Labels[0]+"."+spelt(b.Body, "alias"), ".")] = b
		return nil
	case "resource":
		key = strings.Join(b.Labels, ".")
	case "variable":
		key = "var." + b.Labels[0]
	case "locals":
		for _, a := range inOrder(b.Body.Attributes) {
			if first := c.locals[a.Name]; first != nil && !overriding {
				return declaredTwice("local."+a.Name, a.NameRange, first.NameRange)
			}
			c.locals[a.Name] = a
		}
		return nil
	}
	switch first := c.blocks[key]; {
	case first == nil && overriding:
		return errorAt(b.TypeRange, "there is no %s to override", key)
	case first == nil:
		c.blocks[key], c.order = b, append(c.order, key)
	case overriding:
		override(first.Body, b.Body)
	default:
		return declaredTwice(key, b.TypeRange, first.TypeRange)
	}
	return nil
}

func declaredTwice(what string, at, first hcl.Range) error {
	return errorAt(at, "%s is already declared at %s:%d", what, first.Filename, first.Start.Line)
}

// override replaces each attribute, and all the nested blocks of each type.
func override(base, with *hclsyntax.Body) {
	replaced := slices.Collect(maps.Keys(with.Attributes))
	for _, b := range with.Blocks {
		replaced = append(replaced, blockName(b))
		delete(base.Attributes, blockName(b))
	}
	base.Blocks = slices.DeleteFunc(base.Blocks, func(b *hclsyntax.Block) bool { return slices.Contains(replaced, blockName(b)) })
	base.Blocks = append(base.Blocks, with.Blocks...)
	maps.Copy(base.Attributes, with.Attributes)
}

// blockName is a nested block's type, or the type that a dynamic block makes.
func blockName(b *hclsyntax.Block) string {
	if b.Type == "dynamic" && len(b.Labels) == 1 {
		return b.Labels[0]
	}
	return b.Type
}

// named lists the names of one kind, such as var, for a hint.
func (c *config) named(kind string) []string {
	var names []string
	for _, key := range c.order {
		if name, ok := strings.CutPrefix(key, kind+"."); ok {
			names = append(names, name)
		}
	}
	return names
}

func inOrder(attributes hclsyntax.Attributes) []*hclsyntax.Attribute {
	return slices.SortedFunc(maps.Values(attributes), func(a, b *hclsyntax.Attribute) int {
		if by := a.NameRange.Start.Line - b.NameRange.Start.Line; by != 0 {
			return by
		}
		return strings.Compare(a.Name, b.Name)
	})
}

// spelling returns what an expression says without evaluating it: a reference such as aws.west, or quoted text.
func spelling(e hclsyntax.Expression) string {
	switch e := e.(type) {
	case *hclsyntax.ObjectConsKeyExpr:
		return spelling(e.Wrapped)
	case *hclsyntax.LiteralValueExpr:
		if e.Val.Type() == cty.String && !e.Val.IsNull() {
			return e.Val.AsString()
		}
	case *hclsyntax.TemplateExpr:
		if len(e.Parts) == 1 {
			return spelling(e.Parts[0])
		}
	case *hclsyntax.ScopeTraversalExpr:
		return strings.Join(leadingNames(e.Traversal), ".")
	}
	return ""
}

func spelt(body *hclsyntax.Body, attribute string) string {
	if a := body.Attributes[attribute]; a != nil {
		return spelling(a.Expr)
	}
	return ""
}

// leadingNames returns a reference's names up to its first index.
func leadingNames(t hcl.Traversal) []string {
	names := []string{t.RootName()}
	for _, step := range t[1:] {
		attribute, ok := step.(hcl.TraverseAttr)
		if !ok {
			break
		}
		names = append(names, attribute.Name)
	}
	return names
}

// slipFor returns the known word that an unknown one is a near miss of, or "".
func slipFor(word string, known []string) string {
	const long, start = 8, 2
	near, slips := yamlfile.Nearest(word, known), 1
	// Words that differ in how they start, as ecs_target and sqs_target do, are often both real.
	if len(word) >= long && strings.HasPrefix(near, word[:start]) {
		slips = 2
	}
	if near == "" || slices.Contains(known, word) || yamlfile.Distance(word, near) > slips {
		return ""
	}
	return near
}
