// Package predict works out what controllers will make, on each cluster that has any of their objects.
//
// A controller is run on the owners that are surely on one cluster; all owners without a placement count as one more,
// but for overlays that each have their own templates or settings. If it passed over an owner that may be there too, it is
// run again with those, and what only that makes is tentative.
package predict

import (
	"cmp"
	"context"
	"slices"

	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/index"
	"github.com/dibs/dibs/internal/lookalike"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools"
)

// Prediction is what the controllers of one world will make. It is not safe for concurrent use.
type Prediction struct {
	// Owners holds the owners that stand for that, and Remarks what was found in templates. Both are by repository.
	Owners  map[string][]*model.Owner
	Remarks map[string][]model.Remark

	// appliers holds the ordinary owner behind each predicted one.
	appliers map[*model.Owner]*model.Owner
}

// Applier returns the ordinary owner behind a predicted one, and any other owner as it is.
func (p *Prediction) Applier(o *model.Owner) *model.Owner { return cmp.Or(p.appliers[o], o) }

// Site is what controllers are run on.
type Site struct {
	Views  []*index.View
	Scopes index.Scopes
	Judge  *lookalike.Judge
	Runner tool.Runner
}

// predictor is the work on one Prediction.
type predictor struct {
	site   Site
	result *Prediction
	// stages holds one for each cluster with work. overlays has the owners without a placement that get one each.
	stages   []*stage
	overlays map[*model.Owner]bool
	// definers has the owners of templates and settings.
	definers map[*model.Owner]bool

	forecasts []*forecast
	byHolder  map[forecastKey]*forecast
	// served is set for an owner if a cluster that it may be on has the blueprints and templates that it needs.
	served  map[predictedID]bool
	taken   map[string]model.TakenIDs
	remarks []model.Remark
}

// Run returns what the controllers will make.
func Run(ctx context.Context, site Site) (*Prediction, error) {
	result := &Prediction{map[string][]*model.Owner{}, map[string][]model.Remark{}, map[*model.Owner]*model.Owner{}}
	// The result must not depend on which repository is being checked.
	byRepo := func(a, b *index.View) int { return cmp.Compare(a.Index.Repo, b.Index.Repo) }
	site.Views = slices.SortedFunc(slices.Values(site.Views), byRepo)
	p := &predictor{
		site: site, result: result,
		byHolder: map[forecastKey]*forecast{}, served: map[predictedID]bool{}, taken: map[string]model.TakenIDs{},
	}
	p.findStages()
	for _, isWide := range []bool{false, true} {
		for _, on := range p.stages {
			on.isWide = isWide
			if err := p.runOn(ctx, on); err != nil {
				return nil, err
			}
		}
	}
	for _, f := range p.forecasts {
		if f.lacks && p.served[f.of] {
			f.noteBorrowing()
		}
		f.settle()
	}
	// Each cluster that has a template repeats the remarks on it.
	for _, remark := range seq.DistinctBy(p.remarks, func(r model.Remark) [2]any { return [2]any{r.Owner, noteKey(r.Note)} }) {
		result.Remarks[remark.Owner.Repo] = append(result.Remarks[remark.Owner.Repo], remark)
	}
	return result, nil
}

func (p *predictor) findStages() {
	var owners, definers []*model.Owner
	for _, view := range p.site.Views {
		owners = slices.Concat(owners, view.WithRole(tool.Request), view.WithRole(tool.Definition))
		definers = append(definers, view.WithRole(tool.Definition)...)
	}
	p.definers = seq.Set(definers)
	unplacedDefiners := seq.Without(definers, (*model.Owner).IsPlaced)
	p.overlays = seq.Set(seq.Filter(unplacedDefiners, func(o *model.Owner) bool {
		return slices.ContainsFunc(owners, func(other *model.Owner) bool { return !other.IsPlaced() && p.areAlternatives(o, other) })
	}))
	for _, o := range seq.Distinct(owners) {
		switch {
		case p.overlays[o]:
			p.stages = append(p.stages, &stage{predictor: p, overlay: o})
		case o.IsPlaced():
			p.addStages(o.Placements()...)
		default:
			p.addStages(model.Placement{})
		}
	}
}

func (p *predictor) areAlternatives(a, b *model.Owner) bool {
	return p.site.Judge.Resemble(a, b) == lookalike.Alternatives
}

func (p *predictor) addStages(places ...model.Placement) {
	for _, place := range places {
		if !slices.ContainsFunc(p.stages, func(known *stage) bool { return known.overlay == nil && isOneCluster(known.place, place) }) {
			p.stages = append(p.stages, &stage{predictor: p, place: place})
		}
	}
}

// isOneCluster is false for a selection and one cluster in it, because the selection may hold other clusters too.
func isOneCluster(a, b model.Placement) bool {
	isSelection := a.Kind == model.Selected || b.Kind == model.Selected
	return a == b || cluster.Relate(a, b) == cluster.Same && (!isSelection || a.Declared == b.Declared)
}

// runOn runs each controller on a stage. A later controller sees what the earlier ones have made there.
func (p *predictor) runOn(ctx context.Context, on *stage) error {
	var made []tool.Input
	for _, t := range tools.Controllers() {
		lacksHere := func(f *forecast) bool { return f.lacks && f.on == on }
		if on.isWide && (!on.hasDoubt || t.Controller.Borrows && !slices.ContainsFunc(p.forecasts, lacksHere)) {
			continue
		}
		prediction, err := t.Controller.Predict(ctx, newControllerView(t, on, made))
		if err != nil {
			return err
		}
		made = append(made, p.adopt(t.Controller, on, prediction)...)
	}
	return nil
}

// adopt takes in what a controller makes on a stage, and returns the objects for the next one, with all their fields.
func (p *predictor) adopt(controller *tool.Controller, on *stage, prediction tool.Prediction) (made []tool.Input) {
	for i := range prediction.Owners {
		predicted := &prediction.Owners[i]
		applier := p.result.Applier(predicted.Holder)
		isOwn := on.relationOf(applier) == cluster.Same && (on.overlay == nil || on.overlay == applier)
		if !isOwn && controller.Borrows && on.isWide {
			continue // The owner's own stage looks for what it lacks.
		}
		f := p.forecastOf(on, predicted, isOwn)
		switch {
		case isOwn && !on.isWide:
			f.on, f.objects, f.notes, f.lacks = on, predicted.Objects, predicted.Owner.Notes, predicted.Lacks
		case !isOwn, !controller.Borrows, f.lacks && !predicted.Lacks:
			f.addTentative(predicted.Objects)
		}
		p.served[f.of] = p.served[f.of] || !predicted.Lacks && (on.isWide || !isOwn)
		for _, object := range predicted.Objects {
			if body := predicted.Bodies[object.ID]; body != nil && !object.Traits.Has(model.RuntimeName) {
				made = append(made, tool.Input{Object: object, Owner: f.owner, Body: body})
			}
		}
	}
	if !on.isWide {
		p.remarks = append(p.remarks, prediction.Notes...)
	}
	return made
}
