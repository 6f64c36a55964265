package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
)

// Job is work for a worker. It travels as JSON, which is also its cache key.
type Job interface {
	// JobName picks the function that runs the job.
	JobName() string
}

// Handler runs one type of job, from its JSON.
type Handler struct {
	JobName string
	Run     func(fs *vfs.FS, job []byte) Output
	// IsGlance is set for a job that only lists a folder or searches a file for a word. It parses nothing and cannot run
	// away, and takes less time than a trip to a worker or to the cache. So it goes to neither.
	IsGlance bool
}

// Handle makes the Handler for one type of job.
func Handle[J Job](run func(*vfs.FS, J) Output) Handler {
	var zero J
	return Handler{JobName: zero.JobName(), Run: func(fs *vfs.FS, text []byte) Output {
		var job J
		if err := json.Unmarshal(text, &job); err != nil {
			return Failed(fmt.Errorf("decode %s job: %w", job.JobName(), err))
		}
		return run(fs, job)
	}}
}

// HandleAtAGlance is Handle for a job that is safe and quick enough to run without a worker: see IsGlance.
func HandleAtAGlance[J Job](run func(*vfs.FS, J) Output) Handler {
	handler := Handle(run)
	handler.IsGlance = true
	return handler
}

// HandlerOf returns the handler of the jobs with a name. If there is none, it returns one that says so.
func HandlerOf(handlers []Handler, name string) Handler {
	for _, handler := range handlers {
		if handler.JobName == name {
			return handler
		}
	}
	unlisted := func(*vfs.FS, []byte) Output { return Failed(fmt.Errorf("no tool lists the job %q", name)) }
	return Handler{JobName: name, Run: unlisted}
}

// Output is the result of a job.
type Output struct {
	Docs []manifest.Doc
	// Notes without a location are placed at the owner.
	Notes []model.Note
	// Includes lists the folders that were built on, the owner's own too.
	Includes []string
	// Skipped lists files that the owner leaves out on purpose, so that no guessed owner is made for them. A path with
	// a final slash is a symlink to a folder, which the owner follows.
	Skipped []model.Location
	// FileByFile is set if each note has its own cause. Otherwise, if Git lacks one file, every failure is blamed on that.
	FileByFile bool
	// SameForDeployers is set if a deployer that runs the same engine, with no options, would get the same output.
	SameForDeployers bool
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

// Fault is an error that knows the lines which cause it.
type Fault struct {
	Err error
	At  []model.Location
}

func (f *Fault) Error() string { return f.Err.Error() }
func (f *Fault) Unwrap() error { return f.Err }

// ErrorAt returns a Fault at one line.
func ErrorAt(at model.Location, format string, args ...any) error {
	return &Fault{fmt.Errorf(format, args...), []model.Location{at}}
}

// Failure turns an error into a note: unrendered if something was not at hand, else a render error.
// The lines of a Fault come before those given.
func Failure(err error, at ...model.Location) model.Note {
	if fault, ok := errors.AsType[*Fault](err); ok {
		at = slices.Concat(fault.At, at)
	}
	if unavailable, ok := errors.AsType[*vfs.UnavailableError](err); ok {
		return model.Note{Kind: model.Unrendered, Reason: err.Error(), Remedy: unavailable.Remedy, At: at}
	}
	return model.Note{Kind: model.RenderError, Reason: err.Error(), At: at}
}

// Failed returns an output that holds only the Failure of err.
func Failed(err error, at ...model.Location) Output {
	return Output{Notes: []model.Note{Failure(err, at...)}}
}

// Shortcut names another job that may give what a job gives, so that one render serves both. The other job's result is
// taken if Source is the very tree that the job runs in, and its output is SameForDeployers.
type Shortcut struct {
	Source vfs.Remote
	Via    Job
}

// WithShortcut is a job that may have a shortcut.
type WithShortcut interface {
	Shortcut() (Shortcut, bool)
}
