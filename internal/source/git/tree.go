package git

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dibs/dibs/internal/source/vfs"
)

// The modes of tree entries.
const (
	modeDir       = "40000"
	modeFile      = "100644"
	modeSymlink   = "120000"
	modeSubmodule = "160000"
)

// kindOf takes a mode with or without leading zeros.
func kindOf(mode string) vfs.Kind {
	switch strings.TrimLeft(mode, "0") {
	case "":
		return vfs.Missing
	case modeDir:
		return vfs.Dir
	case modeSymlink:
		return vfs.Symlink
	case modeSubmodule:
		return vfs.Submodule
	}
	return vfs.File
}

// treePrefix starts the ID of content that is no commit. A commit's ID is the commit's own.
const treePrefix = "tree:"

// maxSingleFolders is how many folders are read one by one before a single process lists all the rest.
const maxSingleFolders = 96

// tree is the vfs.Tree of a commit or a tree object.
type tree struct {
	repo *Repo
	id   string
	// staged returns Git's index if that holds just this tree. It lists the files without a process. It may be nil.
	staged func() []stagedFile
	// copies holds the files that were listed from there.
	copies workingCopies

	mu sync.Mutex
	// listing holds the folders that were read so far, which are all of them once it is complete.
	listing  vfs.Listing
	complete bool
	// subtrees maps the folders that were seen in those to their objects.
	subtrees map[string]string
	// absent holds the blobs that a partial clone lacks, once one has been met.
	absent map[string]bool
	// changes lead here from the object since.
	since   string
	changes []vfs.Change
}

// snapshot returns the files of a commit, or of a tree. It reads nothing until it is used.
func (r *Repo) snapshot(id string) *Snapshot { return &Snapshot{&tree{repo: r, id: id}} }

// Snapshot returns the commit that rev names. If there is none, the error matches ErrNoRef.
func (r *Repo) Snapshot(ctx context.Context, rev string) (*Snapshot, error) {
	commit, err := r.Resolve(ctx, rev)
	if err != nil {
		return nil, err
	}
	return r.snapshot(commit), nil
}

func (t *tree) ID() string { return t.id }

func (t *tree) object() string { return strings.TrimPrefix(t.id, treePrefix) }

func (t *tree) Dir(ctx context.Context, dir string) ([]vfs.Entry, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if entries, known := t.listing[dir]; known || t.complete {
		return entries, nil
	}
	if t.staged != nil && t.staged() != nil {
		return t.listStaged(dir), nil
	}
	// After a failure too, it is for the whole listing to say what is wrong.
	if len(t.listing) >= maxSingleFolders || t.readDir(ctx, dir) != nil {
		all, err := t.repo.list(ctx, t.object(), "-rt")
		if err != nil {
			return nil, err
		}
		t.listing, t.complete = vfs.NewListing(all), true
	}
	return t.listing[dir], nil
}

// listStaged adds a folder to the listing, from the index.
func (t *tree) listStaged(dir string) (entries []vfs.Entry) {
	prefix := dir + "/"
	if dir == "." {
		prefix = ""
	}
	for name, below := range children(startingWith(t.staged(), prefix), len(prefix)) {
		entry := vfs.Entry{Name: name, Kind: vfs.Dir}
		if file := below[0]; len(file.name) == len(prefix)+len(name) {
			entry.Kind, entry.Blob = kindOf(strconv.FormatUint(uint64(file.mode()), 8)), file.blob()
			t.copies.entries.Store(entry.Blob, file)
		}
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, vfs.ByName)
	t.listing[dir] = entries
	return entries
}

// readDir adds a folder, and those on the way to it, to the listing.
func (t *tree) readDir(ctx context.Context, dir string) error {
	if _, known := t.listing[dir]; known {
		return nil
	}
	if dir == "." {
		t.listing, t.subtrees = vfs.Listing{}, map[string]string{".": t.object()}
	} else if err := t.readDir(ctx, path.Dir(dir)); err != nil {
		return err
	}
	id, exists := t.subtrees[dir]
	if !exists {
		return nil
	}
	content, err := t.repo.object(ctx, id+peelToTree, maxOutput)
	if err != nil {
		return err
	}
	entries, err := parseTree(string(content), len(id)/2)
	if err != nil {
		return err
	}
	for i, entry := range entries {
		if entry.Kind == vfs.Dir {
			t.subtrees[path.Join(dir, entry.Name)] = entry.Blob
		}
		entries[i] = newEntry(entry.Name, entry.Kind, entry.Blob)
	}
	t.listing[dir] = entries
	return nil
}

// parseTree reads a tree object: for each entry "MODE NAME", a NUL and an id, which it puts in Blob.
func parseTree(content string, idSize int) ([]vfs.Entry, error) {
	var entries []vfs.Entry
	for content != "" {
		header, rest, _ := strings.Cut(content, "\x00")
		mode, name, _ := strings.Cut(header, " ")
		if len(rest) < idSize || name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
			return nil, errors.New("malformed tree object")
		}
		entries = append(entries, vfs.Entry{Name: name, Kind: kindOf(mode), Blob: hex.EncodeToString([]byte(rest[:idSize]))})
		content = rest[idSize:]
	}
	// Git sorts a folder as if its name ended in a slash.
	slices.SortFunc(entries, vfs.ByName)
	return entries, nil
}

func newEntry(name string, kind vfs.Kind, id string) vfs.Entry {
	if kind == vfs.Dir || kind == vfs.Submodule {
		id = ""
	}
	return vfs.Entry{Name: name, Kind: kind, Blob: id}
}

// Files lists the files of a commit or tree, by full path, that reading the folder dir can need: all of them if dir is
// empty, or if the way to it is through a symlink.
func (r *Repo) Files(ctx context.Context, object, dir string) ([]vfs.Entry, error) {
	files, err := r.list(ctx, object, "-r")
	leadsAway := func(file vfs.Entry) bool { return file.Kind == vfs.Symlink && vfs.Holds(file.Name, dir) }
	if dir == "" || slices.ContainsFunc(files, leadsAway) {
		return files, err
	}
	return slices.DeleteFunc(files, func(file vfs.Entry) bool { return !vfs.Holds(file.Name, dir) && !vfs.Holds(dir, file.Name) }), err
}

func (r *Repo) list(ctx context.Context, object, flags string) ([]vfs.Entry, error) {
	out, err := r.command("ls-tree", flags, "-z", "--full-tree", object).run(ctx)
	if lacksPromised(err) {
		return nil, fmt.Errorf("this partial clone lacks the folders of %.12s: clone without --filter", object)
	}
	if err != nil {
		return nil, r.suspect(err)
	}
	entries := make([]vfs.Entry, 0, strings.Count(out, "\x00"))
	for record := range strings.SplitSeq(out, "\x00") {
		if info, name, ok := strings.Cut(record, "\t"); ok {
			mode, _, _ := strings.Cut(info, " ")
			entries = append(entries, newEntry(name, kindOf(mode), info[strings.LastIndexByte(info, ' ')+1:]))
		}
	}
	return entries, nil
}

func (t *tree) Blob(ctx context.Context, id string, limit int64) ([]byte, error) {
	if file, onDisk := t.repo.onDisk[id]; onDisk {
		return file.read(limit)
	}
	if content, found := t.copies.read(id, limit); found {
		return content, nil
	}
	notAtHand := &vfs.UnavailableError{
		Reason: "this partial clone does not hold its content",
		Remedy: "Clone without --filter (with actions/checkout, without sparse-checkout and filter)",
	}
	t.mu.Lock()
	absent := t.absent[id]
	t.mu.Unlock()
	if absent {
		return nil, notAtHand
	}
	content, err := t.repo.object(ctx, id, limit)
	switch missing := errors.Is(err, errMissing); {
	case missing && t.repo.owned:
		err = &commandError{verb: "cat-file", status: 1, stderr: "the mirror lacks object " + id}
	case missing || lacksPromised(err):
		t.findAbsent(ctx)
		return nil, notAtHand
	}
	return content, t.repo.suspect(err)
}

// QuickDir implements vfs.Quick, with the folders that were listed before.
func (t *tree) QuickDir(dir string) ([]vfs.Entry, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	entries, known := t.listing[dir]
	return entries, known
}

// QuickBlob implements vfs.Quick.
func (t *tree) QuickBlob(id string, limit int64) ([]byte, bool) { return t.copies.read(id, limit) }

// findAbsent lists the missing blobs at once, as asking for each would cost a process.
func (t *tree) findAbsent(ctx context.Context) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.absent != nil {
		return
	}
	out, _ := t.repo.command("rev-list", "--objects", "--no-walk", "--quiet", "--missing=print", t.object()).run(ctx)
	t.absent = map[string]bool{}
	for line := range strings.FieldsSeq(out) {
		if id, ok := strings.CutPrefix(line, "?"); ok {
			t.absent[id] = true
		}
	}
}

// Changes implements vfs.Differ. It keeps the last answer, as a comparison and then a render ask the same.
func (t *tree) Changes(ctx context.Context, sinceID string) ([]vfs.Change, error) {
	since := strings.TrimPrefix(sinceID, treePrefix)
	if !IsObjectID(since) {
		return nil, fmt.Errorf("%q is not a Git tree", sinceID)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.since == since {
		return t.changes, nil
	}
	out, err := t.repo.command("diff-tree", "-r", "-t", "-z", "--no-renames", "--ignore-submodules=none", since, t.object()).run(ctx)
	if err != nil {
		return nil, err
	}
	t.since, t.changes = since, parseChanges(out)
	return t.changes, nil
}

// parseChanges reads pairs of ":MODE MODE ID ID STATUS" and a path.
func parseChanges(out string) []vfs.Change {
	byPath := map[string]vfs.Change{}
	for pair := range slices.Chunk(records(out), 2) {
		modes, name := strings.Fields(strings.TrimPrefix(pair[0], ":")), pair[1]
		was, now := kindOf(modes[0]), kindOf(modes[1])
		if was == vfs.Dir && now == vfs.Dir {
			continue
		}
		// A file that becomes a folder is listed twice, as one that goes and one that comes.
		other := byPath[name]
		byPath[name] = vfs.Change{Path: name, Was: cmp.Or(was, other.Was), Now: cmp.Or(now, other.Now)}
	}
	return slices.SortedFunc(maps.Values(byPath), func(a, b vfs.Change) int { return strings.Compare(a.Path, b.Path) })
}

// isFile counts symlinks and submodules too.
func isFile(kind vfs.Kind) bool { return kind != vfs.Missing && kind != vfs.Dir }
