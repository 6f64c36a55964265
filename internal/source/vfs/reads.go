package vfs

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
)

// Op is a way to look at a path.
type Op uint8

// The ways to look. OpMount opens remote content. OpAbsent means that a listed file's content was not at hand.
const (
	OpStat Op = iota
	OpList
	OpRead
	OpMount
	OpAbsent
)

// Read is one look that a render took, whether or not it found anything.
type Read struct {
	// Remote is zero for the render's own tree.
	Remote Remote
	Op     Op
	Path   string
}

// WithoutImplied leaves out each look at a path's kind that is followed by a read or a listing, as those see the kind too.
func WithoutImplied(reads []Read) []Read {
	kept := make([]Read, 0, len(reads))
	for _, read := range reads {
		seesKind := read.Op == OpRead || read.Op == OpList
		if last := len(kept) - 1; seesKind && last >= 0 && kept[last] == (Read{read.Remote, OpStat, read.Path}) {
			kept = kept[:last]
		}
		kept = append(kept, read)
	}
	return kept
}

func (f *FS) record(op Op, name string) {
	if f.origins != nil || f.options.Record == nil && f.watchers == 0 {
		return
	}
	read := Read{Remote: f.remote, Op: op, Path: path.Clean(name)}
	if f.watchers > 0 {
		f.watched = append(f.watched, read)
	}
	if f.options.Record != nil && !f.seen[read] {
		f.seen[read] = true
		f.options.Record(read)
	}
}

// Watch calls work, and returns its reads. They are complete if they show all that work depended on: it kept to
// this tree, and nothing was amiss there. Another render of the tree may then skip the work, and call Repeat.
func (f *FS) Watch(work func()) (reads []Read, complete bool) {
	start := len(f.watched)
	f.watchers++
	defer func() { f.watchers-- }()
	work()
	reads = slices.Clone(f.watched[start:])
	leavesTree := func(read Read) bool { return read.Remote != f.remote || read.Op == OpMount }
	return reads, f.gap == nil && f.fault == nil && !slices.ContainsFunc(reads, leavesTree)
}

// Repeat records reads that Watch returned for the same tree, as if they were made again.
func (f *FS) Repeat(reads []Read) {
	for _, read := range reads {
		f.record(read.Op, read.Path)
	}
}

// Stamp sums up what a look at name sees. A render whose stamps are all unchanged gives the same result again.
func (f *FS) Stamp(op Op, name string) string {
	found, err := f.find(name)
	var unavailable *UnavailableError
	switch {
	case errors.As(err, &unavailable):
		return "!" + unavailable.Reason
	case err != nil:
		return "-" + found.path
	}
	stamp := strconv.Itoa(int(found.Kind))
	if found.path != name {
		stamp += ">" + found.path + ">"
	}
	switch {
	case op == OpRead:
		stamp += found.Blob
	case op == OpList && found.Kind == Dir:
		entries, _ := f.list(name)
		var names []byte
		for _, entry := range entries {
			names = append(append(names, entry.Name...), 0, byte(entry.Kind))
		}
		stamp += Digest(names)
	}
	return stamp
}

// Probe is Stat for a name that may be no path at all, but a secret in the wrong place. Reads are stored, so
// where there is no such file, Probe records the listing of the nearest folder instead of the name.
func (f *FS) Probe(name string) Kind {
	absent := func(name string) bool {
		_, err := f.find(name)
		return errors.Is(err, fs.ErrNotExist)
	}
	name = path.Clean(name)
	if !fs.ValidPath(name) {
		return Missing
	}
	if !absent(name) {
		return f.Stat(name)
	}
	for absent(path.Dir(name)) {
		name = path.Dir(name)
	}
	entries, _ := f.ReadDir(path.Dir(name))
	for _, entry := range entries {
		if entry.Name == path.Base(name) { // A symlink that leads nowhere yet.
			f.Stat(name)
		}
	}
	return Missing
}
