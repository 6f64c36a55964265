package helm

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
	helmloader "helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
)

// layer is one source of values.
type layer struct {
	values map[string]any
	// text is nil if the values have no lines of their own.
	text  []byte
	at    func(line int) model.Location
	nodes []*yaml.Node
	// lost is set if the layer is not at hand, and so may hold anything.
	lost bool
}

func parseLayer(name string, content []byte, at func(int) model.Location) (*layer, error) {
	text, err := manifest.Text(content)
	if err != nil {
		return nil, brokenAt(at(1), "%s: %w", name, err)
	}
	values, err := helmloader.LoadValues(bytes.NewReader(text))
	if err != nil {
		if !yamlLinePattern().MatchString(err.Error()) {
			err = errors.New("values must be a map")
			if slip := manifest.Slip(text, 1, math.MaxInt); slip != nil {
				return nil, brokenAt(at(slip.Line), "%s: %s", name, slip.Cause)
			}
		}
		return nil, cmp.Or(syntaxFault(name, text, at), yamlFault(name, err, at))
	}
	return &layer{values: values, text: text, at: at}, nil
}

// readLayers returns the layers and their merged values.
func (l *loader) readLayers(job Job) ([]*layer, map[string]any, error) {
	var layers []*layer
	for _, values := range job.Values {
		next, err := l.readLayer(values)
		if isPastLimit(err) {
			return nil, nil, err
		}
		if err != nil {
			next, l.salvage.failure = &layer{values: map[string]any{}, lost: true}, cmp.Or(l.salvage.failure, err)
		}
		layers = append(layers, next)
	}
	merge := mergeAsHelm
	if job.InlineLast {
		merge = mergeAroundInline
	}
	merged, err := merge(job.Values, layers)
	return layers, merged, err
}

func mergeAsHelm(given []Values, layers []*layer) (map[string]any, error) {
	merged := map[string]any{}
	for i, values := range given {
		if !isAssignment(values) {
			merged = helmloader.MergeMaps(merged, clone(layers[i].values))
		} else if err := assign(values, merged); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

// mergeAroundInline follows ChartValuesFromReferences of fluxcd/pkg, which merges the inline values before each assignment
// and again at the end. It does not copy them, so an assignment that lands in one of their maps outlasts the last merge.
func mergeAroundInline(given []Values, layers []*layer) (map[string]any, error) {
	last := len(layers) - 1
	files, merged, inline := map[string]any{}, map[string]any{}, clone(layers[last].values)
	for i, values := range given[:last] {
		switch {
		case values.File != "":
			files = helmloader.MergeMaps(files, clone(layers[i].values))
		case isAssignment(values):
			merged = helmloader.MergeMaps(merged, inline)
			if err := assign(values, merged); err != nil {
				return nil, err
			}
		default:
			merged = helmloader.MergeMaps(merged, clone(layers[i].values))
		}
	}
	return helmloader.MergeMaps(files, helmloader.MergeMaps(merged, inline)), nil
}

func isAssignment(values Values) bool { return values.Set != "" || values.SetString != "" }

func (l *loader) readLayer(given Values) (*layer, error) {
	switch {
	case given.Missing != nil:
		return nil, errors.New(given.Missing.Reason)
	case given.File != "":
		content, err := l.fs.ReadFile(given.File)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("the values file %s does not exist", given.File)
		}
		if err != nil {
			return nil, &fault{error: err, at: manifest.Places(given.At)}
		}
		return l.salvage.values(given.File, content, func(line int) model.Location { return l.fs.At(given.File, line) })
	case given.Text != "":
		return l.salvage.values("values", []byte(given.Text), func(line int) model.Location {
			at := given.At
			if at.Path != "" {
				at.Line = max(at.Line, 1) + max(line, 1) - 1
			}
			return at
		})
	}
	inline := &layer{values: map[string]any{}, at: func(int) model.Location { return given.At }}
	if given.Map == nil {
		_ = assign(given, inline.values) // merging does it again, and reports the error
		return inline, nil
	}
	// Tools hand Helm such values as text, so numbers become floats.
	if manifest.Convert(given.Map, &inline.values) != nil {
		return nil, errors.New("the values are not valid JSON")
	}
	return inline, nil
}

// assign applies --set or --set-string. Helm's own errors quote the values.
func assign(given Values, values map[string]any) error {
	if strvals.ParseInto(given.Set, values) != nil || strvals.ParseIntoString(given.SetString, values) != nil {
		return &fault{error: errors.New("a value is not set as Helm's --set expects, which is path=value"), at: manifest.Places(given.At)}
	}
	return nil
}

// Assign applies the argument of an option such as "set" or "set-json". The content of a file is an unknown value.
// The error may quote a value.
func Assign(option, argument string, values map[string]any) error {
	switch option {
	case "set-string":
		return strvals.ParseIntoString(argument, values)
	case "set-json":
		return strvals.ParseJSON(argument, values)
	case "set-literal":
		return strvals.ParseLiteralInto(argument, values)
	case "set-file":
		return strvals.ParseIntoFile(argument, values, func([]rune) (any, error) { return "${file}", nil })
	}
	return strvals.ParseInto(argument, values)
}

// Merge returns two layers of values as Helm merges them. The result shares parts with both.
func Merge(weaker, stronger map[string]any) map[string]any {
	return helmloader.MergeMaps(weaker, stronger)
}

func clone(values map[string]any) map[string]any {
	return manifest.Map(manifest.Rewrite(values, func(leaf any) any { return leaf }))
}

// find returns the line that sets a value. It is the zero location if the layer sets it, but not in a file.
func (l *layer) find(keys []string) (model.Location, bool) {
	if l == nil || manifest.Lookup(l.values, keys...) == nil {
		return model.Location{}, false
	}
	if l.nodes == nil {
		l.nodes, _ = manifest.Documents(l.text) // Helm has judged it already.
	}
	return l.at(lineOf(l.nodes, keys...)), true
}

// lineOf returns the line of a field, or else of the nearest one above it. The last document wins.
func lineOf(nodes []*yaml.Node, keys ...string) int {
	for ; len(keys) > 0; keys = keys[:len(keys)-1] {
		for _, node := range slices.Backward(nodes) {
			if line := manifest.Line(node, keys...); line > 0 {
				return line
			}
		}
	}
	return 1
}

// walkValues calls visit for a value and for all that is below it, in no order. The path is valid during the call.
func walkValues(value any, keys []string, visit func(keys []string, value any)) {
	visit(keys, value)
	for i, item := range manifest.List(value) {
		walkValues(item, append(keys, strconv.Itoa(i)), visit)
	}
	for key, field := range manifest.Map(value) {
		walkValues(field, append(keys, key), visit)
	}
}
