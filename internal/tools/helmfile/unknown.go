package helmfile

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/render/config"
)

const (
	varsRemedy   = "Give the value in `" + config.FileName + "`, as in `{cluster: NAME, clusters: {NAME: {vars: {VARIABLE: VALUE}}}}`"
	acceptRemedy = "To accept the gap, add an `allow` entry for this rule to `" + config.FileName + "`"
)

var (
	// variable captures the name of an unknown value, less the mark that a function of it leaves.
	variable = lazy.Regexp(`\$\{(\w+?)(?:__[0-9a-f]{8})?\}`)
	nonWord  = lazy.Regexp(`\W`)
	// reference matches what the vals library would fetch.
	reference = lazy.Regexp(`\b(?:secret)?ref\+\w+://[^\s"'+,\]}]*\+?`)
	// credentialKey matches the keys of values that are plainly credentials.
	credentialKey = lazy.Regexp(`(?i)(?:passw(?:or)?d|token|(?:api|access|private|secret)_?key|[._]key|client_?secret)$`)
)

// fault is something that keeps a part of a file from being known. If it has a remedy, it is a gap and not an error in
// the file.
type fault struct {
	at             model.Location
	reason, remedy string
	// wantsValues is set if other state values could cure it.
	wantsValues bool
}

func (f fault) note() model.Note {
	note := model.Note{Kind: model.RenderError, Reason: f.reason, Remedy: f.remedy}
	if f.remedy != "" {
		note.Kind = model.Unrendered
	}
	if f.at.Path != "" {
		note.At = []model.Location{f.at}
	}
	return note
}

func faultOf(at model.Location, err error) fault {
	note := tool.Failure(err)
	if note.Kind == model.Unrendered && note.Remedy == "" {
		note.Remedy = acceptRemedy
	}
	return fault{at: at, reason: note.Reason, remedy: note.Remedy}
}

// unknownFault says that something depends on the unknown values in some texts.
func unknownFault(at model.Location, what string, texts ...string) fault {
	names := variablesIn(strings.Join(texts, " "))
	if len(names) == 0 {
		return fault{at: at, reason: what + " depends on a value that is not in Git", remedy: acceptRemedy}
	}
	return fault{at: at, reason: what + " depends on a value that is not in Git: " + strings.Join(names, " or "), remedy: varsRemedy}
}

func unknownNote(at model.Location, what string, texts ...string) model.Note {
	return unknownFault(at, what, texts...).note()
}

func variablesIn(text string) []string {
	return seq.Distinct(seq.Map(variable().FindAllStringSubmatch(text, -1), func(match []string) string { return match[1] }))
}

func isUnknown(value any) bool {
	text, _ := value.(string)
	return tool.Unknown(text)
}

func digest(parts ...any) string {
	return fmt.Sprintf("%.4x", sha256.Sum256(fmt.Appendf(nil, "%#v", parts)))
}

// derived returns the unknown value that a function of an unknown value has. The same call gives the same again.
func derived(from any, call ...any) string {
	name := "VALUE"
	if names := variablesIn(fmt.Sprint(from)); len(names) > 0 {
		name = names[0]
	}
	return "${" + name + "__" + digest(from, call) + "}"
}

// lookUp returns the value of a variable, which is unknown unless it is given.
func (e *engine) lookUp(name string) string {
	name = nonWord().ReplaceAllString(name, "_")
	if value, isGiven := e.env[name]; isGiven {
		return value
	}
	return "${" + name + "}"
}

func (e *engine) withoutReferences(text string) string {
	if !strings.Contains(text, "ref+") {
		return text
	}
	return reference().ReplaceAllStringFunc(text, func(ref string) string { return e.lookUp("ref_" + digest(ref)) })
}

// hideSecrets returns the shape of a file of secrets, with an unknown value for each of its own.
func (e *engine) hideSecrets(values map[string]any) map[string]any {
	delete(values, "sops")
	return mapLeaves(values, "secret", func(name string, _ any) any { return e.lookUp(name) }).(map[string]any)
}

// withoutCredentials returns values that may go into a job, which is stored.
func withoutCredentials(values any) any {
	return mapLeaves(values, "secret", func(name string, leaf any) any {
		if text, isText := leaf.(string); isText {
			return hideCredential(name, text)
		}
		return leaf
	})
}

func hideCredential(name, text string) string {
	if text == "" || text == "true" || text == "false" || !credentialKey().MatchString(name) {
		return text
	}
	return "${" + nonWord().ReplaceAllString(name, "_") + "}"
}

// mapLeaves copies a value. convert is given each leaf, with a name made of its path.
func mapLeaves(value any, name string, convert func(name string, leaf any) any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, field := range value {
			fields[key] = mapLeaves(field, name+"_"+key, convert)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = mapLeaves(item, fmt.Sprint(name, "_", i), convert)
		}
		return items
	}
	return convert(name, value)
}
