package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tools/workflows/shell"
)

// Task runners and programs in other languages are not interpreted. Their text is only read for whether it deploys.

// runsTasks reports whether a command is one of those, and leaves a gap if it deploys.
func (m *machine) runsTasks(c shell.Command) bool {
	var files []string
	switch program := strings.TrimRight(c.Args[0], "0123456789."); program {
	case "make":
		files = []string{"Makefile", "makefile"}
	case "task":
		files = []string{"Taskfile.yml", "Taskfile.yaml"}
	case "just":
		files = []string{"justfile", "Justfile"}
	case "npm", "yarn", "pnpm":
		files = []string{"package.json"}
	case "python", "node", "ruby", "pwsh":
	default:
		return false
	}
	o := parseOptions(c.Args[1:], "directory,C file,f", "silent,s keep-going,k always-make,B")
	c.Dir = c.Path(o.last("directory"))
	text := strings.Join(o.operands, " ")
	for _, file := range files {
		name := c.Path(cmp.Or(o.last("file"), file))
		tasks, err := m.disk.Read(name) // One that is not there has none.
		if errors.Is(err, manifest.ErrEncoding) {
			inside, _ := m.disk.InRepo(name)
			m.leaveBroken(brokenGap(m.run.fs, inside, err))
		}
		if file == "package.json" {
			text += recipesOf(scriptsIn(tasks), o.operands)
		} else {
			text += recipesOf(tasksIn(tasks), o.operands)
		}
	}
	text += m.programsIn(c, text)
	m.mayHaveOwnCluster = m.mayHaveOwnCluster || files != nil
	switch effect := m.run.library.effectOf(text); {
	case effect.startsCluster:
		m.logIn(c, "", login{isThrowaway: true})
	case effect.deploys:
		m.leaveGap(c, "dibs does not follow what "+c.Args[0]+" deploys", m.foldersIn(c, text)...)
	}
	return true
}

// taskEffect is what the text of some tasks says that they do.
type taskEffect struct{ startsCluster, deploys bool }

// effectOf searches each text once. Programs are long, and every run of a workflow meets them again.
func (l library) effectOf(text string) taskEffect {
	if _, known := l.tasks[text]; !known {
		words := strings.NewReplacer(`", "`, " ", `', '`, " ").Replace(text) // A program may list its arguments.
		l.tasks[text] = taskEffect{startsCluster().MatchString(text), mentionsDeploy(words)}
	}
	return l.tasks[text]
}

var (
	// taskHead matches the line that starts a task for make, task or just, and captures its indentation and its name.
	taskHead = lazy.Regexp(`^( *)"?([\w./-]+(?::[\w-]+)*)"?(?: [^:=]*)?:(?:[^=]|$)`)
	pathWord = lazy.Regexp(`[\w./:-]+`)
)

// tasksIn returns the text of each task in a file. A task goes on while its lines are indented more.
func tasksIn(file string) map[string]string {
	tasks, name, indent := map[string]string{}, "", 0
	for line := range strings.Lines(file) {
		head := taskHead().FindStringSubmatch(line)
		switch {
		case head != nil && head[2] == "tasks":
			name = ""
		case head != nil && (name == "" || len(head[1]) <= indent):
			name, indent = head[2], len(head[1])
		}
		tasks[name] += line
	}
	return tasks
}

// scriptsIn returns the scripts of a package.json.
func scriptsIn(file string) map[string]string {
	var module struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(file), &module) // npm runs nothing from a broken file.
	return module.Scripts
}

// recipesOf returns the text of some tasks, and of those that they name.
func recipesOf(tasks map[string]string, names []string) (recipes string) {
	for i := 0; i < len(names); i++ {
		recipes += "\n" + tasks[names[i]]
		names = seq.Distinct(slices.Concat(names, pathWord().FindAllString(tasks[names[i]], -1)))
	}
	return recipes
}

// programsIn returns the texts of the scripts that a text names.
func (m *machine) programsIn(c shell.Command, text string) (programs string) {
	for _, word := range seq.Distinct(pathWord().FindAllString(text, -1)) {
		if slices.Contains([]string{".sh", ".py", ".js", ".mjs", ".rb", ".ps1"}, path.Ext(word)) {
			program, _ := m.disk.Read(c.Path(word)) // One that is not there does nothing.
			programs += "\n" + program
		}
	}
	return programs
}

// foldersIn returns globs for the folders and manifests that the deploying lines of a text name, or else for anything.
func (m *machine) foldersIn(c shell.Command, text string) (globs []string) {
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		if !mentionsDeploy(line) {
			continue
		}
		for _, word := range pathWord().FindAllString(line, -1) {
			name, kind := c.Path(word), m.disk.Kind(c.Path(word))
			if kind == vfs.Dir && name != c.Dir || kind == vfs.File && manifest.HasExtension(name) {
				globs = append(globs, m.globOf(name))
			}
		}
	}
	if globs == nil {
		return []string{anything}
	}
	return globs
}
