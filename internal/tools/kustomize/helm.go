package kustomize

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/helm"
)

// chartEntry is one entry of helmCharts.
type chartEntry struct {
	types.HelmChart
	home string
	at   model.Location
	also []model.Location
}

// chartLines returns the lines of a helmCharts entry that can shape its objects' ids.
func (f *folder) chartLines(index int) (lines []model.Location) {
	for _, key := range []string{"valuesInline", "namespace", "releaseName"} {
		if node, _ := manifest.Descend(f.node, "helmCharts", index, key); node != nil {
			lines = append(lines, f.at("helmCharts", index, key))
		}
	}
	return lines
}

// inflate adds a chart's objects. kustomize would run the helm program for this.
func (b *build) inflate(f *folder, entry chartEntry, objects *set) error {
	if strings.Contains(entry.NameTemplate, "{{") && entry.ReleaseName == "" {
		return tool.Unavailable("Set releaseName", "the release name of chart %s comes from a nameTemplate", entry.Name)
	}
	tree, dir, err := f.findChart(entry)
	if err != nil {
		return err
	}
	b.chartsRendered++
	job := helm.Job{
		Dir: dir, Release: cmp.Or(entry.ReleaseName, entry.NameTemplate, "release-name"), Namespace: entry.Namespace,
		SkipCRDs: !entry.IncludeCRDs, SkipHooks: entry.SkipHooks, KeepTests: !entry.SkipTests,
		KubeVersion: entry.KubeVersion, APIVersions: entry.ApiVersions,
		ServedAPIs: b.job.ServedAPIs && len(entry.ApiVersions) == 0,
	}
	job.TryServedAPIs = b.job.mayBeShared && !b.chartsMayDiffer
	also := append(slices.Clone(entry.also), entry.at)
	if job.Namespace == "" {
		var at model.Location
		job.Namespace, at = f.chartNamespace()
		also = append(also, at)
	}
	if job.Values, err = f.chartValues(entry, tree, dir); err != nil {
		return err
	}
	rendered := helm.Render(tree, job)
	if !rendered.SameForDeployers {
		b.chartsMayDiffer = true
	}
	for _, doc := range b.absorbNotes(rendered, entry.at) {
		o := fromDoc(doc)
		o.also = append(o.also, also...)
		if err := o.res.PipeE(kyaml.SetAnnotation(konfig.HelmGeneratedAnnotation, "true")); err != nil {
			return err
		}
		objects.list = append(objects.list, o)
		if err := b.count(1); err != nil {
			return err
		}
	}
	return nil
}

// findChart looks where kustomize would have put a chart that it pulled, and then asks for the download.
func (f *folder) findChart(entry chartEntry) (*vfs.FS, string, error) {
	if entry.Name == "" {
		return nil, "", errors.New("the chart has no name")
	}
	home := cmp.Or(entry.home, types.HelmDefaultHome)
	if entry.Repo != "" && entry.Version != "" {
		home = path.Join(home, entry.Name+"-"+entry.Version)
	}
	dir, err := f.resolve(path.Join(home, entry.Name))
	switch {
	case err == nil && f.fs.Stat(dir) == vfs.Dir:
		return f.fs, dir, nil
	case entry.Repo != "":
		tree, err := f.fs.Remote(vfs.Remote{Kind: vfs.Chart, URL: entry.Repo, Name: entry.Name, Ref: entry.Version}, entry.at)
		return tree, ".", err
	case err != nil:
		return nil, "", err
	}
	return nil, "", tool.Unavailable("Commit the chart, or set repo", "the chart %s is not in Git, and its entry names no repo", dir)
}

// chartValues returns an entry's values, weakest first.
func (f *folder) chartValues(entry chartEntry, chart *vfs.FS, dir string) ([]helm.Values, error) {

	var layers []helm.Values
	addFile := func(name string) {
		file, err := f.open(name, entry.at)
		if err != nil {
			note := tool.Failure(err)
			note.Reason = scrub(note.Reason)
			layers = append(layers, helm.Values{Missing: &note})
		} else if len(file.text) > 0 {
			layers = append(layers, helm.Values{Text: string(file.text), At: file.at(1)})
		}
	}
	inline := len(entry.ValuesInline) > 0
	if entry.ValuesFile != "" && (!inline || entry.ValuesMerge != "replace") {
		addFile(entry.ValuesFile)
	}
	withoutNulls := manifest.Overlay(nil, entry.ValuesInline) // kustomize's merge drops them before Helm sees them.
	switch mode := cmp.Or(entry.ValuesMerge, "override"); {
	case mode != "override" && mode != "merge" && mode != "replace":
		return nil, fmt.Errorf("valuesMerge of chart %s must be merge, override or replace", entry.Name)
	case !inline:
	case mode == "replace":
		layers = []helm.Values{{Map: entry.ValuesInline}}
	case mode == "override":
		layers = append(layers, helm.Values{Map: withoutNulls})
	default:
		if own := path.Join(dir, "values.yaml"); entry.ValuesFile == "" && chart.Stat(own) == vfs.File {
			layers = []helm.Values{{File: own}}
		}
		layers = slices.Insert(layers, 0, helm.Values{Map: withoutNulls})
	}
	for _, name := range entry.AdditionalValuesFiles {
		addFile(name)
	}
	return layers, nil
}
