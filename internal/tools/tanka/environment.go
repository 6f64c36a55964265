package tanka

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// environment is Tanka's Environment. Its JSON form is what Jsonnet sees as tk.env.
type environment struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name      string            `json:"name,omitempty"`
		Namespace string            `json:"namespace,omitempty"`
		Labels    map[string]string `json:"labels,omitempty"`
	} `json:"metadata"`
	Spec struct {
		APIServer        string   `json:"apiServer,omitempty"`
		ContextNames     []string `json:"contextNames,omitempty"`
		Namespace        string   `json:"namespace"`
		DiffStrategy     string   `json:"diffStrategy,omitempty"`
		ApplyStrategy    string   `json:"applyStrategy,omitempty"`
		InjectLabels     bool     `json:"injectLabels,omitempty"`
		LabelFields      []string `json:"tankaEnvLabelFromFields,omitempty"`
		ResourceDefaults struct {
			Annotations map[string]string `json:"annotations,omitempty"`
			Labels      map[string]string `json:"labels,omitempty"`
		} `json:"resourceDefaults"`
		ExpectVersions struct {
			Tanka string `json:"tanka,omitempty"`
		} `json:"expectVersions"`
		Implementation string `json:"exportJsonnetImplementation,omitempty"`
	} `json:"spec"`

	// at declares the environment. The other two are lines of spec.json, if it has those fields.
	at, namespaceAt, labelFieldsAt model.Location
	// steps lead to an inline environment, and dataKey is its field with the objects.
	steps   steps
	dataKey string
	// plainlyNamed is set if "metadata" and "name" are in lower case there.
	plainlyNamed bool
}

// readStatic reads spec.json. Without one, the error is fs.ErrNotExist.
func readStatic(tree *vfs.FS, job ListJob) (*environment, error) {
	name := path.Join(job.Dir, specFile)
	text, err := tool.ReadText(tree, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var env *environment
	if err == nil {
		env, err = parseEnvironment(text, within(job.Root, path.Join(job.Dir, mainFile)))
	}
	if err != nil {
		return nil, jsonFault(tree, name, text, err)
	}
	env.Metadata.Name = within(job.Root, job.Dir)
	nodes, _ := manifest.Documents(text)
	find := func(field string) model.Location {
		for _, root := range nodes {
			if node, line := manifest.Descend(root, "spec", field); node != nil {
				return tree.At(name, line)
			}
		}
		return model.Location{}
	}
	env.at = cmp.Or(find("injectLabels"), tree.At(name, 1))
	env.namespaceAt, env.labelFieldsAt = find("namespace"), find("tankaEnvLabelFromFields")
	return env, nil
}

// parseEnvironment reads an environment whose main.jsonnet is at the given path from the project's root.
func parseEnvironment(text []byte, entrypoint string) (*environment, error) {
	env := &environment{APIVersion: "tanka.dev/v1alpha1", Kind: "Environment"}
	env.Spec.Namespace = "default"
	var top map[string]json.RawMessage
	if err := cmp.Or(json.Unmarshal(text, env), json.Unmarshal(text, &top)); err != nil {
		return nil, explainJSON(err)
	}
	// Tanka gives up on its own rewrites once it has used a legacy key.
	legacy := false
	adopt := func(key string, field *string) bool {
		used := *field == "" && top[key] != nil && json.Unmarshal(top[key], field) == nil
		legacy = legacy || used
		return used
	}
	adopt("namespace", &env.Spec.Namespace)
	adopt("server", &env.Spec.APIServer)
	if team, set := env.Metadata.Labels["team"]; !set && adopt("team", &team) {
		if env.Metadata.Labels == nil {
			env.Metadata.Labels = map[string]string{}
		}
		env.Metadata.Labels["team"] = team
	}
	if !legacy {
		env.Metadata.Namespace, env.Spec.APIServer = entrypoint, withScheme(env.Spec.APIServer)
	}
	return env, nil
}

func withScheme(server string) string {
	if server != "" && strings.Index(server, "://") < 1 {
		return "https://" + server
	}
	return server
}

const notJSON = "not valid JSON: "

// jsonError is an error of encoding/json in words that name no Go type.
type jsonError struct {
	text   string
	offset int64
}

func (e *jsonError) Error() string { return e.text }

func explainJSON(err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return &jsonError{notJSON + syntax.Error(), syntax.Offset}
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kind, _, _ := strings.Cut(mismatch.Value, " ")
		return &jsonError{fmt.Sprintf("%s cannot be a JSON %s", cmp.Or(mismatch.Field, "the content"), kind), mismatch.Offset}
	}
	return err
}

// jsonFault locates an error in a JSON file.
func jsonFault(tree *vfs.FS, name string, text []byte, err error) error {
	line := 1
	if inJSON, ok := errors.AsType[*jsonError](err); ok {
		line += bytes.Count(text[:max(min(inJSON.offset, int64(len(text)))-1, 0)], []byte("\n"))
		if slip := manifest.Slip(text, line, line); slip != nil && strings.HasPrefix(inJSON.text, notJSON) {
			err = errors.New(notJSON + slip.Cause)
		}
	}
	if !strings.HasPrefix(err.Error(), name) {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return tool.ErrorAt(tree.At(name, line), "%w", err)
}

// describe returns what is known of the environment without its objects.
func (env *environment) describe(name string) Environment {
	described := Environment{Name: name, At: env.at}
	if env.Spec.APIServer != "" {
		described.Cluster = model.Cluster{Declared: withScheme(env.Spec.APIServer), Kind: model.APIServer}
	} else if len(env.Spec.ContextNames) > 0 && env.Spec.ContextNames[0] != "" {
		described.Cluster = model.Cluster{Declared: env.Spec.ContextNames[0], Kind: model.Context}
	}
	at := cmp.Or(env.labelFieldsAt, env.at)
	keys, random, err := env.keys()
	described.Keys = keys
	if err != nil {
		described.Notes = append(described.Notes, tool.Failure(err, at))
	}
	if random != "" {
		described.Notes = append(described.Notes, model.Note{
			Kind: model.RandomKey,
			Reason: fmt.Sprintf("Tanka ignores the key in %s and takes any one value of that map for each object, "+
				"so the objects get different %s labels", random, environmentVar),
			Remedy: `Give the environment a folder of its own, or set tankaEnvLabelFromFields to [".metadata.name", ".spec.namespace"]`,
			At:     []model.Location{at},
		})
	}
	return described
}

// complete gives an object the namespace, labels and annotations that Tanka adds.
func (env *environment) complete(doc *manifest.Doc, keys []string) {
	metadata, id := manifest.Map(doc.Body, "metadata"), manifest.ID(doc.Body)
	namespaced := !clusterWide(id.Kind)
	if override, ok := manifest.Map(metadata, "annotations")["tanka.dev/namespaced"]; ok {
		namespaced = override == "true"
		// The annotation tells the scope of a custom kind only: that of Kubernetes' own is known.
		custom := strings.Contains(id.Group, ".") && !strings.HasSuffix(id.Group, ".k8s.io")
		if override == "false" && custom && id.Namespace == model.UnknownNamespace {
			doc.Traits |= model.ClusterScoped
		}
	}
	if _, named := metadata["namespace"].(string); namespaced && !named && env.Spec.Namespace != "" {
		metadata["namespace"] = env.Spec.Namespace
		doc.Also = append(doc.Also, manifest.Places(env.namespaceAt)...)
	}
	if len(manifest.Map(metadata, "annotations")) == 0 {
		delete(metadata, "annotations")
	}
	if len(keys) > 0 {
		section(metadata, "labels")[environmentVar] = keys[0]
	}
	defaults := env.Spec.ResourceDefaults
	for name, values := range map[string]map[string]string{"labels": defaults.Labels, "annotations": defaults.Annotations} {
		for key, value := range values {
			if fields := section(metadata, name); fields[key] == nil {
				fields[key] = value
			}
		}
	}
}

func section(metadata map[string]any, name string) map[string]any {
	if manifest.Map(metadata, name) == nil {
		metadata[name] = map[string]any{}
	}
	return manifest.Map(metadata, name)
}

// clusterWide is Tanka's own list, which goes by kind alone and lacks many.
func clusterWide(kind string) bool {
	switch kind {
	case "APIService", "CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding", "ComponentStatus", "CSIDriver", "CSINode",
		"CustomResourceDefinition", "MutatingWebhookConfiguration", "Namespace", "Node", "NodeMetrics", "PersistentVolume",
		"PodSecurityPolicy", "PriorityClass", "RuntimeClass", "SelfSubjectAccessReview", "SelfSubjectRulesReview", "StorageClass",
		"SubjectAccessReview", "TokenReview", "ValidatingWebhookConfiguration", "VolumeAttachment":
		return true
	}
	return false
}

const (
	keyLength = 48
	// maxKeys bounds the candidates of a random key, which multiply with each field.
	maxKeys = 256
)

// keys returns each value that the environment's label can take, and the first field that makes it random.
func (env *environment) keys() (keys []string, random string, err error) {
	if !env.Spec.InjectLabels {
		return nil, "", nil
	}
	fields := env.Spec.LabelFields
	if len(fields) == 0 {
		fields = []string{".metadata.name", ".metadata.namespace"}
	}
	texts := []string{""}
	for _, field := range fields {
		values, failure := fieldValues(reflect.ValueOf(*env), strings.Split(strings.TrimPrefix(field, "."), "."))
		if failure != nil {
			return nil, "", fmt.Errorf("tankaEnvLabelFromFields: %s %w", field, failure)
		}
		if random == "" && len(values) > 1 {
			random = field
		}
		if len(texts)*len(values) > maxKeys {
			values = values[:maxKeys/len(texts)]
			err = tool.Unavailable("Do not use labels or annotations in tankaEnvLabelFromFields",
				"the environment's label can take more than %d values, and not all of them are compared", maxKeys)
		}
		texts = extend(texts, values)
	}
	for _, text := range texts {
		sum := sha256.Sum256([]byte(text[len(":"):]))
		keys = append(keys, hex.EncodeToString(sum[:])[:keyLength])
	}
	slices.Sort(keys)
	return slices.Compact(keys), random, err
}

func extend(texts, values []string) (longer []string) {
	for _, text := range texts {
		for _, value := range values {
			longer = append(longer, text+":"+value)
		}
	}
	return longer
}

// fieldValues returns what Tanka may read at a path. In a map it ignores the key, and takes any value.
func fieldValues(value reflect.Value, keys []string) ([]string, error) {
	switch kind := value.Kind(); {
	case len(keys) == 0 && kind == reflect.String:
		return []string{value.String()}, nil
	case len(keys) == 0 && kind == reflect.Bool:
		return []string{strconv.FormatBool(value.Bool())}, nil
	case len(keys) == 0:
		return nil, errors.New("is a list or a map, not a value")
	case kind == reflect.Map && value.Len() == 0:
		return nil, errors.New("reads an empty map, on which Tanka crashes")
	case kind == reflect.Map && len(keys) == 1:
		fields, _ := value.Interface().(map[string]string)
		return slices.Compact(slices.Sorted(maps.Values(fields))), nil
	case kind == reflect.Map:
		return nil, errors.New("has a dot in a map key, which Tanka cannot read")
	case kind == reflect.Struct:
		for field, inner := range value.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.IsExported() && name == keys[0] {
				return fieldValues(inner, keys[1:])
			}
		}
		if keys[0] == "data" && value.Type() == reflect.TypeFor[environment]() {
			return nil, tool.Unavailable("Name fields of metadata or spec",
				"lies in the environment's data, which dibs does not read for a key")
		}
	}
	return nil, errors.New("is not a field of an environment")
}
