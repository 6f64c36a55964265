package workflows

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tools/workflows/shell"
)

// action is a step that uses one.
type action struct {
	uses  string
	at    model.Location
	scope scope
	with  any
	// env is the step's, and variables has the runner's too.
	env, variables map[string]string
}

// input returns the first of some inputs that is given.
func (a action) input(names ...string) string {
	return strings.TrimSpace(cmp.Or(seq.Map(names, func(name string) string {
		value, _ := lookUp(manifest.Map(a.with), name)
		return a.scope.text(value)
	})...))
}

// command returns a command that the action stands for.
func (a action) command(args ...string) shell.Command {
	script := &shell.Script{File: a.at.Path}
	return shell.Command{Args: args, Dir: workspace, Env: a.variables, Script: script, Line: a.at.Line, OuterLine: a.at.Line}
}

var (
	clusterAction = lazy.Regexp(`kind-action|setup-kind|[/-](?:kind|k3d|k3s|k0s|minikube|microk8s|microshift)\b`)
	// wrapperAction matches those that run a program with the arguments in one of their inputs.
	wrapperAction = lazy.Regexp(`^[\w-]+/[\w-]*?(kubectl|helmfile|helm|skaffold)`)
	deployAction  = lazy.Regexp(`^(?:google-github-actions/(?:deploy-gke|gke-deploy)|werf/actions/converge|` +
		`(?:deliverybot|glopezep)/helm|[\w-]+/[\w-]*(?:helm|k8s|kube|eks)[\w-]*deploy.*|[\w-]+/deploy[\w-]*(?:helm|k8s|kube|eks).*)$`)
	kubeconfigInput = lazy.Regexp(`(?i)kube.?conf`)
)

// use does what an action would, as far as that bears on deploying, and returns its outputs.
func (m *machine) use(a action) any {
	if strings.HasPrefix(a.uses, "./") {
		return m.useLocal(a)
	}
	name, _, _ := strings.Cut(strings.ToLower(a.uses), "@")
	outputs := m.run.ownUnknown("outputs", a.at.String(), m.label, m.variant)
	switch {
	case name == "actions/checkout":
		m.checkOut(a)
	case name == "azure/k8s-deploy":
		m.deployManifests(a)
	case name == "azure/k8s-bake":
		outputs.known = map[string]any{"manifestsBundle": m.bake(a)}
	case clusterAction().MatchString(name) && a.input("install_only", "skipClusterCreation") != "true":
		m.logIn(a.command(), "", login{isThrowaway: true})
	case m.logInWith(name, a):
	default:
		m.useOther(name, a)
	}
	return outputs
}

// useLocal plays a composite action of the repository.
func (m *machine) useLocal(a action) any {
	dir, isInRepo := m.disk.InRepo(path.Join(workspace, a.uses))
	var d *definition
	if isInRepo && len(m.frame.callers) < 2*maxNesting {
		d = m.actionIn(dir)
	}
	if d == nil || d.Runs.Steps == nil {
		m.useOther("local/"+strings.ToLower(path.Base(a.uses)), a)
		return m.run.ownUnknown("outputs", a.at.String(), m.label, m.variant)
	}
	inputs := map[string]any{}
	for name, declared := range d.Inputs {
		inputs[strings.ToLower(name)] = deferred(func() any { return a.scope.text(declared.Default) })
	}
	for name, given := range manifest.Map(a.with) {
		inputs[strings.ToLower(name)] = deferred(func() any { return a.scope.text(given) })
	}
	github := a.scope.contexts["github"].(opaque)
	github.known = manifest.Overlay(github.known, map[string]any{"action_path": path.Join(workspace, a.uses)})

	outer := m.frame
	defer func() { m.frame = outer }()
	m.frame = frame{
		definition: d, scope: a.scope.with("inputs", inputs).with("github", github), env: a.env,
		callers: append([]model.Location{a.at}, outer.callers...),
	}
	after, outputs := m.playSteps(d.Runs.Steps), map[string]any{}
	for name, declared := range d.Outputs {
		outputs[name] = deferred(func() any { return after.text(declared.Value) })
	}
	return outputs
}

// actionIn returns the action in a folder of the repository, or nil.
func (m *machine) actionIn(dir string) *definition {
	for _, file := range []string{path.Join(dir, "action.yml"), path.Join(dir, "action.yaml")} {
		if d := m.run.definition(file); d != nil {
			return d
		}
		if gap, isBroken := m.run.library.broken[file]; isBroken {
			m.leaveBroken(gap)
		}
	}
	return nil
}

func (m *machine) checkOut(a action) {
	dir, repository := path.Join(workspace, a.input("path")), a.input("repository")
	if repository == "" || strings.EqualFold(path.Base(repository), m.run.repo) {
		m.disk.Checkout = dir
		m.disk.Foreign = seq.Without(m.disk.Foreign, func(other string) bool { return other == dir })
	} else {
		m.disk.Foreign = append(m.disk.Foreign, dir)
	}
}

// deployManifests is Azure's k8s-deploy.
func (m *machine) deployManifests(a action) {
	if a.input("action") == "reject" {
		return
	}
	args := []string{"kubectl", "apply", "--recursive", "--namespace", cmp.Or(a.input("namespace"), "default")}
	for _, name := range linesOf(strings.NewReplacer(",", "\n", ";", "\n").Replace(a.input("manifests"))) {
		args = append(args, "--filename", name)
	}
	m.kubectl(a.command(args...))
}

// bake is Azure's k8s-bake. It returns the path of the file that it writes.
func (m *machine) bake(a action) string {
	file, rendered := temporary+"/baked-"+shell.Abridge(a.at.String()), ""
	switch a.input("renderEngine") {
	case "kustomize":
		rendered, _ = m.kustomize(a.command("kustomize", "build", a.input("kustomizationPath")))
	case "helm", "helm2", "helm3":
		args := []string{"helm", "template", cmp.Or(a.input("releaseName"), "release-name"), a.input("helmChart")}
		if namespace := a.input("namespace"); namespace != "" {
			args = append(args, "--namespace", namespace)
		}
		for _, values := range linesOf(a.input("overrideFiles")) {
			args = append(args, "--values", values)
		}
		for _, override := range linesOf(a.input("overrides")) {
			args = append(args, "--set", strings.Replace(override, ":", "=", 1))
		}
		rendered, _ = m.helm(a.command(args...))
	}
	if rendered != "" {
		m.disk.Write(file, rendered)
	}
	return file
}

func linesOf(text string) []string {
	return seq.Without(seq.Map(strings.Split(text, "\n"), strings.TrimSpace), func(line string) bool { return line == "" })
}

// useOther makes the most of an action that dibs does not know by name.
func (m *machine) useOther(name string, a action) {
	m.mayHaveOwnCluster = m.mayHaveOwnCluster || !strings.HasPrefix(name, "actions/") && !strings.Contains(name, "/setup-")
	inputs := slices.Sorted(maps.Keys(manifest.Map(a.with)))
	given := a.input(seq.Filter(inputs, kubeconfigInput().MatchString)...)
	wrapped := wrapperAction().FindStringSubmatch(name)
	if wrapped != nil {
		given = cmp.Or(given, a.input("config"), a.env["KUBE_CONFIG_DATA"], a.env["KUBE_CONFIG"], a.env["KUBECONFIG_FILE"])
	}
	if !shell.IsKnown(given) {
		m.logIn(a.command(), "", loginBy(given))
	}
	arguments := a.input("args", "command", "exec", "run", "helmfile-args")
	switch {
	case wrapped != nil && arguments != "":
		if !strings.Contains(arguments, wrapped[1]+" ") {
			arguments = wrapped[1] + " " + strings.ReplaceAll(arguments, "\n", " ")
		}
		m.playScript(&shell.Script{Text: arguments, File: a.at.Path, Line: a.at.Line}, a.input("helmfile-workdirectory"), a.variables)
	case deployAction().MatchString(name), mentionsDeploy(strings.Join(seq.Map(inputs, a.written), "\n")):
		m.leaveGap(a.command(), "dibs does not follow what the action "+name+" deploys", anything)
	}
}

// written returns an input as the file has it.
func (a action) written(name string) string { return manifest.String(a.with, name) }
