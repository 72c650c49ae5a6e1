package invariant

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/parser"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// patience is the real time that one rule gets for one run. Nested loops over a large run could take hours.
const patience = time.Minute

// Error is an invariant that does not compile.
type Error struct {
	// Index is its place among the app's invariants.
	Index int
	Name  string
	Msg   string
}

func (e *Error) Error() string { return fmt.Sprintf("the invariant %q %s", e.Name, e.Msg) }

// Compile returns the app's rules, or an *Error. An app with none costs nothing.
func Compile(app stack.App) ([]Rule, error) {
	if len(app.Invariants) == 0 {
		return nil, nil
	}
	c, err := newCompiler(app.Stack)
	if err != nil {
		return nil, err
	}
	var rules []Rule
	for i, written := range app.Invariants {
		e, err := c.expression(written.Holds)
		switch {
		case strings.TrimSpace(written.Name) == "":
			return nil, &Error{i, written.Name, "needs a name, by which reports call it"}
		case slices.ContainsFunc(rules, func(r Rule) bool { return r.Name == written.Name }):
			return nil, &Error{i, written.Name, "has the name of an earlier one"}
		case err != nil:
			return nil, &Error{i, written.Name, "does not compile: " + err.Error()}
		}
		rules = append(rules, Rule{Name: written.Name, Site: ledger.Site{File: written.File, Line: written.Line}, Check: e.check})
	}
	return rules, nil
}

type compiler struct {
	env    *cel.Env
	tables []string
}

func newCompiler(s stack.Stack) (*compiler, error) {
	objects := cel.ListType(cel.MapType(cel.StringType, cel.DynType))
	options := []cel.EnvOption{
		cel.Variable("tables", cel.MapType(cel.StringType, objects)), cel.Variable("writes", objects), cel.Variable("items", objects),
		cel.Function("sum", cel.MemberOverload("list_sum", []*cel.Type{cel.ListType(cel.DynType)}, cel.DynType, cel.UnaryBinding(sum))),
		cel.CrossTypeNumericComparisons(true), cel.EnableMacroCallTracking(), cel.OptionalTypes(),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
		ext.Strings(), ext.Lists(), ext.Bindings(),
	}
	c := &compiler{}
	for _, table := range s.Tables {
		// As a name of its own, tables.ID works for an id with dots too, as Terraform's have.
		options, c.tables = append(options, cel.Variable(tablePrefix+table.ID, objects)), append(c.tables, table.ID)
	}
	var err error
	c.env, err = cel.NewEnv(options...)
	return c, err
}

// expression is a rule in CEL.
type expression struct {
	text    string
	program cel.Program
	// offenders each list the elements for which a part of the rule fails.
	offenders []cel.Program
	tables    []string
}

func (c *compiler) expression(text string) (*expression, error) {
	checked, issues := c.check(text)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		message, _, _ := strings.Cut(first.Message, " (in container")
		snippet, _ := common.NewTextSource(text).Snippet(first.Location.Line())
		return nil, fmt.Errorf("%s\n  %s\n  %*s", message, snippet, max(0, first.Location.Column())+1, "^")
	}
	if kind := checked.OutputType().Kind(); kind != types.BoolKind && kind != types.DynKind {
		return nil, fmt.Errorf("it must be true or false, and gives a value of type %s", checked.OutputType())
	}
	e := &expression{text: strings.Join(strings.Fields(text), " ")}
	var err error
	if e.tables, err = c.tablesIn(checked.NativeRep()); err != nil {
		return nil, err
	}
	for _, filter := range offendersOf(checked.NativeRep().Expr(), checked.NativeRep().SourceInfo()) {
		// They only add evidence, so one that cannot be formed is left out.
		if listed, issues := c.check(filter); issues.Err() == nil {
			if program, err := c.program(listed); err == nil {
				e.offenders = append(e.offenders, program)
			}
		}
	}
	e.program, err = c.program(checked)
	return e, err
}

// check lets a written number be of either kind. CEL would take a.sum + 1 for an int, though a.sum may be 0.5.
func (c *compiler) check(text string) (*cel.Ast, *cel.Issues) {
	parsed, issues := c.env.Parse(text)
	if issues.Err() != nil {
		return nil, issues
	}
	factory, id := ast.NewExprFactory(), ast.MaxID(parsed.NativeRep())
	ast.PostOrderVisit(parsed.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() == ast.LiteralKind && (e.AsLiteral().Type() == types.IntType || e.AsLiteral().Type() == types.DoubleType) {
			id++
			e.SetKindCase(factory.NewCall(e.ID(), overloads.TypeConvertDyn, factory.NewLiteral(id, e.AsLiteral())))
		}
	}))
	return c.env.Check(parsed)
}

func (c *compiler) program(checked *cel.Ast) (cel.Program, error) {
	return c.env.Program(checked, cel.CustomDecoratorV2(exactly), cel.InterruptCheckFrequency(1000))
}

// tablesIn lists the tables that an expression names, and refuses one that the stack lacks.
func (c *compiler) tablesIn(tree *ast.AST) ([]string, error) {
	isTables := func(e ast.Expr) bool { return e.Kind() == ast.IdentKind && e.AsIdent() == "tables" }
	named := []string{}
	for _, e := range ast.MatchDescendants(ast.NavigateAST(tree), ast.AllMatcher()) {
		var table string
		switch {
		case e.Kind() == ast.IdentKind && strings.HasPrefix(e.AsIdent(), tablePrefix):
			table = strings.TrimPrefix(e.AsIdent(), tablePrefix)
		case e.Kind() == ast.SelectKind && isTables(e.AsSelect().Operand()):
			table = e.AsSelect().FieldName()
		case isCall(e, operators.Index) && isTables(e.AsCall().Args()[0]) && e.AsCall().Args()[1].Kind() == ast.LiteralKind:
			table = fmt.Sprint(e.AsCall().Args()[1].AsLiteral())
		default:
			continue
		}
		if !slices.Contains(c.tables, table) {
			return nil, fmt.Errorf("the work reaches no table %q%s", table, yamlfile.Hint(table, c.tables))
		}
		if !slices.Contains(named, table) {
			named = append(named, table)
		}
	}
	return named, nil
}

func isCall(e ast.Expr, function string) bool {
	return e.Kind() == ast.CallKind && e.AsCall().FunctionName() == function
}

// offendersOf rewrites each list.all(x, p) or !list.exists(x, p) that a rule requires, as the list of the
// elements that are to blame.
func offendersOf(e ast.Expr, info *ast.SourceInfo) []string {
	macro, form := "all", "(%s).filter(%s, !(%s))"
	switch {
	case isCall(e, operators.LogicalAnd):
		return slices.Concat(offendersOf(e.AsCall().Args()[0], info), offendersOf(e.AsCall().Args()[1], info))
	case isCall(e, operators.LogicalNot):
		e, macro, form = e.AsCall().Args()[0], "exists", "(%s).filter(%s, %s)"
	}
	written, isMacro := info.GetMacroCall(e.ID())
	if !isMacro || !isCall(written, macro) {
		return nil
	}
	var parts []any
	for _, part := range append([]ast.Expr{written.AsCall().Target()}, written.AsCall().Args()...) {
		text, err := parser.Unparse(part, info)
		if err != nil {
			return nil
		}
		parts = append(parts, text)
	}
	return []string{fmt.Sprintf(form, parts...)}
}

func (e *expression) check(end *End) (*Breach, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	seen := newView(end)
	switch value, _, err := e.program.ContextEval(ctx, seen.variables); {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("it took more than %s", patience)
	case err != nil:
		return nil, explained(err)
	case value == types.True:
		return nil, nil
	case value != types.False:
		return nil, fmt.Errorf("it gives %v, not true or false", value)
	}
	breach := &Breach{Detail: e.text, Tables: e.tables}
	for _, program := range e.offenders {
		value, _, _ := program.ContextEval(ctx, seen.variables)
		for _, element := range elementsOf(value) {
			seen.blame(breach, element)
		}
	}
	return breach, nil
}

func elementsOf(value ref.Val) []ref.Val {
	var all []ref.Val
	if list, ok := value.(traits.Lister); ok {
		for each := list.Iterator(); each.HasNext() == types.True; {
			all = append(all, each.Next())
		}
	}
	return all
}

// explained says what to do about the two errors that CEL gives most. It has no types for them.
func explained(err error) error {
	if field, missing := strings.CutPrefix(err.Error(), "no such key: "); missing {
		return fmt.Errorf("something has no field %s: check the name or, if it may be missing, test for it with has(x.%[1]s)", field)
	}
	if strings.HasPrefix(err.Error(), "no such overload") {
		return errors.New("it mixes values of different types: a number that is held as text needs int() or double()")
	}
	return err
}
