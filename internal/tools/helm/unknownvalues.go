package helm

import (
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

var (
	// wholeVariable matches a value that is one variable, and captures its default.
	wholeVariable = lazy.Regexp(`^\$\{[\w.]+(?::?[=-]([^${}]*))?\}$`)
	switchName    = lazy.Regexp(`^(?:enabled?|disabled?|create|install)$|(?:En|Dis)abled$|^(?:en|dis)able[A-Z]`)
)

// RenderWithUnknowns renders a chart whose values may hold variables that Git does not fill in. To a template,
// "${METRICS:=false}" is a string, and so counts as true. Objects that depend on such a value are therefore left out
// with a notice, and a failure that it may have caused becomes a notice too.
func RenderWithUnknowns(tree *vfs.FS, job Job, remedy string) tool.Output {
	if !slices.ContainsFunc(job.Values, holdsUnknown) {
		return Render(tree, job)
	}
	var own map[string]any
	if text, err := tree.ReadFile(path.Join(job.Dir, "values.yaml")); err == nil {
		_ = yaml.Unmarshal(text, &own) // the engine reports a broken file
	}
	var deciding []string
	isSwitch := func(keys []string, fallback string) bool {
		_, isBool := manifest.Get(own, keys...).(bool)
		return isBool || fallback == "true" || fallback == "false" || switchName().MatchString(keys[len(keys)-1])
	}
	on := withValues(job, func(keys []string, text string) (any, bool) {
		match := wholeVariable().FindStringSubmatch(text)
		return true, match != nil && isSwitch(keys, match[1])
	})
	off := withValues(job, func(keys []string, text string) (value any, replace bool) {
		switch match := wholeVariable().FindStringSubmatch(text); {
		case match == nil:
			return nil, false
		case isSwitch(keys, match[1]):
			value = false
		case !strings.ContainsAny(text, "=-") || yaml.Unmarshal([]byte(match[1]), &value) != nil:
			return nil, false
		}
		deciding = append(deciding, strings.Join(keys, "."))
		return value, true
	})
	out := Render(tree, on)
	failures := errorsOf(out)
	if failures != nil {
		// A text such as ${HOME} may be meant literally. It is not the cause if the chart fails in the same way without it.
		without := withValues(job, func([]string, string) (any, bool) { return nil, true })
		if !slices.Equal(failures, errorsOf(Render(tree, without))) {
			tool.Excuse(&out, "some values are not in Git, and without them the chart fails", remedy)
		}
	}
	differs := deciding != nil && KeepCommon(&out, Render(tree, off))
	if differs && failures == nil {
		slices.Sort(deciding)
		out.Notes = append(out.Notes, model.Note{
			Kind: model.Unrendered, Remedy: remedy,
			Reason: "some of its objects depend on a value that is not in Git: " + strings.Join(slices.Compact(deciding), " or "),
		})
	}
	return out
}

func holdsUnknown(values Values) bool {
	return tool.Unknown(values.Text+values.Set+values.SetString) || manifest.AnyText(values.Map, tool.Unknown)
}

func errorsOf(out tool.Output) (reasons []string) {
	for _, note := range out.Notes {
		if note.Kind == model.RenderError {
			reasons = append(reasons, note.Reason)
		}
	}
	return reasons
}

// KeepCommon drops the objects that another render lacks, and reports whether the two differ. Those whose id holds a
// variable stay, for DropUnknown to report.
func KeepCommon(out *tool.Output, other tool.Output) bool {
	theirs := seq.Set(seq.Map(other.Docs, func(doc manifest.Doc) model.ID { return manifest.ID(doc.Body) }))
	before := len(out.Docs)
	out.Docs = slices.DeleteFunc(out.Docs, func(doc manifest.Doc) bool {
		id := manifest.ID(doc.Body)
		return !theirs[id] && !tool.Unknown(id.String())
	})
	return len(out.Docs) != before || len(other.Docs) != before
}

// replacer says whether to replace the unknown text at a path, and with what. Nil removes it.
type replacer func(keys []string, text string) (value any, replace bool)

// withValues returns the job with some unknown values replaced. A layer that has none of those keeps its lines.
func withValues(job Job, replace replacer) Job {
	job.Values = slices.Clone(job.Values)
	for i, layer := range job.Values {
		changed := false
		noting := func(keys []string, text string) (any, bool) {
			value, ok := replace(keys, text)
			changed = changed || ok
			return value, ok
		}
		switch key, text, _ := strings.Cut(layer.Set+layer.SetString, "="); {
		case !holdsUnknown(layer):
		case key != "":
			if value, ok := replace(strings.Split(key, "."), text); ok && value == nil {
				job.Values[i] = Values{}
			} else if ok && layer.Set != "" {
				job.Values[i].Set = key + "=" + manifest.Scalar(value)
			}
		default:
			fields := layer.Map
			if layer.Text != "" && yaml.Unmarshal([]byte(layer.Text), &fields) != nil {
				fields = nil
			}
			if fields == nil { // the whole text is unknown, or is YAML only once it is filled in
				if value, ok := replace([]string{""}, layer.Text); ok && value == nil {
					job.Values[i] = Values{}
				}
			} else if fields = manifest.Map(replaced(fields, nil, noting)); changed {
				job.Values[i] = Values{Map: fields, At: layer.At}
			}
		}
	}
	return job
}

// replaced returns a copy of value with unknown texts replaced.
func replaced(value any, keys []string, replace replacer) any {
	switch value := value.(type) {
	case string:
		if tool.Unknown(value) {
			if other, ok := replace(keys, value); ok {
				return other
			}
		}
	case []any:
		items := []any{}
		for _, item := range value {
			if other := replaced(item, keys, replace); other != nil || item == nil {
				items = append(items, other)
			}
		}
		return items
	case map[string]any:
		fields := map[string]any{}
		for key, field := range value {
			if other := replaced(field, append(slices.Clip(keys), key), replace); other != nil || field == nil {
				fields[key] = other
			}
		}
		return fields
	}
	return value
}
