package graph

import (
	"cmp"
	"slices"

	"github.com/dibs/dibs/internal/job"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools"
)

// Planned is an owner as the graph has decided it. With the result of its task, it makes the whole owner.
type Planned struct {
	// Owner has no objects yet, and only the notes of its declaration.
	Owner  model.Owner `json:"owner"`
	Yields bool        `json:"yields,omitzero"`
	// Covered lists the files of a guessed owner that others deploy.
	Covered []string `json:"covered,omitempty"`
	// Later holds the notes on what its objects declare, and Assumed what those went without.
	Later   []model.Note       `json:"later,omitempty"`
	Assumed []model.Assumption `json:"assumed,omitempty"`
	// Outline sums up all that the graph saw of the result.
	Outline string `json:"outline"`

	Task   job.Task    `json:"-"`
	Result *job.Result `json:"-"`
}

func (n *node) planned(asked Asked) *Planned {
	owner := n.Owner
	owner.SetContents(model.Contents{})
	return &Planned{
		Owner: owner, Yields: n.yields, Covered: n.covered, Later: n.links.notes, Assumed: n.links.assumed,
		Outline: n.outline.digest(asked), Task: n.task, Result: n.result,
	}
}

// OutlineHolds reports whether the graph would see in p.Result what it saw when it planned the owner.
func (b *Builder) OutlineHolds(p *Planned, asked Asked) bool {
	filled := b.fill(p.Owner, p.Yields, p.Result)
	return outlineOf(&filled, p.Result).digest(asked) == p.Outline
}

// Finish returns the whole owner.
func (b *Builder) Finish(p *Planned) model.Owner {
	o := b.fill(p.Owner, p.Yields, p.Result)
	o.Notes = append(o.Notes, p.Later...)
	if o.FromDump {
		tool.Excuse(&tool.Output{Notes: o.Notes}, "only a dump of live objects defines it, and it does not render", dumpRemedy)
	}
	o.Drop(func(at model.Location) bool { return at.Repo == o.Repo && slices.Contains(p.Covered, at.Path) })
	if p.Result == nil {
		return o
	}
	kind := tools.Kind(o.Tool)
	contents := model.Contents{Objects: o.Objects(), Includes: p.Result.Includes}
	if !kind.Loose {
		contents.Reads = filesBeside(contents.Objects, p.Result.Files, o.Repo)
	}
	if kind.Rekey != nil && len(o.Keys) > 0 {
		contents.Job = p.Task.Job
	}
	// Deployers have had their turn, and what they read may be secret values in plain text.
	for i, object := range contents.Objects {
		contents.Objects[i].Bodies = slices.Clone(object.Bodies)
		for j, body := range object.Bodies {
			if tools.IsDeployers(body) {
				contents.Objects[i].Bodies[j] = model.Body{Tool: body.Tool}
			}
		}
	}
	o.SetContents(contents)
	return o
}

// filesBeside returns the sorted files of the own repository that were read, and that no object points to.
func filesBeside(objects []model.Object, read []model.Location, repo string) (paths []string) {
	located := filesOf(objects)
	for _, file := range read {
		if file.Repo == "" && !slices.Contains(located, model.Location{Repo: repo, Path: file.Path}) {
			paths = append(paths, file.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// fill gives an owner the objects and notes of its result, which may be nil.
func (b *Builder) fill(o model.Owner, yields bool, result *job.Result) model.Owner {
	var objects []model.Object
	if result != nil {
		o.Revision, objects = result.Past.Revision, onItsSide(&o, slices.Clone(result.Objects))
		o.Follows = cmp.Or(o.Follows, result.Follows)
		o.Notes = slices.Concat(o.Notes, b.Runner.Notes(result))
	}
	for i := range objects {
		object := &objects[i]
		object.ID, object.At, object.Also = inNamespaceOf(&o, object.ID), b.place(object.At, o.At), b.placeAll(object.Also, o.At)
		object.Traits, object.Marks = traitsOf(&o, object), nil
		if yields {
			object.Traits |= model.Yields | model.Spared
		}
	}
	o.SetContents(model.Contents{Objects: objects})

	o.Notes = b.placeNotes(o.Notes, o.At)
	for i, note := range o.Notes {
		o.Notes[i].Object = inNamespaceOf(&o, note.Object)
	}
	if yields { // It is not applied from here, so its faults break nothing.
		tool.Excuse(&tool.Output{Notes: o.Notes},
			"nothing here applies the object that defines it, and it does not render", "Correct or remove that definition")
	}
	b.dropIgnored(&o)
	if !o.Guessed && tools.Kind(o.Tool).Loose && o.Size+len(o.Notes) == 0 && !b.Config.Ignores(o.Path) {
		o.Notes = []model.Note{{
			Kind: model.Unrendered, Reason: o.Path + " holds no chart, kustomization or manifest of its own",
			Remedy: "Correct the `deploys` entry, or give each subfolder its own", At: []model.Location{o.At},
		}}
	}
	return o
}

// traitsOf returns an object's traits, with those that it has because this owner applies it.
func traitsOf(o *model.Owner, object *model.Object) model.Traits {
	traits := object.Traits | object.Marks[o.Tool]
	if o.Guessed {
		for kind, marked := range object.Marks {
			traits |= marked & tools.Kind(kind).Prunes.Presumed
		}
	}
	rules := &tools.Kind(o.Tool).Prunes
	if traits.Has(rules.Untracked) || rules.UntrackedKinds != nil && slices.Contains(rules.UntrackedKinds, object.ID.GroupKind()) {
		traits |= model.Spared
	}
	return traits
}

func inNamespaceOf(o *model.Owner, id model.ID) model.ID {
	if id.Namespace == model.UnknownNamespace && o.Namespace != "" {
		id.Namespace = o.Namespace
	}
	return id
}

// place completes a location from a render. One without a path lies in downloaded content.
func (b *Builder) place(at, fallback model.Location) model.Location {
	if at.Path == "" {
		at = fallback
	}
	at.Repo, at.Line = cmp.Or(at.Repo, b.Runner.Repo.Name), max(at.Line, 1)
	return at
}

func (b *Builder) placeAll(places []model.Location, fallback model.Location) []model.Location {
	return seq.Map(places, func(at model.Location) model.Location { return b.place(at, fallback) })
}

// placeNotes returns a copy of some notes, each with a location and without credentials.
func (b *Builder) placeNotes(notes []model.Note, fallback model.Location) []model.Note {
	notes = job.WithoutLogins(notes)
	for i, note := range notes {
		if len(note.At) == 0 {
			note.At = []model.Location{fallback}
		}
		notes[i].At = b.placeAll(note.At, fallback)
	}
	return notes
}

// dropIgnored removes the objects and notes that lie in ignored files. Such a file cannot fail the check,
// but if it breaks the render of an owner that is not ignored, that owner is unrendered.
func (b *Builder) dropIgnored(o *model.Owner) {
	ignored := func(at model.Location) bool { return at.Repo == o.Repo && b.Config.Ignores(at.Path) }
	needsAll := !tools.Kind(o.Tool).Loose && !ignored(o.At) && !b.Config.Ignores(o.Path)
	var fatal []model.Note
	for _, note := range o.Notes {
		stops := o.Size == 0 || note.File == ""
		if needsAll && stops && note.Kind == model.RenderError && ignored(note.At[0]) {
			note.Kind, note.Remedy = model.Unrendered, "Correct that file: it is ignored, but this owner needs it"
			fatal = append(fatal, note)
		}
	}
	o.Drop(ignored)
	o.Notes = append(o.Notes, fatal...)
}
