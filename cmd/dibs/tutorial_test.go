package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// tutorialStep is an sh block of the tutorial, and the text block after it. Without one, the commands print nothing.
type tutorialStep struct{ commands, output string }

func readTutorial(t *testing.T) (steps []tutorialStep) {
	page := string(must(os.ReadFile(filepath.Join(projectRoot, "docs/tutorial.md"))))
	for _, block := range regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$").FindAllStringSubmatch(page, -1) {
		switch language, text := block[1], block[2]; {
		case language == "sh":
			steps = append(steps, tutorialStep{commands: text})
		case language == "text" && len(steps) > 0 && steps[len(steps)-1].output == "":
			steps[len(steps)-1].output = text
		default:
			t.Fatalf("this block of the tutorial is neither commands nor their output:\n%s", block[0])
		}
	}
	return steps
}

// shows reports whether a page's text is what was printed. The page may wrap lines, and put […] for what it leaves out.
func shows(page, printed string) bool {
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	pattern := strings.ReplaceAll(regexp.QuoteMeta(oneLine(page)), regexp.QuoteMeta("[…]"), ".*")
	return regexp.MustCompile("^" + pattern + "$").MatchString(oneLine(printed))
}

func TestTutorial(t *testing.T) {
	need(t, "bash")
	t.Parallel()
	const separator = "-- next step --\n"
	steps, script := readTutorial(t), ""
	for _, step := range steps {
		script += step.commands + "echo '" + strings.TrimSpace(separator) + "'\n"
	}
	dir, home := t.TempDir(), t.TempDir()
	shell := exec.Command("bash", "--noprofile", "--norc", "-c", script)
	shell.Dir = dir
	shell.Env = append(gitEnv(), "PATH="+os.Getenv("PATH"), "HOME="+home, "TMPDIR="+os.TempDir())
	log, err := shell.CombinedOutput()
	printed := strings.Split(string(log), separator)
	if err != nil || len(printed) != len(steps)+1 {
		t.Fatalf("the tutorial's commands did not run to their end (%v):\n%s", err, log)
	}
	for i, step := range steps {
		if !shows(step.output, printed[i]) {
			t.Errorf("docs/tutorial.md is out of date. After\n%s\nit shows\n%s\nbut the output is\n%s", step.commands, step.output, printed[i])
		}
	}
	t.Run("its workflow fails the pull request", func(t *testing.T) { runTutorialWorkflow(t, dir) })
}

// runTutorialWorkflow serves the tutorial's repositories as private ones, and runs the Action with the workflow's inputs.
func runTutorialWorkflow(t *testing.T, dir string) {
	var workflow struct {
		Jobs map[string]struct{ Steps []actionStep }
	}
	if err := yaml.Unmarshal(must(os.ReadFile(filepath.Join(dir, "shop/.github/workflows/dibs.yml"))), &workflow); err != nil {
		t.Fatal(err)
	}
	server := newGitServer(t)
	publish := func(name, token string) servedRepo {
		repo := server.repo(name, token, nil)
		repo.git("fetch", "-q", "--update-head-ok", filepath.Join(dir, name), "+refs/heads/*:refs/heads/*")
		return repo
	}
	publish("billing", peersToken)
	shop := publish("shop", jobToken)
	s := scene{runner: newRunner(t, server), shop: shop, fork: shop.git("rev-parse", "main"), head: shop.git("rev-parse", "sessions")}
	s.merge = shop.git("commit-tree", "-p", s.fork, "-p", s.head, "-m", "Merge "+s.head+" into "+s.fork, s.head+"^{tree}")
	shop.git("branch", "test-merge", s.merge)
	s.pullRequest("acme/shop", s.merge)
	s.context["secrets.DIBS_PEERS_TOKEN"] = peersToken

	// The job's name is the name of the check that the tutorial requires.
	steps := workflow.Jobs["dibs"].Steps
	if len(steps) != 2 {
		t.Fatalf("the job dibs has the steps %+v, want a checkout and the Action", steps)
	}
	inputs := steps[1].With
	for name, value := range inputs {
		inputs[name] = s.expand(value)
	}
	result := s.run(inputs)
	result.expect(t, 1, "1")
	contains(t, "the log", result.log, "::error file=web/sessions.yaml,line=4,")
}
