// Package engine holds what the engines below it share: their options and their output.
// An engine turns files into objects, inside a worker. Bad input becomes a note, never an error.
package engine

import (
	"errors"

	"github.com/dibs/dibs/render/internal/manifest"
	"github.com/dibs/dibs/render/internal/vfs"
	"github.com/dibs/dibs/render/inventory"
)

// Job is work for a worker. It travels as JSON, which is also its cache key.
type Job interface {
	// JobName picks the function that runs the job.
	JobName() string
}

// Output is the result of a job.
type Output struct {
	Docs []manifest.Doc
	// Notes without a location are placed at the owner.
	Notes []inventory.Note
	// Includes lists the folders of the kustomizations that were built, the root too.
	Includes []string
	// Skipped lists files that the owner leaves out on purpose, so that they are no guessed owner's either.
	Skipped []inventory.Location
	// Data is the answer of a job that yields something other than objects. It is cached as JSON.
	Data any
}

// Add appends another output's objects, notes, includes and skipped files.
func (o *Output) Add(other Output) {
	o.Docs = append(o.Docs, other.Docs...)
	o.Notes = append(o.Notes, other.Notes...)
	o.Includes = append(o.Includes, other.Includes...)
	o.Skipped = append(o.Skipped, other.Skipped...)
}

// Set lets one engine or expander call another without importing it.
type Set struct {
	Plain     func(*vfs.FS, Plain) Output
	Kustomize func(*vfs.FS, Kustomize) Output
	Helm      func(*vfs.FS, Helm) Output
	Jsonnet   func(*vfs.FS, Jsonnet) Output
}

// Failure turns an error into a note: unrendered if something was not at hand, else a render error.
func Failure(err error, at ...inventory.Location) inventory.Note {
	var unavailable *vfs.UnavailableError
	if errors.As(err, &unavailable) {
		return inventory.Note{Kind: inventory.Unrendered, Reason: err.Error(), Remedy: unavailable.Remedy, At: at}
	}
	return inventory.Note{Kind: inventory.RenderError, Reason: err.Error(), At: at}
}

// Failed returns an output that holds only the Failure of err.
func Failed(err error, at ...inventory.Location) Output {
	return Output{Notes: []inventory.Note{Failure(err, at...)}}
}
