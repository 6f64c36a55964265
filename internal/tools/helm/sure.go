package helm

import (
	"slices"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
)

// A chart that lacks some of its input still claims the objects whose ids that input cannot change. This file finds those.

// renderBare is the last resort for a chart that fails as a whole. It leaves out the dependencies and all values, and
// returns the objects that are the same with any.
func renderBare(fs *vfs.FS, job Job, failure error) []manifest.Doc {
	if isPastLimit(failure) {
		return nil
	}
	job.Values, job.InlineLast = []Values{{Missing: &model.Note{}}}, false
	r := &release{job: job, loader: &loader{fs: fs, bare: true}}
	output, _ := r.render() // Only the first failure is reported.
	return output.Docs
}

// sureObjects returns the objects whose ids depend on no missing input. It marks those whose bodies may depend on some.
func (r *release) sureObjects(objects []*object, values map[string]any) (sure []*object) {
	type needs struct{ forID, forBody bool }
	judged := map[*template]needs{}
	for _, o := range objects {
		t := o.template
		need, known := judged[t]
		if !known {
			text := string(t.file.Data)
			need.forID = r.needsMissing(t, idPart(text), values)
			need.forBody = r.needsMissing(t, text, values)
			judged[t] = need
		}
		// An object without a head comes from a definition, which may be included anywhere in the text.
		if need.forID || need.forBody && o.head == nil {
			continue
		}
		o.Incomplete = o.Incomplete || need.forBody
		sure = append(sure, o)
	}
	return sure
}

// needsMissing reports whether a piece of a template may read a value that dibs does not have.
func (r *release) needsMissing(t *template, piece string, values map[string]any) bool {
	in, salvaged := r.inputsOf(t, piece), &r.loader.salvage
	isAbsentDefault := func(path []string) bool {
		full := append(scope(t.chart), path...)
		return len(path) > 0 && slices.Contains(r.absent, path[0]) && manifest.Lookup(values, full...) == nil
	}
	switch {
	case slices.ContainsFunc(in.paths, isAbsentDefault):
		return true
	case salvaged.failure == nil:
		return false
	case t.source != r.root: // What is lost may switch a dependency off, or hold its values.
		return true
	}
	return in.anything || in.keys["Values"] || slices.ContainsFunc(in.paths, r.mayBeInLostLayer) || salvaged.affects(in)
}

// mayBeInLostLayer reports whether a layer that is not at hand may have the last word on a value.
func (r *release) mayBeInLostLayer(path []string) bool {
	for _, l := range slices.Backward(r.layers) {
		if l.lost {
			return true
		}
		// Maps are merged with those of weaker layers. All else replaces them.
		value := manifest.Lookup(l.values, path...)
		if _, isMap := value.(map[string]any); value != nil && !isMap {
			return false
		}
	}
	return false
}
