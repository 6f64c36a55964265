package job

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/dibs/dibs/internal/claims"
	"github.com/dibs/dibs/internal/discover"
	"github.com/dibs/dibs/internal/expression"
	"github.com/dibs/dibs/internal/foreign"
	"github.com/dibs/dibs/internal/job/sandbox"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools"
	"github.com/dibs/dibs/render/config"
)

// Work makes the process a worker, if a pool started it as one. It then does not return.
func Work() {
	if !sandbox.IsWorker() {
		return
	}
	sandbox.Serve(func(fs *vfs.FS, text []byte) []byte {
		encoded, err := model.Encode(perform(fs, text))
		if err != nil {
			encoded, _ = model.Encode(failed(err))
		}
		return encoded
	})
}

// handlers returns the handler of each kind of job.
var handlers = sync.OnceValue(func() []tool.Handler {
	scan := func(fs *vfs.FS, job discover.ScanJob) tool.Output { return discover.Scan(fs, job, tools.Layouts()) }
	recognise := func(fs *vfs.FS, job foreign.Job) tool.Output { return foreign.Run(fs, job, tools.Layouts()) }
	all := []tool.Handler{tool.Handle(scan), tool.Handle(recognise)}
	for _, t := range tools.All() {
		all = append(all, t.Jobs...)
	}
	return all
})

// request is what a worker is sent.
type request struct {
	Task   Task           `json:"task"`
	Claims []config.Claim `json:"claims,omitempty"`
	// ClaimsRanAway asks for a note in the place of each run of a claim's expression.
	ClaimsRanAway bool `json:"claimsRanAway,omitzero"`
}

func (r request) encode() ([]byte, error) {
	r.Task.Shortcut = nil // The worker has no use for it.
	text, err := json.Marshal(r)
	if err != nil || r.Task.err != nil {
		return nil, fmt.Errorf("encode %s job: %w", r.Task.Name, cmp.Or(r.Task.err, err))
	}
	return text, nil
}

func failed(err error) Rendered { return Rendered{Notes: WithoutLogins(tool.Failed(err).Notes)} }

func perform(fs *vfs.FS, text []byte) (result Rendered) {
	defer func() {
		// The panic's value may quote the input, and so a secret.
		if cause := recover(); cause != nil {
			result = failed(fmt.Errorf("stopped by a crash of the renderer (%T)", cause))
		}
	}()
	var asked request
	if err := json.Unmarshal(text, &asked); err != nil {
		return failed(err)
	}
	task := asked.Task
	output := tool.HandlerOf(handlers(), task.Name).Run(fs, task.Job)
	if task.Reveal != (model.ID{}) {
		output = tool.Output{Data: reveal(output.Docs, task.Reveal)}
	}
	if limit := fs.Limits().Objects; int64(len(output.Docs)) > limit.Max {
		return failed(limit.Exceeded())
	}
	result = summarize(output, &claimFinder{asked.Claims, asked.ClaimsRanAway, map[string]*expression.Program{}})
	// If Git did not hold all that the render needed, its failures are not the owner's fault.
	gap := fs.Gap()
	for i, note := range result.Notes {
		if gap != nil && !output.FileByFile && note.Kind == model.RenderError {
			result.Notes[i].Kind, result.Notes[i].Reason, result.Notes[i].Remedy = model.Unrendered, gap.Reason, gap.Remedy
		}
	}
	result.Notes = WithoutLogins(result.Notes)
	return result
}

// summarize keeps of an output what may leave the worker.
func summarize(output tool.Output, configured *claimFinder) Rendered {
	result := Rendered{Notes: output.Notes, Includes: output.Includes, Skipped: output.Skipped, SameForDeployers: output.SameForDeployers}
	labels := claims.Labels{}
	for _, doc := range output.Docs {
		object, ok, note := manifest.Summarize(doc)
		if note != nil {
			result.Notes = append(result.Notes, *note)
		}
		if !ok {
			continue
		}
		if !doc.Incomplete {
			targets, notes := configured.find(object.ID, doc)
			result.Notes = append(result.Notes, notes...)
			object.Targets = slices.Concat(claims.Targets(doc.Body), targets, labels.NewIn(doc.Body))
			object.Labels = claims.SelectableBy(doc.Body)
		}
		object.Marks, object.Bodies = marksOf(doc), bodiesOf(doc)
		result.Objects = append(result.Objects, object)
	}
	if output.Data == nil {
		return result
	}
	data, err := json.Marshal(output.Data)
	if err != nil {
		return failed(err)
	}
	result.Data = data
	return result
}

// marksOf returns what an object's labels and annotations mean to each kind of owner that makes anything of them.
func marksOf(doc manifest.Doc) map[model.Tool]model.Traits {
	marks := map[model.Tool]model.Traits{}
	for _, kind := range tools.Kinds() {
		if traits := kind.Prunes.Marks.Read(doc.Body); traits != 0 {
			marks[kind.Name] = traits
		}
	}
	return marks
}

func bodiesOf(doc manifest.Doc) (bodies []model.Body) {
	for _, t := range tools.All() {
		if t.Keep == nil || doc.Incomplete && !stillDeclares(t, doc) {
			continue
		}
		if kept := t.Keep(doc.Body); kept != nil {
			bodies = append(bodies, model.Body{Tool: t.Name, Fields: kept, Lines: manifest.Lines(doc.Source, kept)})
		}
	}
	return bodies
}

// stillDeclares reports whether a broken object is a deployer's, and has lost none of the fields which its tool reads.
func stillDeclares(t tool.Tool, doc manifest.Doc) bool {
	if doc.Loss == nil || t.Deployer == nil || !t.Deployer.InGroup(manifest.ID(doc.Body).Group) {
		return false
	}
	// Keep is shown a spec in which each lost word is a key.
	probe, lost := maps.Clone(doc.Body), map[string]any{}
	for _, word := range doc.Loss.Words {
		lost[word] = true
	}
	probe["spec"] = lost
	return len(manifest.Map(t.Keep(probe), "spec")) == 0
}

// reveal returns the data of the last object with an id, or nil.
func reveal(docs []manifest.Doc, id model.ID) (data map[string]string) {
	for _, doc := range docs {
		written := manifest.ID(doc.Body)
		switch {
		case written != id && written != id.In(model.UnknownNamespace):
		case doc.Incomplete, doc.LacksData:
			return nil
		default:
			data = manifest.Data(doc.Body)
		}
	}
	return data
}
