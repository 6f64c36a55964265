package kustomize

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/login"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/git"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/words"
)

const maxReason = 300

// failure is a step that went wrong. The build goes on without it: only at the end is it known who is to blame.
type failure struct {
	note model.Note
	// dependent is set if the step needs other objects, so that a missing or repeated one may be the cause.
	dependent bool
}

// attempt runs the step that the line at asks for, and reports whether it worked.
func (b *build) attempt(at model.Location, step func() error) bool {
	return b.record(guarded(step), at, false)
}

// attemptOnOthers is attempt for a step that needs other objects to be there.
func (b *build) attemptOnOthers(at model.Location, step func() error) bool {
	return b.record(guarded(step), at, true)
}

// guarded turns a panic into an error: kustomize panics on many kinds of malformed object.
func guarded(step func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("kustomize crashes on this: a field is missing or has the wrong type")
		}
	}()
	return step()
}

func (b *build) record(err error, at model.Location, dependent bool) bool {
	if err == nil {
		return true
	}
	b.failedSteps++
	note := tool.Failure(err, at)
	note.Reason, note.At = scrub(note.Reason), manifest.Places(note.At...)
	if note.Kind == model.RenderError {
		b.failures = append(b.failures, failure{note, dependent})
		return false
	}
	b.partial = true
	repeated := slices.ContainsFunc(b.out.Notes, func(n model.Note) bool {
		return n.Reason == note.Reason && slices.Equal(n.At, note.At)
	})
	if !repeated {
		b.out.Notes = append(b.out.Notes, note)
	}
	return false
}

// blamed returns the first failure that nothing else explains, and false if there is none.
func (b *build) blamed() (model.Note, bool) {
	excused := b.partial || len(b.twins) > 0
	first, found := seq.Find(b.failures, func(f failure) bool { return !f.dependent || !excused })
	return first.note, found
}

// report adds the note of the failure that blamed picks.
func (b *build) report() {
	note, broken := b.blamed()
	switch {
	case !broken:
	case b.partial:
		note.Kind = model.Unrendered
		b.out.Notes = append(b.out.Notes, note)
	default:
		b.out.Notes = []model.Note{note}
	}
}

// quotedValue matches the places where kustomize and its parsers quote content, which may be secret.
var quotedValue = lazy.Regexp("(?s)(!!\\w+) `.*?`( into| as|$)|(anchor) '.*'|" +
	`(for value|invalid map key|invalid utf8 bytes|invalid character|unsupported value|unsupported map key|` +
	`with value|parsing|in object)[ :].*|:? *node contents:.*`)

// scrub makes an error one short line without values.
func scrub(text string) string {
	text = strings.ReplaceAll(text, "unmarshal errors:\n  ", "")
	text = quotedValue().ReplaceAllString(text, "$1$2$3$4")
	text, _, _ = strings.Cut(text, "\n")
	return strings.TrimRight(words.Shorten(login.StripAll(text), maxReason), ": ")
}

// harmless matches the parts of kustomize's messages that quote at most a selector or the path of a field.
var harmless = lazy.Regexp(strings.Join([]string{
	`nothing selected by .*`, `multiple matches for selector .*`, "fieldPath `[^`]*` is missing for replacement source .*",
	`unable to find (or create )?field "[^"]*" in replacement target`, `options.index -?\d+ is out of bounds`,
	`delimiter option can only be used with scalar nodes`, `replacements must specify a source and at least one target`,
	`target must specify resources to select`, `cannot specify both path and inline replacement`,
	`error in \w+ for path: '/[^']*'`, `\w+ operation does not apply: doc is missing (path|key): "?/[^\s:]*`,
	`testing value /\S* failed`, `wrong node kind: expected \w+ but got \w+`,
	`cannot unmarshal \w+ into Go struct field [\w.]+ of type \S+`, `(invalid|unsupported) map key`,
}, "|"))

// withhold keeps of a library's error only what is known to be harmless. Its other words may quote anything that it saw.
func withhold(err error) error {
	if err == nil {
		return nil
	}
	if words := harmless().FindString(err.Error()); words != "" {
		return errors.New(words)
	}
	return errors.New("a field is missing or has the wrong form (kustomize's own words are left out, as they may quote a secret)")
}

func (o *object) isSecret() bool { return manifest.HoldsSecret(o.res.YNode()) }

// hideSecrets makes a library's error about the object safe to show.
func (o *object) hideSecrets(err error) error {
	if err != nil && o.isSecret() {
		return withhold(err)
	}
	return err
}

// likelyPath matches what is surely meant as a path. A slash or a dot alone does not tell, as tokens have those too.
var likelyPath = lazy.Regexp(`^\.\.?/|\.(env|txt|json|ya?ml|toml|xml|ini|conf|cfg|properties|pem|crt|key|pub)$`)

// checkSecretFiles refuses the entries of a Secret's generator that name no file, and do not plainly look like a path.
// Such an entry is often a value in the wrong list, so it is neither quoted, nor downloaded, nor looked up by name.
func (f *folder) checkSecretFiles(args types.SecretArgs) error {
	for _, list := range []struct {
		field   string
		entries []string
	}{{"envs", args.EnvSources}, {"files", args.FileSources}} {
		for i, entry := range list.entries {
			key, file, keyed := strings.Cut(entry, "=")
			if git.IsHTTP(entry) || !keyed && (isText(entry) || likelyPath().MatchString(entry)) {
				continue
			}
			if list.field == "envs" || !keyed {
				file = entry
			}
			what := fmt.Sprintf("entry %d under %s of Secret %s", i+1, list.field, args.Name)
			name, err := f.resolve(file)
			switch {
			case list.field == "files" && keyed && (key == "" || file == "" || strings.Contains(file, "=")):
				return fmt.Errorf("%s is not of the form key=path; a value belongs under literals", what)
			case git.IsHTTP(file), err != nil:
				return tool.Unavailable("Commit the file, or move a value to literals", "%s names a file outside the repository", what)
			case f.fs.Probe(name) == vfs.Missing && f.fs.Gap() == nil && !gitIgnores(f.fs, name):
				return fmt.Errorf("%s names no file that exists; a value belongs under literals", what)
			}
		}
	}
	return nil
}

// explainSecret rewords the failure of a Secret's generator. Even a key may be a line of a value that spans several.
func explainSecret(err error, name string) error {
	switch {
	case strings.Contains(err.Error(), "illegally repeats the key"):
		return fmt.Errorf("two of the literals, files and env lines of Secret %s have one key", name)
	case name == "":
		return errors.New("a secretGenerator has no name")
	}
	return fmt.Errorf("cannot generate Secret %s: %w", name, withhold(err))
}
