package tool

import (
	"context"
	"strings"

	"github.com/dibs/dibs/internal/model"
)

// Input is a rendered object as a deployer or a controller sees it. They must not change it.
type Input struct {
	model.Object
	// Owner applies the object. Its Objects may be incomplete.
	Owner *model.Owner
	// Body is what the tool's Keep kept, as encoding/json decodes it. It is nil if that kept nothing.
	Body map[string]any
	// Lines maps the path of each field in Body, such as "/spec/resources/0/mode", to its line in the file at At.
	Lines map[string]int
	// GuessedValues is set if the object comes, directly or not, from a chart that was rendered without its real values.
	GuessedValues bool
}

// InputFor returns an object as one tool sees it.
func InputFor(tool string, owner *model.Owner, object *model.Object) Input {
	body, _ := object.BodyFor(tool)
	return Input{Object: *object, Owner: owner, Body: body.Fields, Lines: body.Lines}
}

// FieldAt returns the location of a field, else of the nearest field above it, else of the object.
// List indexes are given as decimal text.
func (in Input) FieldAt(keys ...string) model.Location {
	at := in.At
	for ; len(keys) > 0; keys = keys[:len(keys)-1] {
		if line, ok := in.Lines["/"+strings.Join(keys, "/")]; ok {
			at.Line = line
			break
		}
	}
	return at
}

// About makes the object the subject of a note.
func (in Input) About(note model.Note) model.Note {
	note.Object, note.At = in.ID, []model.Location{in.At}
	return note
}

// Instance tells the objects of a cluster apart, however often each is defined.
type Instance struct {
	id     model.ID
	repo   string
	holder model.OwnerID
}

// Instance is equal for definitions that are surely one live object. Without a known cluster and namespace,
// only those of one owner are: two overlays may each have their own.
func (in Input) Instance() Instance {
	if !in.Owner.IsPlaced() || in.ID.Namespace == model.UnknownNamespace {
		return Instance{in.ID, in.Owner.Repo, in.Owner.ID}
	}
	return Instance{id: in.ID}
}

// Runner runs jobs in the workers, through the cache. It is safe for concurrent use.
type Runner interface {
	// Run decodes the job's Data into data, and returns the job's notes. A job that runs away yields one note.
	// An error means that dibs cannot go on, and must be passed up.
	Run(ctx context.Context, job Job, data any) ([]model.Note, error)
}
