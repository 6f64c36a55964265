package kustomize

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/kustomize/api/filters/patchjson6902"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio/kioutil"
	k8syaml "sigs.k8s.io/yaml"

	"github.com/dibs/dibs/internal/model"
)

// operation is one step of a JSON patch.
type operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	From  string          `json:"from,omitempty"`
	Value json.RawMessage `json:"value,omitempty"`
}

// jsonPatch wraps a list of operations. With keepID, the object can still be found by the name that it had before.
func jsonPatch(file *source, target *types.Selector, entry model.Location, keepID bool) ([]*patch, error) {
	if target == nil {
		return nil, fmt.Errorf("%s is a JSON patch, so its entry needs a target", file.name)
	}
	list, err := readOperations(file)
	if err != nil {
		return nil, err
	}
	p := &patch{label: file.name, entry: entry, target: target}
	p.change = change{at: file.at(1), named: names(target), text: file.text, operations: list.operations}
	p.apply = func(res *resource.Resource) error {
		if keepID {
			storePreviousID(res)
		}
		if isHashedAsNodes(res) {
			return applyAsText(res, list.text)
		}
		if node := edited(res.YNode(), list.edits); node != nil {
			return replaceContent(res, node)
		}
		return applyJSON(res, list.text)
	}
	return []*patch{p}, nil
}

// operationList is a JSON patch in the forms that a build needs. Other builds share it.
type operationList struct {
	// text is JSON.
	text       []byte
	operations []operation
	edits      []edit
}

type operationsKey digest

var errNoOperations = errors.New("this is not a list of JSON patch operations (one that starts with [ must be strict JSON)")

func readOperations(file *source) (*operationList, error) {
	return remembered(operationsKey(sha256.Sum256(file.text)), func() (_ *operationList, nodes int, err error) {
		list := &operationList{text: file.text}
		if !bytes.HasPrefix(file.text, []byte("[")) {
			if list.text, err = k8syaml.YAMLToJSON(file.text); err != nil {
				return nil, 0, file.syntaxError(err, file.text, 0)
			}
		}
		if json.Unmarshal(list.text, &list.operations) != nil {
			return nil, 0, file.errorAt(1, errNoOperations)
		}
		if decoded, err := jsonpatch.DecodePatch(list.text); err == nil {
			list.edits = editsOf(decoded)
		}
		return list, len(list.text) / bytesPerNode, nil
	})
}

// applyAsText is kustomize's own way to apply a JSON patch.
func applyAsText(res *resource.Resource, operations []byte) error {
	internal := kioutil.GetInternalAnnotations(&res.RNode)
	if _, err := (patchjson6902.Filter{Patch: string(operations)}).Filter(nodeList(&res.RNode)); err != nil {
		return err
	}
	annotations := res.GetAnnotations()
	maps.Copy(annotations, internal)
	return res.SetAnnotations(annotations)
}

// applyJSON does what applyAsText does, less its two trips through YAML text.
// A failure leaves the resource as it was.
func applyJSON(res *resource.Resource, operations []byte) error {
	decoded, err := jsonpatch.DecodePatch(operations)
	if err != nil {
		return err
	}
	value, err := mapOf(res.YNode(), nil, true)
	if err != nil {
		return err
	}
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if text, err = decoded.Apply(text); err != nil {
		return err
	}
	var body map[string]any
	err = json.Unmarshal(text, &body)
	node := nodeOf(body)
	if err != nil || !rewriteAsAfterJSON(node) {
		return errors.New("the result is not an object")
	}
	return replaceContent(res, node)
}
