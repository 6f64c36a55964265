package predict

import (
	"cmp"
	"fmt"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
)

// forecast gathers what one predicted owner makes on one cluster.
type forecast struct {
	owner *model.Owner
	of    predictedID
	// on is the stage of the owner's own cluster, if this is for that one.
	on      *stage
	objects []model.Object
	notes   []model.Note
	// lacks is set if the cluster is not known to have all that the owner needs.
	lacks bool
}

// predictedID is a predicted owner as its controller names it.
type predictedID struct {
	holder *model.Owner
	id     model.OwnerID
}

type forecastKey struct {
	on *stage
	of predictedID
}

// forecastOf returns the forecast for a predicted owner. A new one is filed under its holder's repository.
// If the stage is not the holder's own, the owner takes its cluster from the stage.
func (p *predictor) forecastOf(on *stage, predicted *tool.Predicted, isOwn bool) *forecast {
	holder := predicted.Holder
	key := forecastKey{on, predictedID{holder, predicted.Owner.ID}}
	if known := p.byHolder[key]; known != nil {
		return known
	}
	if p.taken[holder.Repo] == nil {
		p.taken[holder.Repo] = model.TakenIDs{}
	}
	o := predicted.Owner
	o.ID, o.Notes = p.taken[holder.Repo].Take(o.ID), nil
	o.Repo, o.Path, o.Holder, o.Seeds, o.Revision = holder.Repo, holder.Path, holder.ID, holder.Seeds, holder.Revision
	o.Cluster, o.PlacedAt, o.Selection, o.Unreached = holder.Cluster, holder.PlacedAt, holder.Selection, holder.Unreached
	if holder.Cluster.Kind == model.Selected && on.place.Repo == holder.Repo || !isOwn && on.place.Name != "" {
		o.Cluster, o.Selection = on.place.Cluster, on.place.Selection
	}
	o.KeyCluster = o.Cluster
	if holder.IsPlaced() {
		o.Origins = holder.Origins
		if len(o.Origins) > 1 {
			o.Origins = seq.Filter(o.Origins, func(origin model.Origin) bool { return origin.Root == on.place.Root })
		}
	}
	o.SetContents(model.Contents{Includes: holder.Contents().Includes})
	f := &forecast{owner: &o, of: key.of}
	p.byHolder[key], p.forecasts = f, append(p.forecasts, f)
	p.result.appliers[&o], p.result.Owners[o.Repo] = cmp.Or(on.overlay, p.result.Applier(holder)), append(p.result.Owners[o.Repo], &o)
	return f
}

// addTentative adds some objects as Tentative, except those that the owner is already sure to make.
func (f *forecast) addTentative(objects []model.Object) {
	likeness := func(object model.Object) string { return fmt.Sprint(object.ID, object.Chain, object.Targets) }
	sure := seq.Set(seq.Map(f.objects, likeness))
	for _, object := range objects {
		if !sure[likeness(object)] {
			object.Traits |= model.Tentative
			f.objects = append(f.objects, object)
		}
	}
}

// noteBorrowing replaces the notes on what the owner lacks, once another cluster turns out to have it.
func (f *forecast) noteBorrowing() {
	f.notes = append(seq.Without(f.notes, func(note model.Note) bool { return note.Kind == model.Unrendered }), model.Note{
		Kind: model.Unrendered,
		Reason: "dibs cannot tell whether it is on the cluster that has its blueprint or template, " +
			"so a collision of what it stamps is only a warning",
		Remedy: "Give both one cluster name in .dibs.yaml: cluster for a whole repository, or paths under clusters.",
	})
}

func noteKey(note model.Note) string { return fmt.Sprint(note.Fault(), note.Object, note.At) }

// settle completes the predicted owner.
func (f *forecast) settle() {
	for i, note := range f.notes {
		if len(note.At) == 0 {
			f.notes[i].At = []model.Location{f.owner.At}
		}
	}
	f.owner.Notes = seq.DistinctBy(f.notes, noteKey)
	f.owner.SetObjects(f.objects)
}
