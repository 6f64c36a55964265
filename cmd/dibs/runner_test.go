package main

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

type actionFile struct {
	Inputs  map[string]struct{ Default string }
	Outputs map[string]struct{ Value string }
	Runs    struct{ Steps []actionStep }
}

type actionStep struct {
	ID, If, Uses, Shell, Run string
	With, Env                map[string]string
}

type object = map[string]any

// runner runs the steps of action.yml as GitHub's runner would.
type runner struct {
	t          *testing.T
	server     *gitServer
	workspace  string
	actionPath string
	// savedCache is where actions/cache keeps its one entry.
	savedCache string
	eventName  string
	event      object
	sha        string
	// context holds what an expression can read.
	context map[string]string
	// bin comes first on each step's PATH, and env is the job's own.
	bin string
	env []string
}

type actionResult struct {
	status       int
	log, summary string
	outputs      map[string]string
}

func newRunner(t *testing.T, server *gitServer) *runner {
	need(t, "bash")
	return &runner{
		t: t, bin: t.TempDir(), server: server, workspace: t.TempDir(), actionPath: must(filepath.Abs(projectRoot)),
		savedCache: filepath.Join(t.TempDir(), "cache"), eventName: "workflow_dispatch",
		event: object{"repository": object{"private": true, "default_branch": "main"}},
		context: map[string]string{
			"github.token": jobToken, "github.action_ref": "main", "github.action_repository": "acme/dibs", "runner.os": "Linux", "runner.arch": "X64",
		},
	}
}

// wrap has the steps run a line of bash before each call of a program.
func (r *runner) wrap(program, line string) {
	writeFiles(r.t, r.bin, map[string]string{
		program: "#!/usr/bin/env bash\n" + line + "\nexec '" + must(exec.LookPath(program)) + "' \"$@\"\n",
	})
}

// checkout does what actions/checkout does by default, but keeps no credentials.
func (r *runner) checkout(repo servedRepo, sha string) {
	r.sha = sha
	header := "http.extraheader=Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("x-access-token:"+jobToken))
	git(r.t, r.workspace, "init", "-q")
	git(r.t, r.workspace, "remote", "add", "origin", repo.url)
	git(r.t, r.workspace, "-c", header, "fetch", "-q", "--no-tags", "--depth=1", "origin", "+"+sha+":refs/remotes/pull/1/merge")
	git(r.t, r.workspace, "checkout", "-q", "--detach", sha)
}

func (r *runner) expand(text string) string {
	return regexp.MustCompile(`\$\{\{(.*?)\}\}`).ReplaceAllStringFunc(text, func(match string) string {
		return r.lookUp(strings.Trim(match, "${} "))
	})
}

func (r *runner) lookUp(name string) string {
	value, known := r.context[name]
	if !known && !regexp.MustCompile(`^steps\.\w+\.outputs\.[\w-]+$`).MatchString(name) {
		r.t.Fatalf("action.yml reads %q, which a composite action does not have, or this runner does not know", name)
	}
	return value
}

// holds evaluates a condition made of always(), &&, == and !=.
func (r *runner) holds(condition string, failed bool) bool {
	if failed && !strings.Contains(condition, "always()") {
		return false
	}
	for term := range strings.SplitSeq(condition, "&&") {
		if words := strings.Fields(term); len(words) == 3 && (r.lookUp(words[0]) == strings.Trim(words[2], "'")) != (words[1] == "==") {
			return false
		}
	}
	return true
}

func (r *runner) run(inputs map[string]string) actionResult {
	var action actionFile
	if err := yaml.Unmarshal(must(os.ReadFile(filepath.Join(projectRoot, "action.yml"))), &action); err != nil {
		r.t.Fatal(err)
	}
	maps.DeleteFunc(r.context, func(name, _ string) bool { return strings.HasPrefix(name, "steps.") })
	r.context["runner.temp"], r.context["github.sha"] = r.t.TempDir(), r.sha
	for name, input := range action.Inputs {
		r.context["inputs."+name] = r.expand(input.Default)
	}
	r.context["inputs.binary"] = must(exec.LookPath("dibs"))
	for name, value := range inputs {
		r.lookUp("inputs." + name)
		r.context["inputs."+name] = value
	}
	result := actionResult{outputs: map[string]string{}}
	for _, step := range action.Runs.Steps {
		switch {
		case !r.holds(step.If, result.status != 0):
		case step.Uses != "":
			r.cacheStep(step)
		default:
			r.shellStep(step, &result)
		}
	}
	for name, output := range action.Outputs {
		result.outputs[name] = r.expand(output.Value)
	}
	return result
}

func (r *runner) cacheStep(step actionStep) {
	from, to := r.expand(step.With["path"]), r.savedCache
	switch action, _, _ := strings.Cut(step.Uses, "@"); action {
	case "actions/cache/restore":
		from, to = to, from
	case "actions/cache/save":
	default:
		r.t.Fatalf("this runner cannot run %s", step.Uses)
	}
	if _, err := os.Stat(from); err != nil {
		return
	}
	os.RemoveAll(to)
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		r.t.Fatal(err)
	}
}

func (r *runner) shellStep(step actionStep, result *actionResult) {
	if step.Shell != "bash" || strings.Contains(step.Run, "${{") {
		r.t.Fatalf("step %s must use bash, and take every value from env", step.ID)
	}
	files := r.t.TempDir()
	writeFiles(r.t, files, map[string]string{"step.sh": step.Run, "event": string(must(json.Marshal(r.event))), "output": "", "summary": ""})
	cmd := exec.Command("bash", "--noprofile", "--norc", "-eo", "pipefail", filepath.Join(files, "step.sh"))
	cmd.Dir = r.workspace
	cmd.Env = append(gitEnv(), "PATH="+r.bin+":"+os.Getenv("PATH"), "HOME="+files, "GOCACHE="+goCache(), "GOPROXY=off",
		"GITHUB_ACTIONS=true", "GITHUB_ACTION_PATH="+r.actionPath,
		"GITHUB_SERVER_URL="+r.server.url, "GITHUB_REPOSITORY=acme/shop", "GITHUB_SHA="+r.sha, "GITHUB_WORKSPACE="+r.workspace,
		"GITHUB_EVENT_NAME="+r.eventName, "GITHUB_EVENT_PATH="+filepath.Join(files, "event"),
		"GITHUB_OUTPUT="+filepath.Join(files, "output"), "GITHUB_STEP_SUMMARY="+filepath.Join(files, "summary"),
		"RUNNER_TEMP="+r.context["runner.temp"], "RUNNER_OS="+r.context["runner.os"], "RUNNER_ARCH="+r.context["runner.arch"])
	cmd.Env = append(cmd.Env, r.env...)
	for name, value := range step.Env {
		cmd.Env = append(cmd.Env, name+"="+r.expand(value))
	}
	log, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		r.t.Fatal(err)
	}
	result.status = cmd.ProcessState.ExitCode()
	result.log += string(log)
	result.summary += string(must(os.ReadFile(filepath.Join(files, "summary"))))
	for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(files, "output"))))) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		r.context["steps."+step.ID+".outputs."+name] = value
	}
}

// expect stops the test unless the Action ended with this status, and counted this many new errors.
func (a actionResult) expect(t *testing.T, status int, errors string) {
	t.Helper()
	if a.status != status || a.outputs["errors"] != errors {
		t.Fatalf("exit status %d with %q errors, want %d with %q:\n%s", a.status, a.outputs["errors"], status, errors, a.log)
	}
}

// goCache lets a step that builds something use the cache of the go command that runs the tests.
func goCache() string {
	dir, _ := os.UserCacheDir()
	return cmp.Or(os.Getenv("GOCACHE"), filepath.Join(dir, "go-build"))
}
