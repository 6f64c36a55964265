package resourceset

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
)

// source is an object that gives a set inputs: the set itself, or a provider.
type source struct {
	ID     model.ID `json:"id"`
	Inputs []input  `json:"inputs"`
	// Fetched is set if the operator gets the inputs from elsewhere. The one input then stands for them all, and has only
	// the default values. Open is set if the fields that are fetched can have any name.
	Fetched bool `json:"fetched,omitempty"`
	Open    bool `json:"open,omitempty"`
}

// input is the values that the templates are run with once.
type input struct {
	Values map[string]any `json:"values"`
	// At holds the line of each value, by its key.
	At map[string]model.Location `json:"at,omitempty"`
}

// sourcesOf returns the sources of a set's inputs, and notes on the references that lead to none.
func sourcesOf(lookup tool.Lookup, in tool.Input) (sources []source, notes []model.Note) {
	own, spec := source{ID: in.ID}, manifest.Map(in.Body, "spec")
	for i := range manifest.List(spec, "inputs") {
		own.Inputs = append(own.Inputs, inputAt(in, "spec", "inputs", strconv.Itoa(i)))
	}
	switch {
	case tool.Unknown(manifest.String(spec, "inputs")):
		sources = []source{unknownSource(in.ID)}
	case own.Inputs != nil:
		sources = []source{own}
	case len(manifest.List(spec, "inputsFrom")) == 0: // The templates are run once.
		return []source{{ID: in.ID, Inputs: []input{{}}}}, nil
	}
	for i, ref := range manifest.Maps(spec, "inputsFrom") {
		provided, err := providersOf(lookup, ref, in.ID.Namespace)
		if err != nil {
			notes = append(notes, tool.Failure(err, in.FieldAt("spec", "inputsFrom", strconv.Itoa(i))))
		}
		sources = append(sources, provided...)
	}
	return seq.DistinctBy(sources, func(s source) model.ID { return s.ID }), notes
}

func inputAt(in tool.Input, keys ...string) input {
	found := input{Values: manifest.Map(manifest.Lookup(in.Body, keys...)), At: map[string]model.Location{}}
	for key := range found.Values {
		found.At[key] = in.FieldAt(append(slices.Clip(keys), key)...)
	}
	return found
}

func unknownSource(id model.ID) source {
	return source{ID: id, Inputs: []input{{}}, Fetched: true, Open: true}
}

// providersOf returns the providers that one entry of inputsFrom names or selects.
func providersOf(lookup tool.Lookup, ref map[string]any, namespace string) ([]source, error) {
	id := model.ID{Group: group, Kind: providerKind, Namespace: namespace, Name: manifest.String(ref, "name")}
	if (id.Name == "") == (ref["selector"] == nil) {
		return nil, errors.New("an entry of inputsFrom needs either a name or a selector")
	}
	if id.Name != "" {
		provider, found := lookup.Find(id)
		if !found {
			return []source{unknownSource(id)}, nil
		}
		return []source{providerSource(provider)}, nil
	}
	selector, err := selectorOf(ref["selector"])
	if err != nil {
		return nil, err
	}
	selected := seq.Filter(lookup.List(group, providerKind), func(provider tool.Input) bool {
		isNear := provider.ID.Namespace == namespace || slices.Contains([]string{provider.ID.Namespace, namespace}, model.UnknownNamespace)
		var has labels.Set
		return isNear && manifest.Convert(manifest.Map(provider.Body, "metadata", "labels"), &has) == nil && selector.Matches(has)
	})
	if len(selected) == 0 {
		return nil, tool.Unavailable("Commit the providers to a folder of this repository that the cluster applies",
			"this repository has no ResourceSetInputProvider that the selector matches")
	}
	return seq.Map(selected, providerSource), nil
}

func selectorOf(written any) (labels.Selector, error) {
	if manifest.AnyText(written, tool.Unknown) {
		return nil, tool.Unavailable(unknownRemedy, "the selector needs a value that is not in Git")
	}
	var fields metav1.LabelSelector
	invalid := errors.New("the selector is not a valid label selector") // The library's message quotes values.
	if manifest.Convert(written, &fields) != nil {
		return nil, invalid
	}
	selector, err := metav1.LabelSelectorAsSelector(&fields)
	if err != nil {
		return nil, invalid
	}
	return selector, nil
}

func providerSource(provider tool.Input) source {
	kind := manifest.String(provider.Body, "spec", "type")
	if strings.HasPrefix(kind, "External") || tool.Unknown(kind) { // Any default value may be overwritten.
		return unknownSource(provider.ID)
	}
	defaults := inputAt(provider, "spec", "defaultValues")
	return source{ID: provider.ID, Inputs: []input{defaults}, Fetched: kind != "Static"}
}
