// Package expression runs the CEL expression of a claims entry, which gives the names that an object claims.
//
// An expression and its object may both be a stranger's. Compile runs in the process that holds credentials, so it
// bounds what the parser and the type checker are given. Values belongs in a worker, and its errors quote nothing.
package expression

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"
)

// The bounds on an expression, and on one run of it. docs/configuration.md has those that people may meet.
const (
	maxSourceBytes = 1000
	maxNesting     = 32
	maxContainers  = 24
	maxCost        = 100_000
	maxValues      = 1000
	maxValueBytes  = 512
)

// environment is made on first use, so that a repository without claims does not pay for it.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("object", cel.MapType(cel.StringType, cel.DynType)),
		cel.OptionalTypes(), ext.Strings(), ifPresentFunction(),
		cel.ParserRecursionLimit(maxNesting), cel.ASTValidators(cel.ValidateRegexLiterals()),
	)
})

// Program is a compiled expression.
type Program struct{ program cel.Program }

// Compile checks an expression. Its error is one line, which can follow the words "the expression".
func Compile(source string) (*Program, error) {
	if len(source) > maxSourceBytes {
		return nil, fmt.Errorf("is longer than %d bytes", maxSourceBytes)
	}
	env, err := environment()
	if err != nil {
		return nil, err
	}
	parsed, issues := env.Parse(source)
	if issues.Err() != nil {
		return nil, firstOf(issues)
	}
	if err := boundTypes(parsed.NativeRep()); err != nil {
		return nil, err
	}
	skipMissingItems(parsed.NativeRep())
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, firstOf(issues)
	}
	if !mayGiveNames(checked.OutputType()) {
		return nil, fmt.Errorf("has the type %s, but must give a string or a list of strings", checked.OutputType())
	}
	program, err := env.Program(checked, cel.CostLimit(maxCost))
	if err != nil {
		return nil, fmt.Errorf("is not valid CEL: %w", err)
	}
	return &Program{program}, nil
}

func firstOf(issues *cel.Issues) error {
	cause, _, _ := strings.Cut(issues.Errors()[0].Message, "\n")
	return errors.New("is not valid CEL: " + strings.TrimSuffix(cause, " (in container '')"))
}

// boundTypes refuses what could make a huge type, on which the type checker would work for minutes.
// Each container can add a level to a type, and each map such as {x: x} can double it.
func boundTypes(tree *ast.AST) error {
	isComputed := func(entry ast.EntryExpr) bool { return entry.AsMapEntry().Key().Kind() != ast.LiteralKind }
	containers := ast.MatchDescendants(ast.NavigateAST(tree), func(e ast.NavigableExpr) bool {
		return e.Kind() == ast.ListKind || e.Kind() == ast.MapKind || isCall(e, "of") || isCall(e, "ofNonZeroValue") || isCall(e, "type")
	})
	if len(containers) > maxContainers {
		return fmt.Errorf("makes more than %d lists, maps and optionals", maxContainers)
	}
	for _, e := range containers {
		if e.Kind() == ast.MapKind && slices.ContainsFunc(e.AsMap().Entries(), isComputed) {
			return errors.New("makes a map with a key that is not a constant")
		}
	}
	return nil
}

func mayGiveNames(t *types.Type) bool {
	if t.Kind() == types.ListKind || t.TypeName() == types.OptionalType.TypeName() {
		return mayGiveNames(t.Parameters()[0])
	}
	return t.Kind() == types.StringKind || t.Kind() == types.DynKind
}

// Values returns the names that an object claims, sorted and each once. A missing field, null and an empty string claim
// nothing. The error can follow the words "the expression".
func (p *Program) Values(object map[string]any) ([]string, error) {
	result, _, err := p.program.Eval(map[string]any{"object": withoutNulls(object)})
	_, ranAway := errors.AsType[interpreter.EvalCancelledError](err)
	switch {
	case ranAway:
		return nil, errors.New("is past the limit on its cost")
	case isMissing(err):
		return nil, nil
	case err != nil: // CEL's own words may quote the object.
		return nil, errors.New("fails on this object, as when a field has another type than it expects")
	}
	var found names
	if err := found.add(result); err != nil {
		return nil, err
	}
	slices.Sort(found.all)
	return slices.Compact(found.all), nil
}

// names gathers the strings of a result.
type names struct {
	all []string
	// items counts those of all lists, since a list of lists can be far larger than its cost.
	items int
}

func (n *names) add(value ref.Val) error {
	switch value := value.(type) {
	case types.Null:
		return nil
	case types.String:
		return n.addText(string(value))
	case *types.Optional:
		if !value.HasValue() {
			return nil
		}
		return n.add(value.GetValue())
	case traits.Lister:
		return n.addList(value)
	}
	return fmt.Errorf("gives a value of the type %s, where a string must be", value.Type().TypeName())
}

func (n *names) addList(list traits.Lister) error {
	for items := list.Iterator(); items.HasNext() == types.True; {
		n.items++
		if n.items > maxValues {
			return fmt.Errorf("gives more than %d values", maxValues)
		}
		if err := n.add(items.Next()); err != nil {
			return err
		}
	}
	return nil
}

func (n *names) addText(text string) error {
	switch {
	case len(text) > maxValueBytes:
		return fmt.Errorf("gives a value that is longer than %d bytes", maxValueBytes)
	case strings.ContainsFunc(text, unicode.IsControl):
		return errors.New("gives a value with a line break or another control character")
	case text != "":
		n.all = append(n.all, text)
	}
	return nil
}
