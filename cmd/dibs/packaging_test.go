package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// lint runs a linter in dir, and takes any output for a complaint.
func lint(t *testing.T, dir, program string, args ...string) {
	need(t, program)
	t.Parallel()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("%s: %v\n%s", program, err, out)
	}
}

func TestWorkflowsPassActionlint(t *testing.T) {
	// actionlint checks a local action's inputs and outputs, so the example gets this one in place of the published one.
	dir := t.TempDir()
	read := func(name string) string { return string(must(os.ReadFile(filepath.Join(projectRoot, name)))) }
	example := read("docs/examples/workflow.yml")
	contains(t, "the example", example, "dibs/dibs@main")
	files := map[string]string{
		"action.yml":                    read("action.yml"),
		".github/workflows/example.yml": example,
		".github/workflows/local.yml":   strings.ReplaceAll(example, "dibs/dibs@main", "./"),
	}
	for _, entry := range must(os.ReadDir(filepath.Join(projectRoot, ".github/workflows"))) {
		name := ".github/workflows/" + entry.Name()
		files[name] = read(name)
	}
	writeFiles(t, dir, files)
	git(t, dir, "init", "-q")
	lint(t, dir, "actionlint")
}

func TestShellScriptsPassShellcheck(t *testing.T) {
	lint(t, projectRoot, "shellcheck", ".github/action/install.sh", ".github/release.sh")
}

func TestDockerfilePassesLint(t *testing.T) {
	lint(t, projectRoot, "dockerfile-utils", "lint", "Dockerfile")
}

// "go install MODULE@VERSION" refuses a module that replaces another.
func TestGoModReplacesNothing(t *testing.T) {
	if strings.Contains(string(must(os.ReadFile(filepath.Join(projectRoot, "go.mod")))), "=>") {
		t.Error("go.mod has a replace directive")
	}
}
