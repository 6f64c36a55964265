package workflows

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/workflows/shell"
)

// A green check must mean that dibs looked. So a step is a gap if its text suggests a deploy, and no run reaches a
// deploying command in it.

const (
	// anything is the glob for a line whose target is wholly unknown. Any deploys entry then closes the gap.
	anything = "**"

	listRemedy = "List what it deploys under `deploys` in `.dibs.yaml`, or add an `allow` entry for this rule and subject"
)

var (
	deployCommand = lazy.Regexp(`(?i)\b(?:(?:kubectl|oc)\b[^\n|;&]*\s(?:apply|replace|create\b[^\n|;&]*\s-[fk])|` +
		`helm\b[^\n|;&]*\s(?:install|upgrade)|helmfile\b[^\n|;&]*\s(?:apply|sync)|skaffold (?:run|deploy|apply)|` +
		`(?:kapp|kluctl|devspace) deploy|(?:timoni|ko|tk)(?: bundle)? apply|werf converge|kubecfg update|argocd app(?:set)? create)\b`)
	// noDeploy matches comments, and the lines that only print a command or install a plugin.
	noDeploy = lazy.Regexp(`(?m)(?:^|\s)#.*|\b(?:echo|printf)(?: -\w+)* (?:"[^"]*"|'[^']*')|\bplugin install\b|.*--dry-run[^|\n]*`)
	// mayLeadToDeploy matches any workflow that is worth playing.
	mayLeadToDeploy = lazy.Regexp(`(?i)helm|kube|k8s|deploy|chart|namespace|cluster|\./|sh\b|scripts?/|\.(?:py|js|rb)\b|` +
		`\b(?:oc|tk|ko|kapp|make|task|just|npm|yarn|pnpm|skaffold|werf|timoni|argocd|cd)\b`)
)

func mentionsDeploy(text string) bool {
	return deployCommand().MatchString(text) && deployCommand().MatchString(noDeploy().ReplaceAllString(text, " "))
}

// hasPastedDeploy reports whether a line would deploy, if its no-break spaces were spaces.
func hasPastedDeploy(script string) bool {
	const noBreakSpace = "\u00a0"
	for line := range strings.Lines(script) {
		if strings.Contains(line, noBreakSpace) && !mentionsDeploy(line) && mentionsDeploy(strings.ReplaceAll(line, noBreakSpace, " ")) {
			return true
		}
	}
	return false
}

// gist is what a script's words suggest: that it deploys, or that it sets or calls something for later.
// isPasted is the result of hasPastedDeploy.
type gist struct{ mentionsDeploy, leavesTraces, isPasted bool }

var trace = lazy.Regexp(`GITHUB_ENV|GITHUB_OUTPUT|set-output|(?i:kube.?config)|get-credentials|-context|sed .*-i|\.sh\b|(?:^|\s)\./`)

func (l library) gistOf(script string) gist {
	if _, isKnown := l.scripts[script]; !isKnown {
		isPasted := hasPastedDeploy(script)
		l.scripts[script] = gist{isPasted || mentionsDeploy(script), trace().MatchString(script), isPasted}
	}
	return l.scripts[script]
}

// stepRecord is what one run has seen of a step.
type stepRecord struct {
	at model.Location
	gist
	// isFollowed is set once it comes to a command that deploys, or that would but for being a test.
	isFollowed bool
	// trouble says why a script was not followed to its end.
	trouble string
	gaps    []tool.Gap
}

func (r *run) record(at model.Location) *stepRecord {
	r.steps = append(r.steps, &stepRecord{at: at})
	return r.steps[len(r.steps)-1]
}

func (s *stepRecord) leave(gap tool.Gap) { s.isFollowed, s.gaps = true, append(s.gaps, gap) }

func (r *run) mayDeploy() bool {
	return slices.ContainsFunc(r.steps, func(s *stepRecord) bool { return s.mentionsDeploy || s.isFollowed })
}

func newGap(at model.Location, reason string, applies ...string) tool.Gap {
	note := model.Note{Kind: model.Unrendered, Reason: reason, Remedy: listRemedy, At: []model.Location{at}}
	return tool.Gap{Note: note, Applies: applies}
}

// brokenGap tells of a workflow, an action or a script that cannot be read.
func brokenGap(fs *vfs.FS, file string, err error) tool.Gap {
	at := fs.At(file, 1)
	if syntaxError, isOne := errors.AsType[*manifest.SyntaxError](err); isOne {
		at.Line = syntaxError.Line
	}
	gap := newGap(at, "GitHub does not run it, and dibs cannot follow it: "+err.Error())
	gap.Note.Remedy = "Correct the file"
	return gap
}

// leaveBroken tells of a file that the step needs, unless the step is for a test.
func (m *machine) leaveBroken(gap tool.Gap) {
	if !m.isThrowaway() {
		m.step.leave(gap)
	}
}

// leaveGap tells of a command that dibs cannot follow, unless it is for a test.
func (m *machine) leaveGap(c shell.Command, reason string, applies ...string) {
	m.step.isFollowed = true
	if m.isLasting(m.targetOf(c, "", "", nil)) {
		m.step.leave(newGap(m.lineOf(c, ""), reason, applies...))
	}
}

// globOf returns the glob for a path that may be partly unknown.
func (m *machine) globOf(name string) string {
	inside, found := m.disk.InRepo(name)
	if !found {
		return anything
	}
	return m.run.unknowns.Replace(vfs.Glob(inside), func(*shell.Unknown) string { return "*" })
}

// gapsOf returns the gaps of all runs, each once.
func gapsOf(runs []*run) (gaps []tool.Gap) {
	steps := slices.Concat(seq.Map(runs, func(r *run) []*stepRecord { return r.steps })...)
	for _, records := range seq.Groups(steps, func(s *stepRecord) model.Location { return s.at }) {
		var merged stepRecord
		for _, s := range records {
			merged.mentionsDeploy, merged.isFollowed = merged.mentionsDeploy || s.mentionsDeploy, merged.isFollowed || s.isFollowed
			merged.trouble, gaps = cmp.Or(merged.trouble, s.trouble), append(gaps, s.gaps...)
		}
		if merged.mentionsDeploy && (!merged.isFollowed || merged.trouble != "") {
			reason := "dibs cannot follow this step to what it deploys"
			if merged.trouble != "" {
				reason += ": " + merged.trouble
			}
			gaps = append(gaps, newGap(records[0].at, reason, anything))
		}
	}
	return seq.DistinctBy(gaps, func(gap tool.Gap) string { return gap.Note.At[0].String() + strings.Join(gap.Applies, " ") })
}
