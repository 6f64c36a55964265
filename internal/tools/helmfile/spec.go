package helmfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/tool"
)

// The fields that some version of Helmfile takes. It refuses any other.
const (
	stateFields = ` apiVersions bases chart charts commonLabels context defaultInherit environments helmBinary helmDefaults helmfiles
		hooks kubeContext kubeVersion kustomizeBinary llm lockFilePath missingFileHandler missingFileHandlerConfig namespace releases
		repositories templates values `
	releaseFields = ` adopt apiVersions atomic cascade chart chartPath cleanupOnFail condition conditionTemplate createNamespace
		deleteTimeout deleteWait dependencies description devel directory disableAutoDetectedKubeVersionForDiff disableOpenAPIValidation
		disableValidation disableValidationOnInstall enableDNS env force forceConflicts forceGoGetter forceNamespace helmStuckGrace
		historyMax hooks inherit insecureSkipTLSVerify installed installedTemplate jsonPatches keyring kubeContext kubeVersion
		kubedogBurst kubedogQPS labels missingFileHandler missingFileHandlerConfig name namespace needs plainHttp postRenderer
		postRendererArgs recreatePods reuseValues rollbackOnFailure secrets serverSide set setString setTemplate skipDeps skipKinds
		skipRefresh skipSchemaValidation strategicMergePatches suppressDiff suppressOutputLineRegex syncReleaseLabels takeOwnership
		tillerNamespace tillerless timeout tls tlsCACert tlsCert tlsKey trackFailOnError trackFailedLogs trackKinds trackLogs trackMode
		trackResources trackTimeout transformers unitTests updateStrategy values valuesPathPrefix valuesTemplate verify verifyTemplate
		version wait waitForJobs waitRetries waitTemplate `
)

func isStateField(name string) bool { return slices.Contains(strings.Fields(stateFields), name) }

// place is a position in a loader's table of locations. The nodes of a state file have one in the place of their line,
// so that what is decoded from them can be merged with the fields of other files.
type place int

// placed is a value with its place.
type placed[T any] struct {
	Value T
	Place place
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (p *placed[T]) UnmarshalYAML(node *yaml.Node) error {
	p.Place = place(node.Line)
	return node.Decode(&p.Value)
}

// oneOrMore is a list that may be written as its only item.
type oneOrMore[T any] []T

// UnmarshalYAML implements yaml.Unmarshaler.
func (list *oneOrMore[T]) UnmarshalYAML(node *yaml.Node) error {
	return (&yaml.Node{Kind: yaml.SequenceNode, Content: itemsOf(node)}).Decode((*[]T)(list))
}

// state holds the fields of a state file that bear on what is installed.
type state struct {
	Bases              []placed[string]
	Values             []placed[any]
	Environments       map[string]environmentSpec
	Defaults           defaults `yaml:"helmDefaults"`
	Helmfiles          []nestedSpec
	Repositories       []repository
	Templates          map[string]releaseSpec
	DefaultInherit     oneOrMore[string] `yaml:"defaultInherit"`
	Releases           []releaseEntry
	Hooks              []any
	Namespace, Chart   string
	Context            placed[string]    `yaml:"kubeContext"`
	CommonLabels       map[string]string `yaml:"commonLabels"`
	APIVersions        []string          `yaml:"apiVersions"`
	KubeVersion        string            `yaml:"kubeVersion"`
	MissingFileHandler string            `yaml:"missingFileHandler"`
}

type defaults struct {
	Context      placed[string] `yaml:"kubeContext"`
	PostRenderer string         `yaml:"postRenderer"`
	Args         []placed[string]
	SkipCRDs     any `yaml:"skipCRDs"`
}

type environmentSpec struct {
	Values, Secrets    []placed[any]
	Context            placed[string] `yaml:"kubeContext"`
	MissingFileHandler string         `yaml:"missingFileHandler"`
	MergeStrategy      string         `yaml:"mergeStrategy"`
}

type repository struct {
	Name, URL string
	OCI       any
}

// nestedSpec is an entry of helmfiles.
type nestedSpec struct {
	Path               placed[string]
	Selectors          *[]string
	SelectorsInherited bool `yaml:"selectorsInherited"`
	Inherits           []string
	Values             []placed[any]
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (n *nestedSpec) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return node.Decode(&n.Path)
	}
	type fields nestedSpec
	return node.Decode((*fields)(n))
}

// releaseSpec is a release or a template of one. A switch is text, as it may be an unknown value.
type releaseSpec struct {
	Name, Namespace, Chart, Directory, Version string
	Installed, Condition                       string
	InstalledTemplate                          string         `yaml:"installedTemplate"`
	ConditionTemplate                          string         `yaml:"conditionTemplate"`
	Context                                    placed[string] `yaml:"kubeContext"`
	Labels                                     map[string]string
	Inherit                                    oneOrMore[inheritance]

	Values, Secrets    []placed[any]
	ValuesTemplate     []placed[any] `yaml:"valuesTemplate"`
	Set                []placed[assignment]
	SetString          []placed[assignment] `yaml:"setString"`
	SetTemplate        []placed[assignment] `yaml:"setTemplate"`
	ValuesPathPrefix   string               `yaml:"valuesPathPrefix"`
	MissingFileHandler string               `yaml:"missingFileHandler"`
	APIVersions        []string             `yaml:"apiVersions"`
	KubeVersion        string               `yaml:"kubeVersion"`

	JSONPatches                       []placed[any] `yaml:"jsonPatches"`
	MergePatches                      []placed[any] `yaml:"strategicMergePatches"`
	ForceNamespace                    string        `yaml:"forceNamespace"`
	PostRenderer                      string        `yaml:"postRenderer"`
	Transformers, Dependencies, Hooks []any
}

type inheritance struct {
	Template string
	Except   []string
}

type assignment struct {
	Name, Value, File string
	Values            []any
}

// releaseEntry is an item of releases. One that does not decode costs no other.
type releaseEntry struct {
	Spec  releaseSpec
	Place place
	// Stray is the first key that Helmfile does not know.
	Stray placed[string]
	Err   error
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (r *releaseEntry) UnmarshalYAML(node *yaml.Node) error {
	r.Place, r.Stray, r.Err = place(node.Line), strayKey(node, releaseFields), node.Decode(&r.Spec)
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Value == "name" {
			r.Place = place(pair[0].Line)
		}
	}
	return nil
}

func strayKey(node *yaml.Node, fields string) placed[string] {
	known := strings.Fields(fields)
	for pair := range slices.Chunk(node.Content, 2) {
		if key := pair[0]; node.Kind == yaml.MappingNode && key.Tag != "!!merge" && !slices.Contains(known, key.Value) {
			return placed[string]{key.Value, place(key.Line)}
		}
	}
	return placed[string]{}
}

// decode returns the documents of one part of a state file.
func (l *loader) decode(part rendered) (documents []state) {
	p := parseYAML(l.engine.withoutReferences(part.text))
	l.noteDamage(p, part)
	for _, document := range p.documents {
		walk(document, func(node *yaml.Node) {
			l.places = append(l.places, spot{part.at(node.Line), node.Value})
			node.Line = len(l.places)
		})
		var s state
		l.noteMisfit(document.Decode(&s), strayKey(document, stateFields), place(document.Line))
		for _, r := range s.Releases {
			l.noteMisfit(r.Err, r.Stray, r.Place)
		}
		documents = append(documents, s)
	}
	return documents
}

func (l *loader) noteDamage(p parsed, text rendered) {
	if p.lost != "" {
		l.lack(unknownFault(text.at(p.lostLine), "the result of this line", p.lost))
	}
	if p.err != nil {
		l.engine.fail(text.at(p.err.Line), "%s", syntaxReason(p.err))
	}
}

func syntaxReason(err *manifest.SyntaxError) string { return "the YAML does not parse: " + err.Cause }

// noteMisfit tells of a field that Helmfile does not have, or that has the wrong type. The decoder's words quote values.
func (l *loader) noteMisfit(err error, stray placed[string], whole place) {
	if stray.Place != 0 && !tool.Unknown(stray.Value) {
		l.engine.fail(l.at(stray.Place), "Helmfile has no field %.40q", stray.Value)
	}
	if err == nil {
		return
	}
	misfit := whole
	if typeError, ok := errors.AsType[*yaml.TypeError](err); ok {
		_, _ = fmt.Sscanf(typeError.Errors[0], "line %d:", &misfit) // Else the whole is blamed.
	}
	if misfit > 0 && tool.Unknown(l.places[misfit-1].text) {
		l.lack(unknownFault(l.at(misfit), "this field", l.places[misfit-1].text))
	} else {
		l.engine.fail(l.at(misfit), "this is not the type of value that Helmfile takes here")
	}
}

// spot is where a node was written, and the text of one that is a scalar.
type spot struct {
	at   model.Location
	text string
}

func (l *loader) at(p place) model.Location {
	if p == 0 {
		return model.Location{}
	}
	return l.places[p-1].at
}
