package shell

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/interp"

	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
)

// negateCommand runs a builtin, and turns its status round.
const negateCommand = "dibs:not"

// intercept sees each command before the interpreter does, and returns the one to run in its place.
func (s *Shell) intercept(ctx context.Context, args []string) ([]string, error) {
	s.commands++
	if s.commands > maxCommands {
		return nil, ErrTooLong
	}
	switch args[0] {
	case flipCommand:
		return []string{strconv.FormatBool(s.flips(args[1:]))}, nil
	case caseCommand:
		return []string{"printf", "%s", s.pickCase(args[1:])}, nil
	case roundCommand:
		s.rounds[args[1]]++
		if strconv.Itoa(s.rounds[args[1]]) == args[2] {
			s.rounds[args[1]] = 0
			return []string{"break"}, nil
		}
		return []string{"true"}, nil
	case siteCommand:
		number, _ := strconv.Atoi(args[1])
		s.at = s.sites[number]
		if s.at.script == s.outermost {
			s.outerLine = s.at.line
		}
		return s.tame(interp.HandlerCtx(ctx).Dir, args[2:]), nil
	}
	return args, nil
}

// flips reports whether to invert a test's result. The interpreter compares unknowns as plain text, so the host may ask
// for the other outcome.
func (s *Shell) flips(words []string) bool {
	test := strings.Join(words, " ")
	return !IsKnown(test) && s.host.Choose(s.unknowns.Spell(test), 2) == 1
}

func (s *Shell) pickCase(valueAndPatterns []string) string {
	if len(valueAndPatterns) == 0 {
		return ""
	}
	if IsKnown(valueAndPatterns[0]) {
		return valueAndPatterns[0]
	}
	return valueAndPatterns[s.host.Choose(s.unknowns.Spell(strings.Join(valueAndPatterns, " ")), len(valueAndPatterns))]
}

// tame replaces the builtins that would look at the real machine, run text that is not rewritten, or end a script for
// what is only missing here.
func (s *Shell) tame(dir string, args []string) []string {
	nothing := []string{"true"}
	if len(args) == 0 {
		return nothing
	}
	switch name, rest := args[0], args[1:]; name {
	case "command", "builtin", "exec":
		if len(rest) == 0 || strings.HasPrefix(rest[0], "-") {
			return []string{"echo", "/usr/bin/" + args[len(args)-1]}
		}
		return s.tame(dir, rest)
	case "type", "hash", "trap", "alias", "wait", "kill", "umask", "ulimit", siteCommand, roundCommand, negateCommand:
		return nothing
	case "set":
		return tameSet(rest)
	case "pwd":
		return []string{name}
	case "cd", "pushd":
		// The folder may be one that a stub would have made.
		rest = seq.Without(rest, func(arg string) bool { return len(arg) > 1 && arg[0] == '-' })
		if len(rest) > 0 {
			s.disk.makeFolder(absolute(dir, rest[0]))
		}
		return append([]string{name}, rest...)
	case "[", "test":
		if s.flips(args) {
			return append([]string{negateCommand}, args...)
		}
	case "eval":
		return []string{name, s.rewritten(&Script{Text: strings.Join(rest, " "), File: s.at.script.File, Line: s.at.line})}
	case "source", ".":
		return s.source(dir, rest)
	}
	return args
}

// tameSet keeps the arguments and the export of all variables, and drops the options that end a script early.
func tameSet(args []string) []string {
	if i := slices.Index(args, "--"); i >= 0 {
		return append([]string{"set"}, args[i:]...)
	}
	if slices.Contains(args, "-a") || slices.Contains(args, "allexport") {
		return []string{"set", "-a"}
	}
	return []string{"true"}
}

func (s *Shell) rewritten(script *Script) string {
	file, err := s.parse(script)
	s.host.Enter(script, err)
	if err != nil {
		return ""
	}
	return printed(file)
}

// source has the interpreter read a rewritten copy of a file, which knows its own path.
func (s *Shell) source(dir string, args []string) []string {
	if len(args) == 0 || s.disk.Kind(absolute(dir, args[0])) != vfs.File {
		return []string{"true"}
	}
	script := s.scriptAt(dir, args[0])
	name, caller := path.Join(scratch, "source-"+strconv.Itoa(s.commands)), "dibs_caller_"+strconv.Itoa(s.commands)
	s.disk.Write(name, caller+"=$BASH_SOURCE; BASH_SOURCE="+printed(literal(strings.Map(withoutQuote, script.Name)))+"\n"+
		s.rewritten(script)+"\nBASH_SOURCE=$"+caller+"\n")
	return append([]string{"source", name}, args[1:]...)
}

func (s *Shell) scriptAt(dir, name string) *Script {
	text, err := s.disk.Read(absolute(dir, name))
	script := &Script{Name: name, Text: text, Unread: err}
	if inside, found := s.disk.InRepo(absolute(dir, name)); found && !s.disk.IsWritten(absolute(dir, name)) {
		script.File, script.Line = inside, 1
	}
	return script
}
