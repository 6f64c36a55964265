package workflows

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/lazy"
	credentials "github.com/dibs/dibs/internal/login"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/helmfile"
	"github.com/dibs/dibs/internal/tools/workflows/shell"
)

// deploy is one thing that a command of one run applies.
type deploy struct {
	run   *run
	owner model.Owner
	// definition is equal for commands that do the same.
	definition string
	// render is nil if only the owner's key is known.
	render func() tool.Output
	// helmfile is set if the command is Helmfile's. The owner then only says where it runs.
	helmfile *helmfile.Command

	// step is the line of its step, selector that of its target, and variant that of its machine.
	// asked counts the run's questions before it.
	step     model.Location
	selector string
	variant  string
	asked    int
	// lacksVariable is set if it rests on a variable that nothing has set.
	lacksVariable bool
}

// identity is equal for what one step does in several runs. A release that only gets other values is still the same owner.
func (d *deploy) identity() string {
	o := &d.owner
	return fmt.Sprint(d.step, d.variant, d.run.trigger.branch, o.ID, o.At, o.Chart, o.Cluster, o.Origins, d.helmfile, d.selector)
}

// target is where a command sends its objects.
type target struct {
	login     login
	namespace string
	// selector is set if only objects with certain labels go there.
	selector string
}

// targetOf returns the target of a command, given the values of its options.
func (m *machine) targetOf(c shell.Command, kubeconfig, context string, namespaces []string) target {
	t := target{login: m.readKubeconfig(c, kubeconfig).pick(context)}
	switch {
	case len(namespaces) > 0:
		t.namespace = cmp.Or(namespaces[len(namespaces)-1], m.run.unknowns.Mark(shell.Unknown{Name: "namespace", Unset: true}))
	case t.login.namespace != "":
		t.namespace = t.login.namespace
	case t.login.isOpaque:
		t.namespace = m.run.unknowns.Derive("namespace", t.login.Name, t.login.context)
	default:
		t.namespace = "default"
	}
	return t
}

// isLasting reports whether what a command deploys under some names outlives a test or a pull request.
func (m *machine) isLasting(t target, names ...string) bool {
	l := t.login
	unknowns := m.run.unknowns.In(strings.Join(names, "") + t.namespace + l.Name + l.context)
	hasLogin := l.Name+l.server+l.context+m.environment != ""
	return !l.isThrowaway && !strings.HasPrefix(l.context, "kind-") && !strings.HasPrefix(l.context, "k3d-") && l.context != "minikube" &&
		(hasLogin || !m.run.trigger.isPullRequest()) && !slices.ContainsFunc(unknowns, isFleeting)
}

func isFleeting(u *shell.Unknown) bool { return u.Fleeting }

var namespaceName = lazy.Regexp(`^[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?$`)

// add notes a deploy. The owner needs its Tool, Path and At, and a release its Chart.
func (m *machine) add(t target, owner model.Owner, release string, render func() tool.Output) *deploy {
	d := &deploy{run: m.run, render: render, step: m.step.at, selector: t.selector, variant: m.variant, asked: len(m.run.questions)}
	for _, name := range []string{t.namespace, cmp.Or(release, t.namespace)} {
		isUnset := slices.ContainsFunc(m.run.unknowns.In(name), func(u *shell.Unknown) bool { return u.Unset })
		d.lacksVariable = d.lacksVariable || isUnset || shell.IsKnown(name) && !namespaceName().MatchString(name)
	}
	owner.Namespace = m.spell(t.namespace)
	m.place(&owner, t.login)
	part := path.Join(owner.Namespace, m.spell(release))
	owner.ID = model.OwnerID{Scheme: scheme, Name: owner.Path, Part: part, Where: owner.Cluster.Declared}
	if !shell.IsKnown(t.namespace + release) {
		owner.ValuesFrom = cmp.Or(m.environment, folder)
	}
	d.owner, d.definition = owner, fmt.Sprint(owner.Tool, owner.Path, owner.Chart, owner.ID.Part)
	m.run.deploys = append(m.run.deploys, d)
	return d
}

// place gives an owner the cluster of a login. Without one, all that a job deploys still goes to one cluster.
func (m *machine) place(o *model.Owner, l login) {
	o.Cluster, o.PlacedAt = m.clusterOf(l), cmp.Or(l.at, o.At)
	isInEnvironment, variant := o.Cluster.Kind == model.Environment, m.variant+m.run.startedAs()
	root := model.Root{Kind: model.Pipeline, Label: m.label}
	switch {
	case o.Cluster.Declared == "" && m.isHosted && m.mayHaveOwnCluster:
		return // Nothing says that it has a lasting cluster at all.
	case o.Cluster.Declared != "" && (!isInEnvironment || m.variant == ""):
		root.Label = folder // The cluster means the same in all workflows.
	case variant != "":
		root.Label += "-" + shell.Abridge(variant) // Each way to start the job may log in elsewhere.
	}
	o.Origins = []model.Origin{{Root: root, At: o.PlacedAt}}
}

// startedAs sums up the branch and the inputs of a run, as far as they are not the usual ones.
func (r *run) startedAs() (text string) {
	for _, asked := range r.questions {
		if answer := r.answers[asked.digest]; answer > 0 && asked.kind == input {
			text += fmt.Sprint(asked.digest, answer)
		}
	}
	if first := r.library.definitions[r.file].triggers()[0]; r.trigger.branch != first.branch {
		text += r.trigger.branch
	}
	return text
}

func (m *machine) clusterOf(l login) model.Cluster {
	name, context := m.spell(cmp.Or(l.Name, credentials.Strip(l.server))), m.spell(l.context)
	switch {
	case l.server != "" && shell.IsKnown(l.server) && !cluster.IsLocalURL(cluster.NormalURL(name)):
		return model.Cluster{Kind: model.APIServer, Declared: cluster.NormalURL(name)}
	case name == "" && context != "" && shell.IsKnown(l.context):
		return model.Cluster{Kind: model.Context, Declared: context}
	case name+context == "" && m.environment != "":
		return model.Cluster{Kind: model.Environment, Declared: m.environment}
	case name+context == "":
		return model.Cluster{}
	}
	return m.loggedIn(l, name, context)
}

// loggedIn returns the cluster of a login, under a label that tells it from the repository's others.
func (m *machine) loggedIn(l login, name, context string) model.Cluster {
	given := model.Login{Name: cmp.Or(name, context), Provider: l.Provider, Account: m.spell(l.Account), Region: m.spell(l.Region)}
	label := given.Name
	if l.isOpaque && context != "" { // Each kubeconfig has its own names for contexts.
		given.Name, label = context+" in "+name, context
	}
	if given.Account == "" || tool.Unknown(given.Name+given.Account+given.Region) {
		given.Environment = m.environment
	}
	switch {
	case given.Environment != "" && tool.Unknown(label):
		label = given.Environment
	case given.Environment != "" && given.Environment != label:
		label += " (" + given.Environment + ")"
	}
	return model.Cluster{Kind: model.LoggedIn, Declared: strings.NewReplacer("${", "", "}", "").Replace(label), Login: given}
}

// lineOf returns the line at which a person would change a word of a command. Of the command's own line and those that
// have led to it, that is the nearest one which spells the word, or else the nearest whose file does.
func (m *machine) lineOf(c shell.Command, word string) model.Location {
	step := m.run.fs.At(m.frame.definition.file, cmp.Or(c.OuterLine, m.step.at.Line))
	candidates := append([]model.Location{step}, m.frame.callers...)
	if c.Script.File != "" && c.Script.File != step.Path && c.Line > 0 {
		candidates = slices.Insert(candidates, 0, m.run.fs.At(c.Script.File, c.Line))
	}
	var inFile model.Location
	for _, at := range candidates {
		text, _ := m.run.fs.ReadFile(at.Path) // It has been read before.
		lines := strings.SplitN(string(text), "\n", at.Line+1)
		if len(lines) >= at.Line && strings.Contains(lines[at.Line-1], word) {
			return at
		}
		if strings.Contains(string(text), word) {
			at.Line = cmp.Or(lineThatSets(string(text), strings.ToValidUTF8(word, "")), at.Line)
			inFile = cmp.Or(inFile, at)
		}
	}
	return cmp.Or(inFile, step)
}

// lineThatSets returns the first line at which a variable has a value, or 0.
func lineThatSets(text, value string) int {
	setting := regexp.MustCompile(`(?m)^\s*[A-Z][A-Z0-9_]*(?:: +|=)["']?` + regexp.QuoteMeta(value) + `["']?\s*$`)
	match := setting.FindStringIndex(text)
	if match == nil {
		return 0
	}
	return 1 + strings.Count(strings.TrimRight(text[:match[1]], " \t\r\n"), "\n")
}
