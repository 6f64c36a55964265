// Package shell finds out which commands a script would run, and runs none of them.
//
// Scripts are interpreted by mvdan.cc/sh on a [Disk] in memory. The utilities with which they pass text around are
// imitated. Any other program is a stub that the caller is told of, and that prints an [Unknown]. Where a condition
// rests on one, the caller chooses its outcome, and can run the script again for the other.
package shell

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"

	"github.com/dibs/dibs/internal/source/vfs"
)

const (
	// scratch holds the files that only the rewritten scripts know.
	scratch = "/dibs"
	// maxCommands bounds what one shell interprets, maxRounds one loop, and maxDepth the scripts that run each other.
	maxCommands, maxRounds, maxDepth = 5000, 100, 8
)

// ErrTooLong means that the scripts go on for more commands than a shell follows.
var ErrTooLong = errors.New("it runs more than " + strconv.Itoa(maxCommands) + " commands")

// Host is who runs scripts.
type Host interface {
	// Choose answers a question that Git leaves open with a number below options. The usual answer is 0.
	Choose(question string, options int) int
	// Call is told of each program that would run. It returns what that prints, unless that is unknown.
	Call(command Command) (output string, known bool)
	// Enter is told of each script before it runs, with the error if it does not parse.
	Enter(script *Script, err error)
}

// Script is shell code.
type Script struct {
	// Name is $0.
	Name, Text string
	// File and Line are where the text starts in the repository. Line is 0 if its lines are not the file's.
	File string
	Line int
	// Unread is why the file's text could not be read, if it could not.
	Unread error
}

// Command is a program with its arguments.
type Command struct {
	// Args starts with the program's base name.
	Args       []string
	Dir, Input string
	// Env holds the exported variables.
	Env map[string]string
	// Script holds the command at Line, or 0. OuterLine is the line of the outermost script that has led to it.
	Script          *Script
	Line, OuterLine int
}

// Path returns the absolute path of an argument.
func (c Command) Path(name string) string { return absolute(c.Dir, name) }

func absolute(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}

// Shell runs the scripts of one machine, one at a time.
type Shell struct {
	host     Host
	disk     *Disk
	unknowns *Unknowns
	// scope goes into the name of what a stub prints, as another machine may get something else.
	scope string

	sites []site
	// expected holds the variables that are unknown, and not empty, while nothing sets them.
	expected map[string]bool
	rounds   map[string]int
	// at is the site of the command that runs, and outerLine its Command.OuterLine.
	at                         site
	outermost                  *Script
	outerLine, commands, depth int
}

// New returns a shell.
func New(host Host, disk *Disk, unknowns *Unknowns, scope string) *Shell {
	return &Shell{host: host, disk: disk, unknowns: unknowns, scope: scope, expected: map[string]bool{}, rounds: map[string]int{}}
}

// Run interprets a script in a folder, and returns what it prints. A command that fails does not end it.
func (s *Shell) Run(script *Script, dir string, env map[string]string) (output string, err error) {
	var printed strings.Builder
	s.outermost, s.outerLine = script, script.Line
	err = s.run(script, Command{Dir: dir, Env: env}, &printed)
	if !errors.Is(err, ErrTooLong) {
		err = nil
	}
	return printed.String(), err
}

// run interprets a script as a command would, whose arguments are the script's.
func (s *Shell) run(script *Script, command Command, output io.Writer) error {
	file, err := s.parse(script)
	s.host.Enter(script, err)
	if err != nil || s.depth >= maxDepth {
		return nil //nolint:nilerr // The host has been told, and the next script may still run.
	}
	s.depth++
	defer func() { s.depth-- }()
	env := maps.Clone(command.Env)
	// The interpreter would open its own pipes below TMPDIR, past the handlers.
	env["TMPDIR"], env["BASH_SOURCE"], env["PWD"] = scratch, script.Name, command.Dir
	runner, err := interp.New(
		interp.Env(environment{s, env}), interp.Params(append([]string{"--"}, command.Args...)...),
		interp.StdIO(nil, output, io.Discard), interp.CallHandler(s.intercept),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return s.execute }),
		interp.OpenHandler(s.open), interp.StatHandler(s.stat), interp.ReadDirHandler2(s.readDir),
		interp.AccessHandler(func(ctx context.Context, name string, _ interp.AccessMode) error {
			_, err := s.stat(ctx, name, true)
			return err
		}),
	)
	if err != nil {
		return err
	}
	runner.Dir = command.Dir
	return runner.Run(context.Background(), file)
}

// environment is the variables that a script starts with.
type environment struct {
	shell *Shell
	set   map[string]string
}

func (e environment) Get(name string) expand.Variable {
	value, isSet := e.set[name]
	switch {
	case isSet:
	case strings.HasPrefix(name, "HOME "): // It stands for ~USER.
		value = "/home/" + name[len("HOME "):]
	case e.shell.expected[name] && name != "IFS":
		value = e.shell.unset(name)
	default:
		return expand.Variable{}
	}
	return expand.Variable{Set: true, Exported: isSet, Kind: expand.String, Str: value}
}

func (e environment) Each(visit func(name string, variable expand.Variable) bool) {
	for name := range e.set {
		if !visit(name, e.Get(name)) {
			return
		}
	}
}

// unset returns the value of a variable that nothing was seen to set.
func (s *Shell) unset(name string) string { return s.unknowns.Mark(Unknown{Name: name, Unset: true}) }

// read returns what a command gets from a file. A manifest stands for itself, and a file that Git lacks is unknown.
func (s *Shell) read(name string) string {
	text, err := s.disk.Read(name)
	inside, isInRepo := s.disk.InRepo(name)
	switch {
	case name == os.DevNull:
		return ""
	case err != nil:
		return s.unknowns.Derive("file", s.scope, name) + "\n"
	case isInRepo && !s.disk.IsWritten(name) && HoldsObjects(text):
		return s.unknowns.Print(&Manifests{Path: inside, Text: text})
	}
	return text
}

func (s *Shell) open(ctx context.Context, name string, flag int, _ os.FileMode) (io.ReadWriteCloser, error) {
	name = absolute(interp.HandlerCtx(ctx).Dir, name)
	if flag&(os.O_WRONLY|os.O_RDWR) == 0 {
		return openFile{Reader: strings.NewReader(s.read(name))}, nil
	}
	before := ""
	if flag&os.O_APPEND != 0 && s.disk.Kind(name) == vfs.File {
		before = s.read(name)
	}
	var text strings.Builder
	add := func(more string) {
		if !strings.HasPrefix(name, "/dev/") {
			text.WriteString(more)
			s.disk.Write(name, text.String())
		}
	}
	add(before)
	return openFile{strings.NewReader(""), add}, nil
}

func (s *Shell) stat(ctx context.Context, name string, _ bool) (fs.FileInfo, error) {
	kind := s.disk.Kind(absolute(interp.HandlerCtx(ctx).Dir, name))
	if kind == vfs.Missing {
		return nil, &fs.PathError{Op: "stat", Path: name, Err: fs.ErrNotExist}
	}
	return fileInfo{path.Base(name), kind}, nil
}

func (s *Shell) readDir(_ context.Context, dir string) (entries []fs.DirEntry, err error) {
	dir = path.Clean(dir)
	if s.disk.Kind(dir) != vfs.Dir {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: fs.ErrNotExist}
	}
	for _, name := range s.disk.List(dir) {
		entries = append(entries, fs.FileInfoToDirEntry(fileInfo{name, s.disk.Kind(path.Join(dir, name))}))
	}
	return entries, nil
}
