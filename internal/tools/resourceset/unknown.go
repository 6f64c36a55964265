package resourceset

import (
	"cmp"
	"reflect"
	"slices"
	"text/template"
	"text/template/parse"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/tool"
)

// An unknown value is a text such as "${tag}". Left to itself, a template would hash that into a name that looks real,
// or compare it and take a branch. So each pipeline gets calls that watch the values which pass through it. Anything
// computed from an unknown value is unknown. A condition on one is assumed true in one run and false in another, and
// only what both runs give is sure.

func unknown(name string) string { return "${" + name + "}" }

// The functions that are added to pipelines.
const (
	seeFunc    = "_see"
	valueFunc  = "_value"
	printFunc  = "_print"
	decideFunc = "_decide"
	rangeFunc  = "_range"
)

// watch follows the unknown values through one run of a template.
type watch struct {
	// assume is the outcome of any unknown condition.
	assume bool
	// current is an unknown value that the pipeline in hand has met.
	current string
	// met is set if any pipeline has met one, guessed if a condition has, and skipped if a loop has.
	met, guessed, skipped bool
}

func (w *watch) funcs() template.FuncMap {
	return template.FuncMap{seeFunc: w.see, valueFunc: w.value, printFunc: w.print, decideFunc: w.decide, rangeFunc: w.items}
}

// see remembers an unknown value that passes through the pipeline.
func (w *watch) see(value any) any {
	if text, isText := value.(string); isText && tool.Unknown(text) {
		w.current, w.met = cmp.Or(variable().FindString(text), unknown("value")), true
	}
	return value
}

// take ends a pipeline, and returns the unknown value that it has met, if any.
func (w *watch) take() (met string) {
	met, w.current = w.current, ""
	return met
}

// value ends a pipeline. What was made of an unknown value becomes that value, unless it still shows one.
func (w *watch) value(result any) any {
	met := w.take()
	if met != "" && !manifest.AnyText(result, tool.Unknown) {
		return met
	}
	return result
}

var (
	variable = lazy.Regexp(`\$\{(\w+)\}`)
	printed  = lazy.Regexp(`UNKNOWN__(\w+?)__`)
)

// print spells an unknown value without braces, which YAML takes for its own in a map on one line.
func (w *watch) print(result any) any {
	result = w.value(result)
	if text, isText := result.(string); isText {
		return variable().ReplaceAllString(text, "UNKNOWN__${1}__")
	}
	return result
}

// unprinted undoes what print did to a text.
func unprinted(value any) any {
	if text, isText := value.(string); isText {
		return printed().ReplaceAllString(text, "$${${1}}")
	}
	return value
}

// decide ends the pipeline of an if or a with.
func (w *watch) decide(result any) any {
	met := w.take()
	if met == "" {
		return result
	}
	w.guessed = true
	if !w.assume {
		return false
	}
	return met
}

// items ends the pipeline of a range. A loop over an unknown value is skipped.
func (w *watch) items(result any) any {
	if w.take() == "" {
		return result
	}
	_, isList := result.([]any)
	if isList && manifest.AnyText(result, tool.Unknown) { // Only some of its items are unknown.
		return result
	}
	w.skipped = true
	return []any{}
}

// addWatch adds the calls to each pipeline in a list, which may be nil.
func addWatch(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.ActionNode:
			if len(node.Pipe.Decl) > 0 {
				watchPipe(node.Pipe, valueFunc)
			} else {
				watchPipe(node.Pipe, printFunc)
			}
		case *parse.TemplateNode:
			if node.Pipe != nil {
				watchPipe(node.Pipe, valueFunc)
			}
		case *parse.IfNode:
			watchBranch(&node.BranchNode, decideFunc)
		case *parse.WithNode:
			watchBranch(&node.BranchNode, decideFunc)
		case *parse.RangeNode:
			watchBranch(&node.BranchNode, rangeFunc)
		}
	}
}

func watchBranch(branch *parse.BranchNode, last string) {
	watchPipe(branch.Pipe, last)
	addWatch(branch.List)
	addWatch(branch.ElseList)
}

func watchPipe(pipe *parse.PipeNode, last string) {
	watchCommands(pipe)
	pipe.Cmds = append(pipe.Cmds, call(last, pipe.Pos))
}

// watchCommands passes each argument and each result of a pipeline's commands through see.
func watchCommands(pipe *parse.PipeNode) {
	var commands []*parse.CommandNode
	for _, command := range pipe.Cmds {
		for i, arg := range command.Args {
			if chain, isChain := arg.(*parse.ChainNode); isChain {
				arg = chain.Node
			}
			if inner, isPipe := arg.(*parse.PipeNode); isPipe {
				watchCommands(inner)
			}
			if i > 0 && isReference(command.Args[i]) {
				seen := call(seeFunc, arg.Position(), command.Args[i])
				command.Args[i] = &parse.PipeNode{NodeType: parse.NodePipe, Pos: seen.Pos, Cmds: []*parse.CommandNode{seen}}
			}
		}
		commands = append(commands, command, call(seeFunc, command.Pos))
	}
	pipe.Cmds = commands
}

func isReference(node parse.Node) bool {
	return slices.Contains([]parse.NodeType{parse.NodeChain, parse.NodeField, parse.NodeVariable, parse.NodeDot}, node.Type())
}

func call(name string, at parse.Pos, args ...parse.Node) *parse.CommandNode {
	args = append([]parse.Node{parse.NewIdentifier(name).SetPos(at)}, args...)
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: at, Args: args}
}

// agreed returns what two runs agree on in a value. The rest is unknown.
func agreed(a, b any) any {
	fields, others := manifest.Map(a), manifest.Map(b)
	switch {
	case reflect.DeepEqual(a, b):
		return a
	case fields == nil && others == nil:
		return unknown("value")
	}
	both := map[string]any{}
	for _, side := range []map[string]any{fields, others} {
		for key := range side {
			if _, isDone := both[key]; !isDone {
				both[key] = agreed(fields[key], others[key])
			}
		}
	}
	return both
}
