package shell

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The commands that a rewritten script calls.
const (
	// siteCommand comes before each command of the script's own, with the number of its site.
	siteCommand = "dibs:at"
	// flipCommand succeeds if a test on its arguments is to come out the other way.
	flipCommand = "dibs:flip"
	// caseCommand prints its first argument or, if that is unknown, one of the patterns after it.
	caseCommand = "dibs:case"
	// roundCommand breaks the loop at a site when that starts a given round.
	roundCommand = "dibs:round"
)

// site is where a command stands.
type site struct {
	script *Script
	line   int
	// isTested is set if what runs next depends on whether the command succeeds.
	isTested bool
}

// parse returns a script in a form that runs the same each time, and in which the shell sees each decision.
// Nothing in it runs at once with anything else, and it makes no pipe in the real file system.
func (s *Shell) parse(script *Script) (*syntax.File, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script.Text), script.Name)
	if err != nil {
		return nil, err
	}
	s.noteVariables(file)
	r := rewriter{shell: s, script: script, tested: map[*syntax.Stmt]bool{}}
	var statements []*syntax.Stmt
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			r.noteTests(node)
			statements = append(statements, node)
		case *syntax.Word:
			replaceSubstitutions(node)
		}
		return true
	})
	for _, statement := range slices.Backward(statements) {
		r.rewrite(statement)
	}
	return file, nil
}

// noteVariables finds the variables that a script expects from outside. Those that it sets, or gives a default, are empty.
func (s *Shell) noteVariables(file *syntax.File) {
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Assign:
			// In A="$A", the second one does come from outside.
			if node.Name != nil && (node.Value == nil || !isJust(node.Value, node.Name.Value)) {
				s.expected[node.Name.Value] = false
			}
		case *syntax.ParamExp:
			if node.Param == nil {
				break
			}
			isExpected, isSeen := s.expected[node.Param.Value]
			hasDefault := node.Exp != nil && node.Exp.Op <= syntax.AssignUnsetOrNull && !isRequired(node.Exp.Op)
			s.expected[node.Param.Value] = (isExpected || !isSeen) && !hasDefault
		}
		return true
	})
}

func isRequired(op syntax.ParExpOperator) bool {
	return op == syntax.ErrorUnset || op == syntax.ErrorUnsetOrNull
}

func isJust(word *syntax.Word, variable string) bool {
	return strings.Trim(printed(word), `"${}`) == variable
}

type rewriter struct {
	shell  *Shell
	script *Script
	tested map[*syntax.Stmt]bool
}

// noteTests marks the statements directly within one whose status decides something.
func (r rewriter) noteTests(statement *syntax.Stmt) {
	last := func(condition []*syntax.Stmt) {
		if len(condition) > 0 {
			r.tested[condition[len(condition)-1]] = true
		}
	}
	switch command := statement.Cmd.(type) {
	case *syntax.IfClause:
		for ; command != nil; command = command.Else {
			last(command.Cond)
		}
	case *syntax.WhileClause:
		last(command.Cond)
	case *syntax.BinaryCmd:
		r.tested[command.X], r.tested[command.Y] = command.Op == syntax.OrStmt && doesSomething(command.Y), r.tested[statement]
	}
}

// doesSomething is false for the commands that usually follow "||", such as true or exit. Those are not worth another run.
func doesSomething(statement *syntax.Stmt) bool {
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	return !isCall || len(call.Args) == 0 || !slices.Contains([]string{"true", ":", "exit", "echo", "return"}, call.Args[0].Lit())
}

// replaceSubstitutions turns <(COMMANDS) into the name of a file that the commands have written.
func replaceSubstitutions(word *syntax.Word) {
	for i, part := range word.Parts {
		if process, isOne := part.(*syntax.ProcSubst); isOne {
			name := fmt.Sprintf("%s/process-%d", scratch, process.Pos().Offset())
			write := redirected(&syntax.Stmt{Cmd: &syntax.Block{Stmts: process.Stmts}}, syntax.RdrOut, name)
			word.Parts[i] = &syntax.CmdSubst{Stmts: []*syntax.Stmt{write, call("echo", literal(name))}}
		}
	}
}

func (r rewriter) rewrite(statement *syntax.Stmt) {
	statement.Background, statement.Disown = false, false
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		if len(command.Args) > 0 {
			at := r.newSite(command, r.tested[statement])
			command.Args = slices.Concat([]*syntax.Word{literal(siteCommand), at}, command.Args)
		}
	case *syntax.BinaryCmd:
		if command.Op == syntax.Pipe || command.Op == syntax.PipeAll {
			pipe := scratch + "/pipe-" + r.newSite(command, false).Lit()
			statement.Cmd = &syntax.Block{Stmts: []*syntax.Stmt{
				redirected(command.X, syntax.RdrOut, pipe), redirected(command.Y, syntax.RdrIn, pipe),
			}}
		}
	case *syntax.TestClause:
		flip := call(flipCommand, append([]*syntax.Word{literal(strings.Map(withoutQuote, printed(command)))}, expansionsIn(command)...)...)
		statement.Cmd = &syntax.IfClause{
			Cond: []*syntax.Stmt{flip}, Then: []*syntax.Stmt{{Cmd: command, Negated: true}}, ThenPos: command.Pos(),
			Else: &syntax.IfClause{Then: []*syntax.Stmt{{Cmd: command}}},
		}
	case *syntax.CaseClause:
		args := []*syntax.Word{quoted(command.Word.Parts...)}
		for _, item := range command.Items {
			args = append(args, literal(strings.Map(withoutQuote, strings.ReplaceAll(printed(item.Patterns[0]), `"`, ""))))
		}
		command.Word = quoted(&syntax.CmdSubst{Stmts: []*syntax.Stmt{call(caseCommand, args...)}})
	case *syntax.WhileClause:
		command.Do = r.bounded(command, command.Do, true)
	case *syntax.ForClause:
		items, isList := command.Loop.(*syntax.WordIter)
		counts := !isList || len(items.Items) == 1 && strings.HasPrefix(items.Items[0].Lit(), "{1..")
		command.Do = r.bounded(command, command.Do, counts)
	}
}

// bounded returns a loop's body with a limit on its rounds. One that counts and sleeps only waits, and needs two.
func (r rewriter) bounded(loop syntax.Node, body []*syntax.Stmt, counts bool) []*syntax.Stmt {
	rounds := maxCommands
	if text := printed(loop); counts && strings.Contains(text, " sleep ") && !strings.Contains(text, " read ") {
		rounds = 2
	} else if counts {
		rounds = maxRounds
	}
	return append([]*syntax.Stmt{call(roundCommand, r.newSite(loop, false), literal(strconv.Itoa(rounds+1)))}, body...)
}

func (r rewriter) newSite(node syntax.Node, isTested bool) *syntax.Word {
	line := r.script.Line
	if line > 0 {
		line += max(int(node.Pos().Line()), 1) - 1
	}
	r.shell.sites = append(r.shell.sites, site{r.script, line, isTested})
	return &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: strconv.Itoa(len(r.shell.sites) - 1)}}}
}

// expansionsIn returns a word for each variable and each command whose value a test reads.
func expansionsIn(test *syntax.TestClause) (words []*syntax.Word) {
	syntax.Walk(test, func(node syntax.Node) bool {
		switch part := node.(type) {
		case *syntax.ParamExp, *syntax.CmdSubst:
			words = append(words, quoted(part.(syntax.WordPart)))
			return false
		}
		return true
	})
	return words
}

func call(name string, args ...*syntax.Word) *syntax.Stmt {
	return &syntax.Stmt{Cmd: &syntax.CallExpr{Args: append([]*syntax.Word{literal(name)}, args...)}}
}

// redirected returns a statement that runs another in a subshell, with a file for its input or its output.
func redirected(statement *syntax.Stmt, op syntax.RedirOperator, file string) *syntax.Stmt {
	return &syntax.Stmt{Cmd: &syntax.Subshell{Stmts: []*syntax.Stmt{statement}}, Redirs: []*syntax.Redirect{{Op: op, Word: literal(file)}}}
}

func literal(text string) *syntax.Word {
	return &syntax.Word{Parts: []syntax.WordPart{&syntax.SglQuoted{Value: text}}}
}

// withoutQuote drops the one character that a literal cannot hold.
func withoutQuote(char rune) rune {
	if char == '\'' {
		return -1
	}
	return char
}

// quoted returns a word that expands to one argument.
func quoted(parts ...syntax.WordPart) *syntax.Word {
	word := &syntax.Word{}
	for _, part := range parts {
		switch part.(type) {
		case *syntax.ParamExp, *syntax.CmdSubst:
			part = &syntax.DblQuoted{Parts: []syntax.WordPart{part}}
		}
		word.Parts = append(word.Parts, part)
	}
	return word
}

func printed(node syntax.Node) string {
	var text strings.Builder
	_ = syntax.NewPrinter().Print(&text, node) // A builder takes all.
	return text.String()
}
