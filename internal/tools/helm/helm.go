// Package helm renders charts with Helm's own template engine.
package helm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"path"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	helmengine "helm.sh/helm/v4/pkg/engine"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// Render renders a chart. A broken one yields one note, and the objects of the templates that still render.
func Render(fs *vfs.FS, job Job) tool.Output {
	r := &release{job: job, loader: &loader{fs: fs}}
	output, err := r.render()
	r.fail(err)
	if err != nil {
		output.Docs = renderBare(fs, job, err)
	}
	missing := seq.Filter(job.Values, func(layer Values) bool { return layer.Missing != nil })
	switch {
	case len(missing) > 0: // Any other failure may be caused by that.
		output.Notes = []model.Note{*missing[0].Missing}
	case r.failure != nil:
		output.Notes = []model.Note{r.note(r.failure)}
	}
	output.Notes = append(output.Notes, r.loader.gaps...)
	output.SameForDeployers = job.TryServedAPIs && output.Notes == nil && fs.MaySpeculate() && r.ignoresServedAPIs()
	return output
}

// release is one chart with its values.
type release struct {
	job    Job
	loader *loader
	root   *source
	layers []*layer
	// values are those of all layers, without the chart's own.
	values map[string]any

	// chart holds the enabled dependencies, under their aliases.
	chart        *chart.Chart
	sources      map[*common.File]*source
	templates    map[string]*template
	capabilities *common.Capabilities
	defines      map[string]string
	// absent names the enabled dependencies that are not at hand.
	absent []string
	// running holds the files that are being executed, outermost first. Only executeRest keeps it.
	running []string
	// failure is the first error.
	failure error
	// runs holds each execution of the templates so far. One that failed has no texts.
	runs []*run
}

// template is a file of an enabled chart.
type template struct {
	file   *common.File
	source *source
	chart  *chart.Chart
	heads  []*head
	// whole is the head for which all of the file may shape a name.
	whole *head
	// outlined is set if the file fails, and Helm has been given its outline instead.
	outlined bool
}

// key is Helm's name for the template.
func (t *template) key() string { return path.Join(t.chart.ChartFullPath(), t.file.Name) }

func (t *template) at(line int) model.Location { return t.source.folder.at(t.file.Name, line) }

func (t *template) hasActions() bool { return bytes.Contains(t.file.Data, []byte("{{")) }

func (r *release) render() (tool.Output, error) {
	err := r.prepare()
	r.fail(r.loader.salvage.failure)
	if err != nil {
		return tool.Output{}, err
	}
	first, err := r.executeRest()
	if err != nil {
		return tool.Output{}, err
	}
	objects, notes, err := r.objects(first.texts)
	if err != nil {
		return tool.Output{}, err
	}
	output := tool.Output{Docs: r.crds(), Notes: notes}
	r.locate(objects, first.values)
	r.markRuntimeNames(objects, first)
	if r.failure != nil || len(r.absent) > 0 {
		objects = slices.DeleteFunc(objects, (*object).hasHole)
	}
	if r.loader.salvage.failure != nil || len(r.absent) > 0 {
		objects = r.sureObjects(objects, first.values)
	}
	r.refuseRepeatedIDs(objects)
	for _, object := range objects {
		output.Docs = append(output.Docs, object.Doc)
	}
	return output, nil
}

func (r *release) prepare() (err error) {
	r.root, err = r.loader.open(r.loader.fs, r.job.Dir, 0)
	if err != nil {
		return err
	}
	if r.root.chart.Metadata.Type == "library" {
		return r.root.fault("type", errors.New("a library chart cannot be installed"))
	}
	if r.job.ReplaceDefaults {
		r.root.chart.Values, r.root.defaults = map[string]any{}, nil
	}
	r.layers, r.values, err = r.loader.readLayers(r.job)
	if err != nil {
		return err
	}
	if err = r.assemble(); err != nil {
		return err
	}
	if err = r.loadFiles(); err != nil {
		return err
	}
	r.capabilities, err = r.cluster()
	return err
}

// run is one execution of all templates.
type run struct {
	*chance
	values map[string]any
	// texts holds each template's output, under Helm's name for the template.
	texts map[string]string
}

// execute runs the templates. Two variants differ in all that is known only at install time.
func (r *release) execute(variant int) (*run, error) {
	options := common.ReleaseOptions{
		Name:      cmp.Or(r.job.Release, r.chart.Name()),
		Namespace: cmp.Or(r.job.Namespace, placeholder(variant)),
		Revision:  1,
		IsInstall: true,
	}
	// The schema is skipped because Helm would fetch what it refers to.
	top, err := util.ToRenderValuesWithSchemaValidation(r.chart, r.values, options, r.capabilities, true)
	if err != nil {
		return nil, r.valuesFault(err)
	}
	seed := crc32.ChecksumIEEE([]byte(r.chart.Name() + " " + r.job.Release + " " + r.job.Namespace))
	result := &run{chance: &chance{seed: seed, variant: variant, given: map[string]bool{}}}
	r.runs = append(r.runs, result)
	values, _ := top["Values"].(common.Values)
	result.values = clone(values) // templates can change theirs
	refusal := &refusal{}
	funcs := result.funcs()
	funcs["fail"], funcs["required"] = refusal.fail, refusal.required
	funcs[enterFunc] = func(name string) string { r.running = append(r.running, name); return "" }
	funcs[leaveFunc] = func() string { r.running = r.running[:max(len(r.running)-1, 0)]; return "" }
	result.texts, err = helmengine.Engine{CustomTemplateFuncs: funcs}.RenderWithContext(context.Background(), r.chart, top)
	if err != nil {
		return nil, r.templateFault(err, refusal.message, result.values)
	}
	return result, nil
}

// Job renders a chart as "helm template --include-crds" does, less its test hooks.
type Job struct {
	Dir string `json:"dir"`
	// Release defaults to the chart's name.
	Release string `json:"release,omitempty"`
	// Namespace is unknown if empty. Objects that name no namespace are left without one.
	Namespace string `json:"namespace,omitempty"`
	// Values come weakest first.
	Values []Values `json:"values,omitempty"`
	// InlineLast merges Values as helm-controller does. The last layer then holds the HelmRelease's inline values.
	InlineLast bool `json:"fluxValues,omitempty"`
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
	// TryServedAPIs asks whether ServedAPIs would make no difference. The answer is the output's SameForDeployers.
	TryServedAPIs bool `json:"-"`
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

// Values is one layer of a chart's values. One of File, Text, Map, Set, SetString and Missing is set.
type Values struct {
	// File is a path in the chart's own tree.
	File string         `json:"file,omitempty"`
	Text string         `json:"text,omitempty"`
	Map  map[string]any `json:"map,omitempty"`
	// Set and SetString are arguments of --set and --set-string.
	Set       string `json:"set,omitempty"`
	SetString string `json:"setString,omitempty"`
	// Missing tells of a layer that is not at hand. It becomes the chart's note.
	Missing *model.Note `json:"missing,omitempty"`
	// At is where Text starts, if it is a file's whole content.
	At model.Location `json:"at,omitzero"`
}

// JobName implements tool.Job.
func (Job) JobName() string { return "helm" }
