package kustomize

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"go.yaml.in/yaml/v3"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio/kioutil"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	k8syaml "sigs.k8s.io/yaml"

	"github.com/dibs/dibs/internal/lazy"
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
	text := file.text
	if !bytes.HasPrefix(text, []byte("[")) {
		var err error
		if text, err = k8syaml.YAMLToJSON(text); err != nil {
			return nil, file.syntaxError(err, file.text, 0)
		}
	}
	p := &patch{label: file.name, entry: entry, target: target, change: change{at: file.at(1), named: names(target), text: file.text}}
	if json.Unmarshal(text, &p.operations) != nil {
		return nil, file.errorAt(1, errors.New("this is not a list of JSON patch operations (one that starts with [ must be strict JSON)"))
	}
	p.apply = func(res *resource.Resource) error {
		if keepID {
			res.StorePreviousId()
		}
		return applyJSONOnce(res, text)
	}
	return []*patch{p}, nil
}

type patchedKey struct{ object, operations digest }

// applyJSONOnce is applyJSON that remembers its result. The overlays of many clusters often patch a base alike.
func applyJSONOnce(res *resource.Resource, operations []byte) error {
	key := patchedKey{digestOf(res.YNode()), sha256.Sum256(operations)}
	if patched, known := recall[*yaml.Node](key); known {
		res.RNode = *kyaml.NewRNode(copyTree(patched))
		return nil
	}
	err := applyJSON(res, operations)
	if err == nil {
		remember(key, copyTree(res.YNode()), memoSize(res.YNode()))
	}
	return err
}

// applyJSON does what kustomize's patchjson6902 filter does, less its two trips through YAML text.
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
	if json.Unmarshal(text, &body) != nil {
		return errors.New("the result is not an object")
	}
	node, err := styledNodeOf(body)
	if err != nil {
		return err
	}
	internal := kioutil.GetInternalAnnotations(&res.RNode)
	res.RNode = *kyaml.NewRNode(node)
	annotations := res.GetAnnotations()
	maps.Copy(annotations, internal)
	return res.SetAnnotations(annotations)
}

// simpleWord matches text that YAML writes without quotes. Its words for true, false and null are shorter.
var simpleWord = lazy.Regexp(`^[A-Za-z][\w./-]{5,}$`)

// styledNodeOf gives each scalar the style and spelling that it would have after being written as YAML and read back.
// They matter: a later patch that puts a number in a quoted field yields a string.
func styledNodeOf(body map[string]any) (*yaml.Node, error) {
	var doubtful []*yaml.Node
	var values []any
	var visit func(node *yaml.Node, value any)
	visit = func(node *yaml.Node, value any) {
		switch value := value.(type) {
		case map[string]any:
			for i := 0; i < len(node.Content); i += 2 {
				visit(node.Content[i+1], value[node.Content[i].Value])
			}
		case []any:
			for i, item := range node.Content {
				visit(item, value[i])
			}
		case float64:
			doubtful, values = append(doubtful, node), append(values, value)
		case string:
			if strings.Contains(value, "\n") {
				node.Style = yaml.DoubleQuotedStyle
			} else if !simpleWord().MatchString(value) {
				doubtful, values = append(doubtful, node), append(values, value)
			}
		}
	}
	node := nodeOf(body)
	visit(node, body)
	var written yaml.Node
	if err := written.Encode(values); err != nil {
		return nil, err
	}
	for i, scalar := range doubtful {
		*scalar = *written.Content[i]
	}
	return node, nil
}
