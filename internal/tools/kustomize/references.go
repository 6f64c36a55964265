package kustomize

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/filters/nameref"
	"sigs.k8s.io/kustomize/api/filters/refvar"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
)

// referents indexes objects for the references to them. kustomize tries every object for every reference.
type referents struct {
	list []*object
	// byOldName gives positions in list.
	byOldName map[string][]int
	// outdated holds those of the old names that an object no longer has. A mere name changes only if it is among them.
	outdated map[string]bool
	// byOldNamespace holds one object for each namespace that those of an original one are in now.
	// Whether there is any decides how kustomize reads a reference that has a namespace.
	byOldNamespace map[string][]int
}

func newReferents(objects []*object) *referents {
	r := &referents{list: objects, byOldName: map[string][]int{}, outdated: map[string]bool{}, byOldNamespace: map[string][]int{}}
	moves := map[[3]string]bool{}
	for i, o := range objects {
		ids := o.ids()
		now := ids[len(ids)-1]
		for _, id := range ids[:len(ids)-1] {
			r.byOldName[id.Name] = append(r.byOldName[id.Name], i)
			if id.Name != now.Name {
				r.outdated[id.Name] = true
			}
		}
		if move := [3]string{ids[0].EffectiveNamespace(), now.EffectiveNamespace(), now.Namespace}; !moves[move] {
			moves[move] = true
			r.byOldNamespace[move[0]] = append(r.byOldNamespace[move[0]], i)
		}
	}
	return r
}

// fixReferences updates the fields that name an object which has been renamed.
func (b *build) fixReferences(objects *set, root model.Location) {
	var index *referents
	if !b.attempt(root, func() error { index = newReferents(objects.list); return nil }) {
		return
	}
	for _, o := range objects.list {
		b.attemptOnOthers(o.at, func() error { return o.hideSecrets(index.fixAll(o, objects.specs)) })
	}
}

func (r *referents) fixAll(referrer *object, specs *fieldSpecs) error {
	// A RoleBinding can also name what lies in its subjects' namespaces. kustomize reads those once, and refuses a blank one.
	asWritten := referrer.res
	if asWritten.GetKind() == "RoleBinding" {
		asWritten = copyOf(asWritten)
		if _, err := resMapOf().SubsetThatCouldBeReferencedByResource(asWritten); err != nil {
			return err
		}
	}
	for _, reference := range specs.referencesIn(referrer.res.OrgId().Gvk) {
		if err := r.fix(referrer, asWritten, reference); err != nil {
			return err
		}
	}
	return nil
}

// reference is a field that can name an object of the target's kind.
type reference struct {
	field  types.FieldSpec
	target resid.Gvk
}

type referencesKey struct {
	specs *fieldSpecs
	kind  resid.Gvk
}

// referencesIn returns those that an object of one kind can have.
func (s *fieldSpecs) referencesIn(kind resid.Gvk) []reference {
	found, known := recall[[]reference](referencesKey{s, kind})
	if known {
		return found
	}
	for _, named := range s.NameReference {
		for _, spec := range named.Referrers {
			if kind.IsSelected(&spec.Gvk) {
				found = append(found, reference{spec, named.Gvk})
			}
		}
	}
	remember(referencesKey{s, kind}, found, len(s.NameReference)+len(found))
	return found
}

func (r *referents) fix(referrer *object, asWritten *resource.Resource, reference reference) error {
	spec, candidates := reference.field, r.list
	var positions []int
	if !spec.CreateIfNotPresent && !strings.ContainsAny(spec.Path, `\[`) && r.collect(referrer.res.YNode(), spec.Path, &positions) {
		if len(positions) == 0 {
			return nil
		}
		slices.Sort(positions)
		candidates = seq.Map(slices.Compact(positions), func(i int) *object { return r.list[i] })
	}
	visible, err := resMapOf(candidates...).SubsetThatCouldBeReferencedByResource(asWritten)
	if err != nil {
		return err
	}
	filter := nameref.Filter{Referrer: referrer.res, NameFieldToUpdate: spec, ReferralTarget: reference.target, ReferralCandidates: visible}
	_, err = filter.Filter(nodeList(&referrer.res.RNode))
	return err
}

// collect gathers the objects that the values at a path could refer to. It gives up on an odd shape, for kustomize to judge.
func (r *referents) collect(node *yaml.Node, path string, positions *[]int) bool {
	switch {
	case node == nil || node.Tag == kyaml.NodeTagNull:
		return true
	case node.Kind == yaml.SequenceNode:
		return !slices.ContainsFunc(node.Content, func(item *yaml.Node) bool { return !r.collect(item, path, positions) })
	case path != "":
		key, rest, _ := strings.Cut(path, "/")
		return node.Kind == yaml.MappingNode && key != "" && r.collect(field(node, key), rest, positions)
	case node.Kind == yaml.ScalarNode:
		if r.outdated[node.Value] {
			*positions = append(*positions, r.byOldName[node.Value]...)
		}
		return true
	}
	name := field(node, "name")
	if name == nil {
		return false
	}
	named := r.byOldName[name.Value]
	*positions = append(*positions, named...)
	if namespace := field(node, "namespace"); namespace != nil && len(named) > 0 {
		*positions = append(*positions, r.byOldNamespace[namespace.Value]...)
	}
	return true
}

func nodeList(node *kyaml.RNode) []*kyaml.RNode { return []*kyaml.RNode{node} }

// variable is an entry of "vars", bound to the object that gives its value once the build is done.
type variable struct {
	types.Var
	at     model.Location
	object *object
}

func (b *build) declareVars(f *folder, objects *set) {
	for i, declared := range f.spec.Vars { //nolint:staticcheck // Still in wide use.
		declared.Defaulting()
		v := variable{Var: declared, at: f.at("vars", i)}
		b.attemptOnOthers(v.at, func() error {
			id := resid.NewResIdWithNamespace(v.ObjRef.GVK(), v.ObjRef.Name, v.ObjRef.Namespace)
			matches := id.GvknEquals
			if id.Namespace != "" || id.IsClusterScoped() {
				matches = id.Equals
			}
			found := objects.matching(id.Name, matches)
			if len(found) == 0 || !areTwins(found) {
				return fmt.Errorf("var %s needs one %s %s, but there are %d", v.Name, id.Kind, id.Name, len(found))
			}
			v.object = found[0]
			objects.vars = append(objects.vars, v)
			return nil
		})
	}
}

// resolveVars replaces each $(NAME).
func (b *build) resolveVars(objects *set) {
	values := map[string]any{}
	for _, v := range objects.vars {
		b.attemptOnOthers(v.at, func() error {
			if _, repeated := values[v.Name]; repeated {
				return fmt.Errorf("var %s is declared twice", v.Name)
			}
			if !slices.Contains(objects.list, v.object) {
				return fmt.Errorf("the object of var %s has been deleted", v.Name)
			}
			value, err := v.object.res.GetFieldValue(v.FieldRef.FieldPath)
			if err != nil {
				return fmt.Errorf("var %s needs the field %s, which %s does not have", v.Name, v.FieldRef.FieldPath, v.object)
			}
			values[v.Name] = value
			return nil
		})
	}
	if len(values) == 0 {
		return
	}
	replace := refvar.MakePrimitiveReplacer(map[string]int{}, values)
	unsure := slices.ContainsFunc(objects.vars, func(v variable) bool { return v.object.inDoubt() })
	for _, o := range objects.list {
		b.attempt(o.at, func() error {
			if unsure && strings.Contains(o.res.GetNamespace()+o.res.GetName(), "$(") {
				doubtID.mark(o)
			}
			for _, spec := range objects.specs.VarReference {
				if _, err := (refvar.Filter{MappingFunc: replace, FieldSpec: spec}).Filter(nodeList(&o.res.RNode)); err != nil {
					return o.hideSecrets(err)
				}
			}
			return nil
		})
	}
}
