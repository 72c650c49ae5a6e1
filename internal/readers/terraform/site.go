package terraform

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// site returns the word and the line that the user would change for an attribute of a block. In a module that they
// did not write, that is the argument which feeds the attribute, or else their call of the module.
func (i *instance) site(block object, word string) (string, hcl.Range) {
	at, m := block.placeOf(word), i.scope.module
	var feeding hclsyntax.Expression
	if block.body != nil && block.body.Attributes[word] != nil {
		feeding = block.body.Attributes[word].Expr
	}
	// An element of for_each is written inside one argument, under a key that is named as the attribute is.
	inElement := len(variablesIn(feeding)) == 0 && i.body.Attributes["for_each"] != nil
	if inElement {
		feeding = i.body.Attributes["for_each"].Expr
	}
	for ; m.foreign; m = m.caller.scope.module {
		names := variablesIn(feeding)
		feeding, at = nil, m.caller.at
		if len(names) > 0 && !inElement {
			word = names[0]
		}
		for _, name := range names {
			if argument := m.caller.body.Attributes[name]; argument != nil {
				if feeding, at = argument.Expr, argument.NameRange; inElement {
					at = keyIn(argument, word)
				} else {
					word = name
				}
				break
			}
		}
	}
	return word, at
}

func variablesIn(e hclsyntax.Expression) []string {
	if e == nil {
		return nil
	}
	var names []string
	for _, t := range e.Variables() {
		if leading := leadingNames(t); leading[0] == "var" && len(leading) > 1 {
			names = append(names, leading[1])
		}
	}
	return names
}

// keyIn returns where an argument has a key, if it has just one of that name, and else the argument's own place.
func keyIn(argument *hclsyntax.Attribute, name string) hcl.Range {
	var found []hcl.Range
	_ = hclsyntax.VisitAll(argument.Expr, func(n hclsyntax.Node) hcl.Diagnostics {
		if key, ok := n.(*hclsyntax.ObjectConsKeyExpr); ok && spelling(key) == name {
			found = append(found, key.Range())
		}
		return nil
	})
	if len(found) == 1 {
		return found[0]
	}
	return argument.NameRange
}
