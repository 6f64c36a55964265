package cartographer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/words"
)

// A mix-up is a string that confuses Cartographer's $(x)$ with the $(x) of Tekton or a shell, or that uses a value of
// the blueprint in a run template or the other way round.

func (t *template) mixupAt(path ...string) bool {
	return slices.ContainsFunc(t.mixups, func(other []string) bool { return slices.Equal(other, path) })
}

func isRunRoot(root string) bool { return root == "runnable" || root == "selected" }

func isBlueprintRoot(root string) bool {
	return slices.Contains([]string{
		"workload", "deliverable", "params", "labels", "sources", "images", "configs", "source", "image", "config", "deployment",
	}, root)
}

// findMixups looks through every template, whether or not an owner uses it.
func (p *predictor) findMixups(inputs []tool.Input) {
	ownerParams := map[string]bool{}
	for _, in := range inputs {
		if isOwner(in.ID) {
			for _, entry := range manifest.List(in.Body, "spec", "params") {
				ownerParams[manifest.String(entry, "name")] = true
			}
		}
	}
	for _, id := range p.templateIDs {
		for _, t := range p.templates[id] {
			p.noteMixups(t, func(name string) bool {
				return ownerParams[name] || slices.ContainsFunc(p.uses[id], func(r *resource) bool {
					return declares(r.fields, name) || declares(r.blueprint.Body["spec"], name)
				})
			})
		}
	}
}

// noteMixups scans a template. supplied tells whether a blueprint or an owner has a param; a run template needs none.
func (p *predictor) noteMixups(t *template, supplied func(string) bool) {
	mapPaths(t.body, nil, func(path []string, leaf any) any {
		text, _ := leaf.(string)
		if !strings.Contains(text, tagOpen) {
			return leaf
		}
		site := stringSite{t, path, text, supplied}
		if reason, remedy := site.mixup(); reason != "" {
			t.mixups = append(t.mixups, slices.Clone(path))
			p.noteTemplate(t, model.Interpolation, reason, remedy, t.fieldAt(path...))
		}
		return leaf
	})
}

// declares reports whether a map's params list has a name.
func declares(fields any, name string) bool {
	return slices.ContainsFunc(manifest.List(fields, "params"), func(entry any) bool { return manifest.String(entry, "name") == name })
}

// stringSite is one string of a template.
type stringSite struct {
	template *template
	path     []string
	text     string
	supplied func(string) bool
}

var (
	// lostReference is what remains of $(a.b) once its $ has closed a tag.
	lostReference = lazy.Regexp(`^\([A-Za-z_]\w*[.\[][^\s()]*\)`)
	unclosedTag   = lazy.Regexp(`\$\(([a-z]+)\.([^\s()]*(?:\([^\s()]*\)[^\s()]*)*)\)`)
)

// mixup returns the first thing that is wrong with the string, or "".
func (s stringSite) mixup() (reason, remedy string) {
	texts, tags := split(s.text)
	for i, tag := range tags {
		reason, remedy = s.tagMixup(tag, texts[i+1])
		if reason != "" {
			return reason, remedy
		}
	}
	for _, match := range unclosedTag().FindAllStringSubmatch(texts[len(tags)], -1) {
		written, root := words.OneLine(match[0], 100), match[1]
		if root == "params" && !s.meansOwnParam(match[2]) || !isBlueprintRoot(root) && !isRunRoot(root) {
			continue
		}
		remedy = "Write " + written + "$ in its place."
		if !s.sees(root) {
			remedy = s.levelRemedy(root)
		}
		return written + ` has no closing "$", so Cartographer leaves it in the object as text`, remedy
	}
	return "", ""
}

func (s stringSite) tagMixup(tag, after string) (reason, remedy string) {
	written, root := tagOpen+words.OneLine(tag, 100)+tagClose, rootOf(tag)
	if inner := strings.LastIndex(tag, tagOpen); inner >= 0 {
		opener, _, _ := strings.Cut(tag[:inner], ")")
		return fmt.Sprintf(`Cartographer reads everything from $(%s) to the end of %s)$ as one tag, and fails to stamp`,
				words.OneLine(opener, 40), words.OneLine(tag[inner:], 100)),
			`Put Cartographer's tag before every other "$(" of the string, or pass its value in a param or an environment variable.`
	}
	if lost := words.OneLine(lostReference().FindString(after), 100); lost != "" {
		return fmt.Sprintf(`the "$" of $%s closes a Cartographer tag, so Cartographer takes %s for itself and leaves %s as text`,
				lost, written, lost),
			`If both are Tekton's, pass them in separate strings or keep ")" and "$" apart. If both are Cartographer's, write $(a)$$(b)$.`
	}
	switch name, isParam := paramOf(tag); {
	case root == "*" || root == "" && tag != "":
		// Such a path starts at every root.
	case !s.sees(root) && (isBlueprintRoot(root) || isRunRoot(root)):
		return fmt.Sprintf("%s is at the wrong level: this template cannot see %s, so it fails to stamp", written, root),
			s.levelRemedy(root)
	case strings.HasPrefix(root, " "):
		return written + " starts with a space, so Cartographer fails to stamp", "Remove the spaces around the path."
	case !s.sees(root):
		return fmt.Sprintf("%s is a Cartographer tag, but Cartographer has no %q to read, so it fails to stamp",
				written, words.OneLine(root, 40)),
			`If it is meant for Tekton or a shell, no "$" may follow its ")".`
	case isParam && s.tektonDeclares(name) && !declares(s.template.Body["spec"], name) && !s.supplied(name):
		return fmt.Sprintf("%s is a Cartographer tag, but only Tekton has a param %q, so it fails to stamp", written, name),
			fmt.Sprintf("Write $(params.%s) for Tekton's param, or declare it in the template's spec.params.", name)
	}
	return "", ""
}

func (s stringSite) sees(root string) bool {
	if s.template.stampsRuns() {
		return isRunRoot(root)
	}
	return isBlueprintRoot(root)
}

func (s stringSite) levelRemedy(root string) string {
	switch {
	case !s.template.stampsRuns():
		return "The blueprint fills in every tag, those of an inline run too. " +
			"Use the blueprint's own values here, or move the run to a ClusterRunTemplate."
	case root == "params":
		return `For Tekton's param, drop the closing "$". ` +
			`For a blueprint's, pass it in the Runnable's spec.inputs and write $(runnable.spec.inputs.NAME)$.`
	}
	return "Pass the value in the Runnable's spec.inputs, and write $(runnable.spec.inputs.NAME)$."
}

// above reports whether test holds for a value on the way to the string. It gets the path that remains.
func (s stringSite) above(test func(value any, below []string) bool) bool {
	value := s.template.body
	for i, key := range s.path {
		if test(value, s.path[i:]) {
			return true
		}
		value = manifest.Lookup(value, key)
	}
	return false
}

func (s stringSite) tektonDeclares(name string) bool {
	return s.above(func(value any, below []string) bool {
		return (below[0] == "pipelineSpec" || below[0] == "taskSpec") && declares(manifest.Lookup(value, below[0]), name)
	})
}

// meansOwnParam reports whether $(params.NAME) names a param of the template where Tekton will not fill it in.
func (s stringSite) meansOwnParam(name string) bool {
	if !declares(s.template.Body["spec"], name) {
		return false
	}
	isTekton := func(value any, _ []string) bool {
		return strings.Contains(manifest.String(value, "apiVersion"), "tekton.dev")
	}
	isRunParam := func(value any, below []string) bool {
		kind := manifest.String(value, "kind")
		return isTekton(value, nil) && (kind == "PipelineRun" || kind == "TaskRun") &&
			len(below) >= 4 && below[0] == "spec" && below[1] == "params" && below[3] == "value"
	}
	return s.above(isRunParam) || !s.above(isTekton) && !strings.Contains(s.text, "tekton.dev")
}
