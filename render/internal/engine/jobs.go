package engine

import (
	"github.com/dibs/dibs/render/internal/manifest"
	"github.com/dibs/dibs/render/inventory"
)

// Plain reads YAML and JSON files as kubectl does.
type Plain struct {
	Files []string `json:"files"`
}

// Kustomize builds a kustomization.
type Kustomize struct {
	Dir string `json:"dir"`

	// Resources, if not nil, are the entries of a kustomization that is made up in Dir, in place of any that is there.
	// They are relative to Dir.
	Resources []string `json:"resources"`
	// Namespace, NamePrefix and NameSuffix replace the root kustomization's own, unless empty.
	Namespace  string `json:"namespace,omitempty"`
	NamePrefix string `json:"namePrefix,omitempty"`
	NameSuffix string `json:"nameSuffix,omitempty"`
	// Patches and Components are appended to the root's. Patches are entries of a kustomization's "patches".
	Patches    []map[string]any `json:"patches,omitempty"`
	Components []string         `json:"components,omitempty"`

	// Lenient reads Dir's own kustomization as Flux does: unknown fields are dropped, and it may be empty.
	Lenient bool `json:"lenient,omitempty"`
	// ServedAPIs gives the charts of helmCharts what a live cluster serves, as Argo CD does.
	ServedAPIs bool `json:"servedAPIs,omitempty"`

	// Hidden tells of files that the build must not see. Only a caller inside the worker can set it.
	Hidden func(path string) bool `json:"-"`
	// Docs are objects from an earlier render to build on, in place of Dir's kustomization. They keep their locations.
	Docs *Output `json:"-"`
}

// Helm renders a chart as "helm template --include-crds" does, less its test hooks.
type Helm struct {
	Dir string `json:"dir"`
	// Release defaults to the chart's name.
	Release string `json:"release,omitempty"`
	// Namespace is unknown if empty. Objects that name no namespace are left without one.
	Namespace string `json:"namespace,omitempty"`
	// Values come weakest first.
	Values []Values `json:"values,omitempty"`
	// FluxValues merges Values as helm-controller does. The last layer then holds the HelmRelease's inline values.
	FluxValues bool `json:"fluxValues,omitempty"`
	// ReplaceDefaults drops the chart's own values.yaml.
	ReplaceDefaults bool `json:"replaceDefaults,omitempty"`
	// Lacks, if set, tells of values that dibs does not have, and that excuse a failure which values could cure.
	Lacks *Lack `json:"lacks,omitempty"`
	// Guessed means that whoever installs the chart brings values that dibs does not know.
	Guessed     bool     `json:"guessed,omitempty"`
	SkipCRDs    bool     `json:"skipCRDs,omitempty"`
	SkipHooks   bool     `json:"skipHooks,omitempty"`
	KeepTests   bool     `json:"keepTests,omitempty"`
	KubeVersion string   `json:"kubeVersion,omitempty"`
	APIVersions []string `json:"apiVersions,omitempty"`
	// ServedAPIs adds what a live cluster serves to APIVersions. SkipDefaultAPIs leaves out Helm's own list,
	// which has no kinds, and has versions that Kubernetes has removed.
	ServedAPIs      bool `json:"servedAPIs,omitempty"`
	SkipDefaultAPIs bool `json:"skipDefaultAPIs,omitempty"`
	// PostRender, if set, says what kustomize goes on to read. It refuses a repeated map key or id.
	PostRender PostRender `json:"postRender,omitempty"`
}

// PostRender is Helm's strategy for handing a chart's hooks to a post-renderer.
type PostRender string

// Hooks go with the other objects, apart from them, or not at all.
const (
	PostRenderCombined PostRender = "combined"
	PostRenderSeparate PostRender = "separate"
	PostRenderNoHooks  PostRender = "nohooks"
)

// Stream returns which run of the post-renderer gets a templated object, 0 or 1, and false if none does.
func (p PostRender) Stream(body map[string]any) (stream int, ok bool) {
	isHook := manifest.Get(body, "metadata", "annotations", "helm.sh/hook") != nil
	if isHook && p != PostRenderCombined {
		return 1, p == PostRenderSeparate
	}
	return 0, p != ""
}

// Lack is why a chart's values may be incomplete, and what to do about it.
type Lack struct {
	Reason string `json:"reason"`
	Remedy string `json:"remedy"`
}

// Values is one layer of a chart's values. One of File, Text, Map, Set and SetString is set.
type Values struct {
	// File is a path in the chart's own tree.
	File string         `json:"file,omitempty"`
	Text string         `json:"text,omitempty"`
	Map  map[string]any `json:"map,omitempty"`
	// Set and SetString are arguments of --set and --set-string.
	Set       string `json:"set,omitempty"`
	SetString string `json:"setString,omitempty"`
	// At is where Text starts, if it is a file's whole content.
	At inventory.Location `json:"at,omitzero"`
}

// Jsonnet evaluates one file to an object or a list of objects, as Argo CD does.
type Jsonnet struct {
	File string `json:"file"`
	// Libs are import folders, from the tree's root.
	Libs    []string          `json:"libs,omitempty"`
	ExtStr  map[string]string `json:"extStr,omitempty"`
	ExtCode map[string]string `json:"extCode,omitempty"`
	TLAStr  map[string]string `json:"tlaStr,omitempty"`
	TLACode map[string]string `json:"tlaCode,omitempty"`
}

// TankaList finds the environments of a main.jsonnet, without rendering them. Its Data is a []Environment.
type TankaList struct {
	// Dir holds main.jsonnet, and Root is the Tanka project's root.
	Dir  string `json:"dir"`
	Root string `json:"root"`
	// Vars are given as external variables, and as those top-level arguments that the function has.
	Vars map[string]string `json:"vars,omitempty"`
}

// Environment is a Tanka environment.
type Environment struct {
	// Name is empty for a static environment.
	Name string `json:"name,omitempty"`
	// Keys holds each value that the label can take. It is empty without injectLabels.
	Keys    []string           `json:"keys,omitempty"`
	Cluster inventory.Cluster  `json:"cluster,omitzero"`
	At      inventory.Location `json:"at"`
	// Notes tell of a label that is random, or cannot be computed.
	Notes []inventory.Note `json:"notes,omitempty"`
}

// Tanka renders one environment.
type Tanka struct {
	TankaList
	Name string `json:"name,omitempty"`
}

// JobName implements Job.
func (Plain) JobName() string { return "plain" }

// JobName implements Job.
func (Kustomize) JobName() string { return "kustomize" }

// JobName implements Job.
func (Helm) JobName() string { return "helm" }

// JobName implements Job.
func (TankaList) JobName() string { return "tanka-list" }

// JobName implements Job.
func (Tanka) JobName() string { return "tanka" }
