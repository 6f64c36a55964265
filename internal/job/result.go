package job

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/dibs/dibs/internal/job/cache"
	"github.com/dibs/dibs/internal/login"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/pack"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// Task is a job on its way to a worker.
type Task struct {
	Name string          `json:"name"`
	Job  json.RawMessage `json:"job"`
	// Reveal asks for the data of one ConfigMap or Secret that the job renders, in place of its objects.
	Reveal model.ID `json:"reveal,omitzero"`
	// Promoted has the job read each branch that it follows as if the default branch were promoted to it.
	Promoted bool `json:"promoted,omitzero"`
	// Shortcut is set if another task's result may do for this one.
	Shortcut *shortcut `json:"shortcut,omitempty"`
	// err is set if the job has no JSON form. Running the task returns it.
	err error
}

// NewTask returns the task for a job, and the zero task for none.
func NewTask(job tool.Job) Task {
	if job == nil {
		return Task{}
	}
	text, err := json.Marshal(job)
	return Task{Name: job.JobName(), Job: text, Shortcut: shortcutOf(job), err: err}
}

// IsZero reports whether there is nothing to run.
func (t Task) IsZero() bool { return t.Name == "" }

// Key is equal for equal tasks.
func (t Task) Key() string {
	return cache.Key(t.Name, string(t.Job), t.Reveal.String(), strconv.FormatBool(t.Promoted), strconv.FormatBool(t.Shortcut != nil))
}

// Result is the outcome of a task. Its ids are as written. It is shared, and so never changed.
type Result struct {
	// Rendered is stored apart: see encodeEntry.
	Rendered `json:"-"`

	// Claims is the digest of the configuration's claims that bear on the objects.
	Claims string `json:"claims,omitempty"`
	// Files lists the files that the job read in registered repositories. Repo is empty for its own, and Line is not set.
	Files []model.Location `json:"files,omitempty"`
	// Looks holds a PathKey for each path there that it read, listed or missed.
	Looks []pack.Key `json:"looks,omitempty"`
	// Peers lists the other repositories that it opened.
	Peers []string `json:"peers,omitempty"`
	// Repos lists the Git repositories that it asked for by their URL.
	Repos []vfs.Remote `json:"repos,omitempty"`
	// Expires is set, in Unix seconds, when another run may end otherwise.
	Expires int64 `json:"expires,omitzero"`

	Past Past `json:"-"`
	// Follows names the branches that it reads besides the one under check. NextData is its Data after a promotion to them.
	Follows  string          `json:"-"`
	NextData json.RawMessage `json:"-"`
	// Transient is set when a download failed or the machine stalled, so that it may work later.
	Transient bool `json:"-"`
}

// Rendered is the part of a result that comes from the worker.
type Rendered struct {
	Objects          []model.Object   `json:"objects,omitempty"`
	Notes            []model.Note     `json:"notes,omitempty"`
	Includes         []string         `json:"includes,omitempty"`
	Skipped          []model.Location `json:"skipped,omitempty"`
	Data             json.RawMessage  `json:"data,omitempty"`
	SameForDeployers bool             `json:"sameForDeployers,omitzero"`
}

// encodeEntry returns a result as the cache holds it. The large part is the worker's own text, which is not encoded again.
func (r *Result) encodeEntry(rendered []byte) ([]byte, error) {
	rest, err := model.Encode(r)
	return pack.Join(rendered, rest), err
}

// decodeEntry is the reverse, and reports whether it worked.
func (r *Result) decodeEntry(entry []byte) bool {
	parts, err := pack.Split(entry)
	return err == nil && len(parts) == 2 && model.Decode(parts[0], &r.Rendered) == nil && model.Decode(parts[1], r) == nil
}

// Past is what finds a result again.
type Past struct {
	// Revision sums up the task and all that it read, and Remotes lists the remote content among that.
	Revision string       `json:"revision"`
	Remotes  []vfs.Remote `json:"remotes,omitempty"`
}

// PathKey identifies a path of a peer, or with no repo one of the repository itself.
func PathKey(repo, path string) pack.Key { return pack.KeyOf(repo + "\x00" + path) }

// LooksAt returns the keys of a path that was looked at. A change at the end of a symlink changes what a look sees, too.
func LooksAt(fs *vfs.FS, path string) []pack.Key {
	return slices.Compact([]pack.Key{PathKey(fs.Repo(), path), PathKey(fs.Repo(), fs.Target(path))})
}

// noteReads fills in what the job looked at.
func (r *Result) noteReads(own *vfs.FS, reads []vfs.Read) {
	trees := map[vfs.Remote]*vfs.FS{{}: own}
	for _, read := range reads {
		fs := trees[read.Remote]
		switch {
		case read.Op == vfs.OpMount:
			// Only registered repositories change file by file.
			mounted, err := own.Remote(read.Remote, model.Location{})
			if err == nil && mounted.Editable() {
				trees[read.Remote], r.Peers = mounted, append(r.Peers, mounted.Repo())
			}
		case read.Op == vfs.OpAbsent:
			// The tree will look the same once the content has been fetched.
			r.Expires = alreadyExpired
		case fs != nil:
			r.noteLook(fs, read)
		}
	}
	slices.Sort(r.Looks)
	r.Looks, r.Peers = slices.Compact(r.Looks), seq.Filter(r.Peers, func(name string) bool { return name != "" })
}

func (r *Result) noteLook(fs *vfs.FS, read vfs.Read) {
	r.Looks = append(r.Looks, LooksAt(fs, read.Path)...)
	if read.Op != vfs.OpRead || fs.Stat(read.Path) != vfs.File {
		return
	}
	file := fs.At(read.Path, 1).File()
	r.Files = append(r.Files, file)
	if file.Path != read.Path {
		r.Files = append(r.Files, model.Location{Repo: file.Repo, Path: read.Path})
	}
}

// WithoutLogins strips the credentials from each URL that some notes quote.
func WithoutLogins(notes []model.Note) []model.Note {
	return seq.Map(notes, func(note model.Note) model.Note {
		note.Reason, note.Remedy = login.StripAll(note.Reason), login.StripAll(note.Remedy)
		return note
	})
}

const alreadyExpired = 1

// Expired reports whether a time in Unix seconds has come. Zero never does.
func Expired(at int64) bool { return at != 0 && at <= time.Now().Unix() }
