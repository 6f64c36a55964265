package fleet

import (
	"cmp"
	"path"
	"strings"

	"github.com/dibs/dibs/internal/login"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/helm"
)

// release is one way in which a bundle comes out, with all that its owner needs.
type release struct {
	Job install `json:"job"`
	// Part names the customisations that apply.
	Part string `json:"part,omitempty"`
	// Name is empty if it is derived from a GitRepo's name, and that is not known.
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace"`
	Chart     string `json:"chart,omitempty"`
	Keeps     bool   `json:"keeps,omitempty"`
	// Line is the line of the fleet.yaml that decides the key, or 0.
	Line int `json:"line,omitempty"`
	// Folders holds the bundle's own, and those of its chart and its kustomization.
	Folders   []string         `json:"folders,omitempty"`
	Cluster   model.Cluster    `json:"cluster,omitzero"`
	Selection *model.Selection `json:"selection,omitempty"`
}

// plan returns the releases on some targets. With an error, it may still return some.
func (s *settings) plan(template install, in workspace, targets []target) (planned []release, _ error) {
	conditions, err := conditionsOf(targets, in.Groups)
	if err != nil {
		return nil, err
	}
	outcomes, err := s.customised(in.targeted(conditions), in.Groups)
	for _, o := range outcomes {
		for _, named := range o.byName() {
			r := s.release(template, named.chosen)
			r.Cluster, r.Selection = named.place()
			planned = append(planned, r)
		}
	}
	return planned, err
}

func (s *settings) release(job install, chosen []int) release {
	job.Chosen = chosen
	merged := job.options(s)
	names := seq.Map(s.layers(chosen)[1:], func(custom customisation) string { return string(custom.Name) })
	r := release{
		Job: job, Part: strings.Join(names, "+"), Namespace: merged.releaseNamespace(), Keeps: merged.KeepResources,
		Chart: login.Strip(cmp.Or(merged.Helm.Chart, merged.Helm.Repo)),
	}
	if !job.Guessed || merged.Helm.ReleaseName != "" || s.Name != "" {
		r.Name = job.releaseName(merged)
	}
	for _, keys := range [][]string{{"helm", "releaseName"}, {"name"}, {"namespace"}, {"defaultNamespace"}} {
		at, isSet := s.decidedAt(chosen, keys...)
		if isSet && s.node != nil {
			r.Line = cmp.Or(r.Line, at.Line)
		}
	}
	if dir := job.Folder.Dir; dir != "" {
		r.Folders = seq.Distinct([]string{dir, path.Join(dir, r.Chart), path.Join(dir, merged.Kustomize.Dir)})
	}
	return r
}

// deployment returns the release's owner, given the bundle's name and where it is defined.
func (r release) deployment(name string, at model.Location) tool.Deployment {
	at.Line = cmp.Or(r.Line, at.Line)
	owner := model.Owner{
		ID: model.OwnerID{Scheme: string(releaseKind), Name: name, Part: r.Part}, Tool: releaseKind,
		Path: cmp.Or(r.Job.Folder.Dir, path.Dir(at.Path)), At: at, Guessed: r.Job.Guessed, Chart: r.Chart,
		Cluster: r.Cluster, KeyCluster: model.Cluster{Hub: r.Cluster.Hub}, Selection: r.Selection,
		Prunes: true, Cascades: !r.Keeps,
	}
	if !tool.Unknown(r.Namespace) {
		owner.Namespace = r.Namespace
	}
	if r.Name != "" && !tool.Unknown(r.Namespace+r.Name) {
		owner.Keys = []model.Subject{helm.Key(r.Namespace, r.Name)}
	}
	return tool.Deployment{Owner: owner, Job: r.Job, KeyFollows: true}
}
