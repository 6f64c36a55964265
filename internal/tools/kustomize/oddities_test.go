package kustomize

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// oddities writes objects and patches over a few keys, with all that a merge or a trip through JSON may change.
type oddities struct{ overlays }

func newOddities(seed uint64) oddities {
	return oddities{overlays{Rand: rand.New(rand.NewPCG(seed, 0))}}
}

func (o oddities) scalar() string {
	if o.IntN(2) == 0 {
		return o.pick("a", "b", "web")
	}
	return o.pick("1", "'1'", "80", "0x10", "1000000", "1.5", "1e3", "yes", "'yes'", "true", "null", "~", "", "''", "100m", "--v=2",
		`"two\nlines"`, "2024-01-02", "'a: b'", "TCP", "9007199254740993", "!!str 1", "*shared", "*word")
}

func (o oddities) key() string {
	return o.pick("a", "b", "c", "name", "name", "value", "port", "containerPort", "protocol", "type", "a/b", "kind")
}

func (o oddities) list(item func() string) string {
	items := make([]string, o.IntN(4))
	for i := range items {
		items[i] = item()
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func (o oddities) fields(depth int, isPatch bool) string {
	var fields []string
	for range o.IntN(5) {
		key, value := o.key(), o.scalar()
		switch o.IntN(4 + 4*min(depth, 1)) {
		case 4:
			key, value = o.pick("a", "b", "metadata"), o.fields(depth-1, isPatch)
		case 5, 6:
			key = o.pick("containers", "containers", "env", "ports", "volumes", "args")
			value = o.list(func() string {
				return strings.Replace(o.fields(depth-1, isPatch), "{", "{"+o.pick("name: a,", "name: b,", "name: c,", "name: d,", ""), 1)
			})
		case 7:
			key, value = o.pick("finalizers", "args"), o.list(func() string { return o.pick("a", "b", "1", "yes") })
		}
		isRepeated := strings.Contains(" "+strings.Join(fields, " "), " "+key+": ") || key == "name"
		if !isRepeated || o.IntN(20) == 0 {
			fields = append(fields, key+": "+value+" ,")
		}
	}
	if isPatch && o.IntN(10) == 0 {
		fields = append(fields, "$patch: "+o.pick("replace", "delete", "merge"))
	}
	return "{" + strings.Join(fields, " ") + "}"
}

func (o oddities) withOddSpec(kind string, isPatch bool) (string, func() *resource.Resource) {
	const anchors = "anchors: [&shared {a: b, c: d}, &word web]"
	text := fmt.Sprintf("apiVersion: v1\nkind: %s\n"+anchors+"\nmetadata: {name: web, labels: %s}\nspec: %s%s",
		kind, o.fields(0, isPatch), o.fields(3, isPatch), o.pick("", "", "", " # words", ` # {"$ref": "#/definitions/core.v1.PodSpec"}`))
	return text, reader(text)
}

// reader returns a function that reads an object anew each time, with the nodes that its aliases share.
func reader(text string) func() *resource.Resource {
	return func() *resource.Resource {
		node := kyaml.MustParse(text)
		if err := node.DeAnchor(); err != nil {
			panic(err)
		}
		return resourceOf(node.YNode())
	}
}

// pointer mostly leads to something in a tree.
func (o oddities) pointer(node *yaml.Node) string {
	if len(node.Content) == 0 || o.IntN(6) == 0 {
		return o.pick("", "", "/new", "/-", "/0", "/1", "/-1", "/9", "/a~1b", "/new/a")
	}
	if node.Kind == yaml.SequenceNode {
		i := o.IntN(len(node.Content))
		return fmt.Sprint("/", i, o.pointer(node.Content[i]))
	}
	key := 2 * o.IntN(len(node.Content)/2)
	return "/" + strings.ReplaceAll(node.Content[key].Value, "/", "~1") + o.pointer(node.Content[key+1])
}

// withOddMetadata writes an object whose metadata and images come in every shape.
func (o oddities) withOddMetadata() (string, func() *resource.Resource) {
	kind := o.pick("v1, kind: Pod", "v1, kind: Namespace", "v1, kind: Node", "apps/v1, kind: Deployment", "example.com/v1, kind: Bee",
		"rbac.authorization.k8s.io/v1, kind: RoleBinding", "apiregistration.k8s.io/v1, kind: APIService", "v1, kind: ''")
	const past = "internal.config.kubernetes.io/previous"
	annotations := o.pick("", "", "annotations: ,", "annotations: {},", "annotations: [a],", "annotations: "+o.fields(0, false)+",",
		"annotations: {internal.config.kubernetes.io/helm-generated: 'true'},",
		"annotations: {"+past+"Names: old, "+past+"Namespaces: 'x', "+past+"Kinds: Pod},")
	namespace := o.pick("", "", "namespace: "+o.scalar()+",", "namespace: shop,", "namespace: {a: b},")
	pod := o.pick(o.fields(2, false), o.scalar(), "{containers: [{image: web}]}", "{volumes: [{image: {reference: web}}]}", "{volumes: }")
	text := fmt.Sprintf("{anchors: [&shared {a: b}, &word web], apiVersion: %s, metadata: {%s name: %s, %s labels: {tier: %s}}, "+
		"subjects: [{name: default}], spec: %s }", kind, annotations, o.pick("web", "web", "db", "''"), namespace, o.pick("a", "b"),
		o.pick(pod, "{template: {spec: "+pod+" }}", "{template: "+pod+" }"))
	return text, reader(text)
}
