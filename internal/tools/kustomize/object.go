package kustomize

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/ifc"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
)

// object is a resource and where it comes from. That is kept beside the resource, so nothing of it can reach the output.
type object struct {
	res *resource.Resource
	at  model.Location
	// also grows from the object's own kustomization towards the root.
	also   []model.Location
	source *yaml.Node
	traits model.Traits
	doubt  doubt
	loss   *manifest.Loss
	// incomplete is set if the engine that made it was sure of its id alone.
	incomplete bool
	// hashed is set if the name ends in a hash of the content.
	hashed bool
}

func fromDoc(doc manifest.Doc) *object {
	also := slices.Clone(doc.Also)
	slices.Reverse(also)
	res := resourceOf(nodeOf(doc.Body))
	o := &object{res: res, at: doc.At, also: also, source: doc.Source, traits: doc.Traits, incomplete: doc.Incomplete}
	switch {
	case doc.Loss != nil:
		o.doubt, o.loss = doubtLoss, doc.Loss
	case doc.Incomplete:
		o.doubt = doubtContent
	}
	return o
}

func (o *object) clone() *object {
	clone := *o
	clone.res, clone.also = copyOf(o.res), slices.Clone(o.also)
	return &clone
}

func (o *object) doc() (manifest.Doc, error) {
	body, err := bodyOf(o.res)
	if err != nil {
		at := o.at
		if badKey, ok := errors.AsType[*keyError](err); ok {
			badKey.secret = o.isSecret()
			at.Line = cmp.Or(badKey.lineIn(o.source), at.Line)
		}
		return manifest.Doc{}, tool.ErrorAt(at, "%s: %w", o, err)
	}
	if kind := o.res.GetKind(); kind == "" || o.res.GetName() == "" && !strings.HasSuffix(kind, "List") {
		return manifest.Doc{}, tool.ErrorAt(o.at, "the object has no kind or no name after its patches")
	}
	return o.docOf(body), nil
}

func (o *object) docOf(body map[string]any) manifest.Doc {
	slices.Reverse(o.also)
	also := slices.DeleteFunc(manifest.Places(o.also...), func(at model.Location) bool { return at == o.at })
	return manifest.Doc{Body: body, At: o.at, Also: also, Source: o.source, Traits: o.traits, Incomplete: o.incomplete}
}

func (o *object) String() string { return o.res.GetKind() + " " + o.res.GetName() }

// identity is what a step must change to count as shaping an object's id.
type identity struct{ apiVersion, kind, namespace, name string }

func (o *object) identity() identity {
	if o.res.IsNilOrEmpty() {
		return identity{}
	}
	return identity{o.res.GetApiVersion(), o.res.GetKind(), o.res.GetNamespace(), o.res.GetName()}
}

// ids returns each id that the object has had, the current one last.
func (o *object) ids() []resid.ResId { return append(o.res.PrevIds(), o.res.CurId()) }

// mayHaveHad rules a name out far more cheaply than ids does. kustomize keeps earlier names in an annotation.
func (o *object) mayHaveHad(name string) bool {
	metadata := field(o.res.YNode(), "metadata")
	holdsName := func(node *yaml.Node) bool { return node != nil && strings.Contains(node.Value, name) }
	annotations := field(metadata, "annotations")
	return holdsName(field(metadata, "name")) || annotations != nil && slices.ContainsFunc(annotations.Content, holdsName)
}

func (o *object) addHash(hasher ifc.KustHasher) error {
	if !o.res.NeedHashSuffix() {
		return nil
	}
	o.hashed = true
	hash, err := hashOf(o.res, hasher)
	if err != nil {
		doubtID.mark(o)
		return err
	}
	o.res.StorePreviousId()
	return o.res.SetName(o.res.GetName() + "-" + hash)
}

// isHashedAsNodes reports whether a name will end in a hash of the very nodes, with their tags and lines. kustomize
// makes one so for any kind but these two. Only its own code leaves the nodes just so.
func isHashedAsNodes(res *resource.Resource) bool {
	kind := res.GetKind()
	return kind != "ConfigMap" && kind != "Secret" && res.NeedHashSuffix()
}

type hashKey digest

// hashOf remembers each hash, as kustomize gets there by writing all of a ConfigMap's files as YAML and then as JSON.
func hashOf(res *resource.Resource, hasher ifc.KustHasher) (string, error) {
	if isHashedAsNodes(res) {
		return res.Hash(hasher)
	}
	return remembered(hashKey(digestOf(res.YNode())), func() (string, int, error) {
		hash, err := res.Hash(hasher)
		return hash, 0, err
	})
}

// set is what a kustomization has gathered so far. Unlike a ResMap, it can hold one id twice.
type set struct {
	list  []*object
	specs *fieldSpecs
	vars  []variable
	// unread holds the texts of the files that are broken.
	unread [][]byte
}

func (s *set) dropDeleted() {
	s.list = slices.DeleteFunc(s.list, func(o *object) bool { return o.res.IsNilOrEmpty() })
}

// shaping runs a step, and credits the given lines with each object that it adds or renames.
func (s *set) shaping(step func(), lines ...model.Location) {
	before := make(map[*object]identity, len(s.list))
	for _, o := range s.list {
		before[o] = o.identity()
	}
	step()
	for _, o := range s.list {
		if before[o] != o.identity() {
			o.also = append(o.also, lines...)
		}
	}
}

// resMapOf puts objects in a ResMap. It goes by way of a filter, since Append is quadratic and refuses twins.
func resMapOf(objects ...*object) resmap.ResMap {
	nodes := seq.Map(objects, func(o *object) *kyaml.RNode { return &o.res.RNode })
	m := resmap.New()
	_ = m.ApplyFilter(kio.FilterFunc(func([]*kyaml.RNode) ([]*kyaml.RNode, error) { return nodes, nil }))
	for i, res := range m.Resources() {
		objects[i].res = res
	}
	return m
}
