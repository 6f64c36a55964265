package fleet

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// settings is a fleet.yaml, or the spec of a HelmOp.
type settings struct {
	options
	Name                 scalar          `json:"name"`
	Targets              []customisation `json:"targets"`
	TargetCustomizations []customisation `json:"targetCustomizations"`
	Mode                 string          `json:"targetCustomizationMode"`
	OverrideTargets      []target        `json:"overrideTargets"`

	// fields, node and file are what it was read from. A HelmOp has only the first.
	fields map[string]any
	node   *yaml.Node
	file   model.Location
	// fault is why Fleet refuses it. The rest is what could still be read.
	fault error
}

// readSettings reads a file of options. If file is empty, so are the settings.
func readSettings(tree *vfs.FS, file string) *settings {
	s := &settings{}
	if file == "" {
		return s
	}
	s.file = tree.At(file, 1)
	content, err := tool.ReadText(tree, file)
	if err != nil {
		s.fault = &tool.Fault{Err: err, At: manifest.Places(s.file)}
		return s
	}
	documents, broken := manifest.Documents(content)
	switch {
	case broken != nil:
		s.fault, s.node = tool.ErrorAt(tree.At(file, broken.Line), "%s", broken.Cause), readableFields(content)
	case len(documents) == 0:
		return s
	default:
		s.node = documents[0]
	}
	value, err := manifest.Value(s.node, tree.Limits())
	if err != nil {
		s.fault = cmp.Or(s.fault, tool.ErrorAt(s.file, "%v", err))
	}
	s.decode(value)
	if !tree.Editable() {
		s.node = nil // Downloaded content has no lines that anyone could edit.
	}
	return s
}

// readableFields returns a map of those top-level fields of a broken file that parse by themselves.
func readableFields(text []byte) *yaml.Node {
	readable := &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map"}
	for _, field := range manifest.Fields(text, 1) {
		value, _ := field.Readable()
		if value != nil {
			readable.Content = append(readable.Content, field.With(value).Content...)
		}
	}
	return readable
}

// decode fills the settings from a file's content or a HelmOp's spec, and keeps the first fault.
func (s *settings) decode(value any) {
	s.decodeFields(value)
	s.joinCustomisations()
	s.checkTargets()
}

func (s *settings) decodeFields(value any) {
	s.fields = manifest.Map(value)
	encoded, _ := json.Marshal(value) // It came from YAML or JSON.
	mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(encoded, s))
	if isMistyped {
		// The decoder also names the structs that are embedded.
		keys := slices.DeleteFunc(strings.Split(mistyped.Field, "."), func(key string) bool { return key == "options" || key == "target" })
		field := cmp.Or(strings.Join(keys, "."), "the file")
		s.fault = cmp.Or(s.fault, tool.ErrorAt(s.at(keys...), "%s must be %s", field, describeType(mistyped.Type)))
	}
}

// joinCustomisations puts both lists into Targets, as Fleet does, and names the entries that have no name.
func (s *settings) joinCustomisations() {
	for key, list := range map[string][]customisation{"targets": s.Targets, "targetCustomizations": s.TargetCustomizations} {
		for i := range list {
			list[i].keys = []string{key, strconv.Itoa(i)}
		}
	}
	s.Targets = append(s.Targets, s.TargetCustomizations...)
	for i := range s.Targets {
		s.Targets[i].Name = cmp.Or(s.Targets[i].Name, scalar(fmt.Sprintf("target%03d", i)))
	}
}

func (s *settings) checkTargets() {
	for _, custom := range s.Targets {
		_, err := custom.condition(nil)
		if err != nil {
			s.fault = cmp.Or(s.fault, tool.ErrorAt(s.at(custom.keys...), "%v", err))
		}
	}
	_, err := conditionsOf(s.OverrideTargets, nil)
	if err != nil {
		s.fault = cmp.Or(s.fault, tool.ErrorAt(s.at("overrideTargets"), "%v", err))
	}
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Slice:
		return "a list"
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "a text"
	}
	return "a map"
}

// at returns the line of a field, else of the nearest one above it.
func (s *settings) at(keys ...string) model.Location {
	at := s.file
	for ; s.node != nil && len(keys) > 0; keys = keys[:len(keys)-1] {
		line := manifest.Line(s.node, keys...)
		if line > 0 {
			at.Line = line
			break
		}
	}
	return at
}

// layers returns the bundle's own options, and then the chosen customisations.
func (s *settings) layers(chosen []int) []customisation {
	layers := []customisation{{options: s.options}}
	for _, i := range chosen {
		if i >= 0 && i < len(s.Targets) { // A job may meet the file of another branch.
			layers = append(layers, s.Targets[i])
		}
	}
	return layers
}

// merged returns the options with some customisations applied.
func (s *settings) merged(chosen []int) options {
	merged := s.options
	for _, custom := range s.layers(chosen)[1:] {
		merged = merged.with(custom.options)
	}
	return merged
}

// decidedAt returns the line that has the last word on a field, and whether any sets it.
func (s *settings) decidedAt(chosen []int, keys ...string) (model.Location, bool) {
	for _, layer := range slices.Backward(s.layers(chosen)) {
		field := slices.Concat(layer.keys, keys)
		if manifest.Lookup(s.fields, field...) != nil {
			return s.at(field...), true
		}
	}
	return s.file, false
}

// isOtherFile reports whether a file that is called fleet.yaml is a manifest, or belongs to another product.
func (s *settings) isOtherFile() bool {
	ours := manifest.Pick(s.fields, "defaultNamespace", "namespace", "namespaceLabels", "namespaceAnnotations", "helm", "kustomize",
		"yaml", "targets", "targetCustomizations", "overrideTargets", "dependsOn", "diff", "labels", "paused", "rolloutStrategy",
		"correctDrift", "keepResources", "deleteCRDResources", "deleteNamespace", "imageScans", "serviceAccount")
	if errors.Is(s.fault, manifest.ErrEncoding) { // Otherwise saving it so would end its claims without a word.
		return false
	}
	isOnlyName := len(s.fields) == 1 && s.Name != ""
	return s.fields["kind"] != nil || len(ours) == 0 && !isOnlyName && (len(s.fields) > 0 || s.fault != nil)
}
