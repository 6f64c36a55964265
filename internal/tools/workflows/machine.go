package workflows

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/tools/workflows/shell"
)

// The files through which a step sets variables for the next ones, and its outputs.
const (
	envFile    = temporary + "/env"
	outputFile = temporary + "/output"
)

// machine is the runner of one job. It is the host of that job's shell.
type machine struct {
	run   *run
	disk  *shell.Disk
	shell *shell.Shell
	// label names the job, and variant tells apart those of one matrix or one reusable workflow.
	label, variant string
	// environment is the job's, on GitHub.
	environment string
	isHosted    bool

	frame frame
	// step is the one that runs, and exported holds what earlier ones have set.
	step     *stepRecord
	exported map[string]string

	// cloud holds the account and the region of the job's credentials, and kubeconfig what it last logged in to.
	cloud      model.Login
	kubeconfig *kubeconfig
	// mayHaveOwnCluster is set once something has run that could start a cluster, and that dibs does not know.
	mayHaveOwnCluster bool
	// charts holds the URL of each of Helm's repositories, and kustomizations what "kustomize edit set" has set.
	charts         map[string]string
	kustomizations map[string]map[string]string
}

// frame is the steps of a job, or those of a composite action within it.
type frame struct {
	definition *definition
	scope      scope
	env        map[string]string
	// dir and shell are the defaults of the steps.
	dir, shell string
	// callers holds the lines that have led here, innermost first.
	callers []model.Location
}

// play plays a job, and returns its outputs.
func (m *machine) play(j *job) map[string]string { return m.playSteps(j.Steps).texts(j.Outputs) }

// playSteps plays the steps of the current frame, and returns the scope after the last.
func (m *machine) playSteps(steps []*step) scope {
	results := map[string]any{}
	s := m.frame.scope.with("steps", results)
	for _, one := range steps {
		if one == nil {
			continue
		}
		env := maps.Clone(m.frame.env)
		maps.Copy(env, m.exported)
		s = s.with("env", env)
		if !s.holds(one.If) {
			results[one.ID] = map[string]any{"outcome": "skipped", "conclusion": "skipped"}
			continue
		}
		maps.Copy(env, s.texts(one.Env))
		results[one.ID] = map[string]any{"outcome": "success", "conclusion": "success", "outputs": m.playStep(one, s, env)}
	}
	return s
}

// playStep returns the step's outputs.
func (m *machine) playStep(one *step, s scope, env map[string]string) any {
	variables := s.runnerVariables()
	maps.Copy(variables, env)
	if uses, line := textOf(&one.Uses); uses != "" {
		m.step = m.run.record(m.run.fs.At(m.frame.definition.file, line))
		return m.use(action{uses: uses, at: m.step.at, scope: s, with: one.With, env: env, variables: variables})
	}
	text, line := textOf(&one.Run)
	m.step = m.run.record(m.run.fs.At(m.frame.definition.file, line))
	script := &shell.Script{Name: temporary + "/step.sh", Text: s.text(text), File: m.frame.definition.file, Line: line}
	if !isBash(cmp.Or(one.Shell, m.frame.shell, "bash")) {
		m.Enter(script, nil)
		return m.run.ownUnknown("outputs", m.step.at.String())
	}
	return m.playScript(script, s.text(cmp.Or(one.Dir, m.frame.dir)), variables)
}

// isBash reports whether a step's shell is one that dibs interprets.
func isBash(command string) bool {
	program, _, _ := strings.Cut(command, " ")
	return path.Base(program) == "bash" || path.Base(program) == "sh"
}

var oldOutput = lazy.Regexp(`(?m)^::set-output name=([\w-]+)::(.*)$`)

// playScript returns the script's outputs. Those that it is not seen to set may come from a stub.
func (m *machine) playScript(script *shell.Script, dir string, variables map[string]string) any {
	m.disk.Write(envFile, "")
	m.disk.Write(outputFile, "")
	printed, err := m.shell.Run(script, shell.Command{Dir: workspace}.Path(dir), variables)
	if err != nil {
		m.step.trouble = err.Error()
	}
	maps.Copy(m.exported, m.assignmentsIn(envFile))
	outputs := m.run.ownUnknown("outputs", m.step.at.String(), m.label, m.variant)
	outputs.Unset, outputs.known = true, map[string]any{}
	for name, value := range m.assignmentsIn(outputFile) {
		outputs.known[name] = value
	}
	for _, match := range oldOutput().FindAllStringSubmatch(printed, -1) {
		outputs.known[match[1]] = match[2]
	}
	return outputs
}

var assignment = lazy.Regexp(`^([\w-]+)(=|<<)(.*)`)

// assignmentsIn reads a file of NAME=VALUE lines, and of blocks between NAME<<END and END.
func (m *machine) assignmentsIn(file string) map[string]string {
	text, _ := m.disk.Read(file) // It was written before the step.
	values := map[string]string{}
	for text != "" {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		switch match := assignment().FindStringSubmatch(line); {
		case match == nil:
		case match[2] == "=":
			values[match[1]] = match[3]
		default:
			values[match[1]], text, _ = strings.Cut("\n"+text, "\n"+match[3]+"\n")
			values[match[1]] = strings.TrimPrefix(values[match[1]], "\n")
		}
	}
	return values
}

// Choose implements shell.Host. Only a step that deploys, or that leaves something for a later one, is worth another run.
func (m *machine) Choose(question string, options int) int {
	if m.step.gist == (gist{}) {
		return 0
	}
	return m.run.choose(question, options, scriptTest)
}

// Enter implements shell.Host.
func (m *machine) Enter(script *shell.Script, err error) {
	if errors.Is(script.Unread, manifest.ErrEncoding) {
		m.leaveBroken(brokenGap(m.run.fs, script.File, script.Unread))
	}
	said := m.run.library.gistOf(script.Text)
	m.step.leavesTraces = m.step.leavesTraces || said.leavesTraces
	if !said.mentionsDeploy || m.isThrowaway() {
		return
	}
	m.step.mentionsDeploy = true
	if err != nil { // The parser's message may quote a value.
		m.step.trouble = "a script in " + cmp.Or(script.File, "it") + " does not parse"
	}
	if said.isPasted {
		m.step.trouble = "a command in " + cmp.Or(script.File, "it") + " has U+00A0, which looks like a space but is text; type it again"
	}
}

// Call implements shell.Host.
func (m *machine) Call(c shell.Command) (output string, known bool) {
	switch program := c.Args[0]; {
	case program == "kubectl", program == "oc":
		return m.kubectl(c)
	case program == "helm":
		return m.helm(c)
	case program == "kustomize":
		return m.kustomize(c)
	case program == "helmfile":
		m.helmfile(c)
	case program == "tk":
		m.tk(c)
	case m.runsTasks(c):
	case startsCluster().MatchString(strings.Join(c.Args, " ")):
		m.logIn(c, "", login{isThrowaway: true})
	case m.logInToCloud(c):
	case mentionsDeploy(strings.Join(c.Args, " ")):
		m.leaveGap(c, "dibs does not follow what "+m.spell(path.Base(program))+" deploys", anything)
	}
	return "", false
}

func (m *machine) spell(text string) string { return m.run.unknowns.Spell(text) }
