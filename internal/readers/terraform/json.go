package terraform

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// A .tf.json file is turned into the native syntax. With no provider's schema, a nested block cannot be told from
// an attribute, so it stays an attribute, which object.blocks accepts, unless it holds a dynamic block.

func rangeOf(file string, line int) hcl.Range {
	at := hcl.Pos{Line: line, Column: 1}
	return hcl.Range{Filename: file, Start: at, End: at}
}

func configFromJSON(root *yamlfile.Node) (*hclsyntax.Body, error) {
	body := &hclsyntax.Body{}
	for _, f := range root.Fields {
		if labels, known := labelCounts[f.Key]; known {
			blocks, err := blocksFromJSON(f.Key, nil, labels, f)
			if err != nil {
				return nil, err
			}
			body.Blocks = append(body.Blocks, blocks...)
		} else if f.Key != "//" {
			body.Blocks = append(body.Blocks, &hclsyntax.Block{Type: f.Key, TypeRange: rangeOf(root.File, f.Line)})
		}
	}
	return body, nil
}

func variablesFromJSON(root *yamlfile.Node) (*hclsyntax.Body, error) {
	body := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}}
	for _, f := range root.Fields {
		body.Attributes[f.Key] = attributeOf(f, literal(fromYAML(f.Value)))
	}
	return body, nil
}

func attributeOf(f yamlfile.Field, expression hclsyntax.Expression) *hclsyntax.Attribute {
	at := rangeOf(f.Value.File, f.Line)
	return &hclsyntax.Attribute{Name: f.Key, Expr: expression, NameRange: at, SrcRange: at}
}

func blocksFromJSON(typ string, labels []string, wanted int, f yamlfile.Field) (hclsyntax.Blocks, error) {
	var blocks hclsyntax.Blocks
	for _, n := range f.Value.Elements() {
		if !n.Is(yamlfile.Map) {
			return nil, n.Errorf("%s must be an object, not %s", f.Key, n.Describe())
		}
		if len(labels) == wanted {
			body, err := bodyFromJSON(typ, n)
			if err != nil {
				return nil, err
			}
			blocks = append(blocks, &hclsyntax.Block{Type: typ, Labels: labels, Body: body, TypeRange: rangeOf(n.File, f.Line)})
			continue
		}
		for _, labelled := range n.Fields {
			if labelled.Key == "//" {
				continue
			}
			inner, err := blocksFromJSON(typ, append(slices.Clone(labels), labelled.Key), wanted, labelled)
			if err != nil {
				return nil, err
			}
			blocks = append(blocks, inner...)
		}
	}
	return blocks, nil
}

func bodyFromJSON(typ string, n *yamlfile.Node) (*hclsyntax.Body, error) {
	body := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}}
	nests := !slices.Contains([]string{"variable", "locals", "output", "module"}, typ)
	for _, f := range n.Fields {
		labels := 0
		if f.Key == "dynamic" {
			labels = 1
		}
		alwaysBlock := f.Key == "dynamic" || f.Key == "lifecycle" || typ == "dynamic" && f.Key == "content"
		switch {
		case f.Key == "//":
		case typ == "variable" && f.Key == "default":
			body.Attributes[f.Key] = attributeOf(f, literal(fromYAML(f.Value)))
		case nests && (alwaysBlock || holdsDynamic(f.Value)):
			blocks, err := blocksFromJSON(f.Key, nil, labels, f)
			if err != nil {
				return nil, err
			}
			body.Blocks = append(body.Blocks, blocks...)
		default:
			expression, err := expressionFromJSON(f.Value)
			if err != nil {
				return nil, err
			}
			body.Attributes[f.Key] = attributeOf(f, expression)
		}
	}
	return body, nil
}

func holdsDynamic(n *yamlfile.Node) bool {
	return slices.ContainsFunc(n.Items, holdsDynamic) || slices.ContainsFunc(n.Fields, func(f yamlfile.Field) bool {
		return f.Key == "dynamic" && !f.Value.IsScalar() || holdsDynamic(f.Value)
	})
}

func expressionFromJSON(n *yamlfile.Node) (hclsyntax.Expression, error) {
	at := rangeOf(n.File, n.Line)
	switch {
	case n.Is(yamlfile.List):
		tuple := &hclsyntax.TupleConsExpr{SrcRange: at}
		for _, item := range n.Items {
			expression, err := expressionFromJSON(item)
			if err != nil {
				return nil, err
			}
			tuple.Exprs = append(tuple.Exprs, expression)
		}
		return tuple, nil
	case n.Is(yamlfile.Map):
		object := &hclsyntax.ObjectConsExpr{SrcRange: at}
		for _, f := range n.Fields {
			key, err := expressionFromJSON(&yamlfile.Node{Kind: yamlfile.String, Text: f.Key, File: n.File, Line: f.Line})
			if err != nil {
				return nil, err
			}
			value, err := expressionFromJSON(f.Value)
			if err != nil {
				return nil, err
			}
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: key, ValueExpr: value})
		}
		return object, nil
	case n.Is(yamlfile.String) && (strings.Contains(n.Text, "${") || strings.Contains(n.Text, "%{")):
		expression, err := parseTemplate(n.Text, at)
		if err != nil {
			return nil, errorAt(at, "%s", err.Msg)
		}
		return expression, nil
	}
	return &hclsyntax.LiteralValueExpr{Val: fromYAML(n), SrcRange: at}, nil
}

func literal(v cty.Value) hclsyntax.Expression { return &hclsyntax.LiteralValueExpr{Val: v} }

// fromYAML returns a JSON value as it is.
func fromYAML(n *yamlfile.Node) cty.Value {
	switch n.Kind {
	case yamlfile.String:
		return cty.StringVal(n.Text)
	case yamlfile.Bool:
		b, _ := n.Bool()
		return cty.BoolVal(b)
	case yamlfile.Number:
		if number, err := cty.ParseNumberVal(n.Text); err == nil {
			return number
		}
		return cty.StringVal(n.Text)
	case yamlfile.List:
		var items []cty.Value
		for _, item := range n.Items {
			items = append(items, fromYAML(item))
		}
		return cty.TupleVal(items)
	case yamlfile.Map:
		fields := map[string]cty.Value{}
		for _, f := range n.Fields {
			fields[f.Key] = fromYAML(f.Value)
		}
		return cty.ObjectVal(fields)
	}
	return null
}
