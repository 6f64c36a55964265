package vfs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/model"
)

const (
	maxSymlinks = 32
	gitCrypt    = "\x00GITCRYPT\x00"
	lfsPointer  = "version https://git-lfs.github.com/spec/"
)

// Options configure an FS. The zero value has default limits and no remote content.
type Options struct {
	Limits  limits.Limits
	Resolve Resolver
	// Record is told of each distinct read.
	Record func(Read)
	// Frugal asks the render to keep nothing for later ones, as it may need all of its memory.
	Frugal bool
	// MaySpeculate, if set, answers FS.MaySpeculate.
	MaySpeculate func() bool
}

// FS reads one tree for one render, following symlinks inside it. It is not safe for concurrent use.
// Paths are slash-separated and start at the tree's root, ".". One that leaves the tree does not exist.
type FS struct {
	*render
	mount  Mount
	remote Remote
	// anchor stands in for locations in content that nobody here can edit.
	anchor model.Location
	// origins is set for a View.
	origins map[string]Origin
	// edited holds the content that some files have instead of their own.
	edited map[string][]byte
	// lastDir is the folder that find looked into last. Its path has no symlink, so a search below it can start there.
	lastDir string
}

// render is what the FS of a render's own tree shares with those of its remote content.
type render struct {
	ctx     context.Context
	options Options
	seen    map[Read]bool
	gap     *UnavailableError
	fault   error
	// watchers counts the calls of Watch that are under way, and watched holds the reads made during any.
	watchers int
	watched  []Read
}

// New returns an FS over tree.
func New(ctx context.Context, tree Tree, options Options) *FS {
	options.Limits = cmp.Or(options.Limits, limits.Default())
	shared := &render{ctx: ctx, options: options, seen: map[Read]bool{}}
	return &FS{render: shared, mount: Mount{Tree: tree, Registered: true}}
}

// Limits returns the bounds that the render must keep.
func (f *FS) Limits() limits.Limits { return f.options.Limits }

// Frugal reports whether the render must keep nothing for later ones.
func (f *FS) Frugal() bool { return f.options.Frugal }

// MaySpeculate asks for leave to do work that the render's own objects do not need. If the render then passes a limit,
// it is run again without that leave.
func (f *FS) MaySpeculate() bool { return f.options.MaySpeculate != nil && f.options.MaySpeculate() }

// TreeID identifies the tree's whole content. It must not shape a render's result, as it is not recorded.
func (f *FS) TreeID() string { return f.mount.Tree.ID() }

// Editable reports whether the tree is a repository that dibs checks, and not downloaded content.
func (f *FS) Editable() bool { return f.mount.Registered }

// AsCommitted reports whether the files are just those of a repository's tree, so that TreeID tells them apart.
func (f *FS) AsCommitted() bool { return f.mount.Registered && f.origins == nil && f.edited == nil }

// Repo names the repository, if it is another than the one being rendered.
func (f *FS) Repo() string { return f.mount.Repo }

// SameSource reports whether two trees of one render were opened from the same place.
func (f *FS) SameSource(other *FS) bool {
	a, b := f.mount, other.mount
	return f.remote == other.remote || a.Registered && b.Registered && a.Repo == b.Repo && a.Branch == b.Branch
}

// At returns the location of a line. In downloaded content, that is the line which asked for the download.
func (f *FS) At(name string, line int) model.Location {
	if origin, ok := f.origins[path.Clean(name)]; ok {
		return origin.FS.At(origin.Path, line)
	}
	if !f.mount.Registered {
		return f.anchor
	}
	name = path.Clean(name)
	if found, err := f.find(name); err == nil {
		name = found.path
	}
	return model.Location{Repo: f.mount.Repo, Path: name, Line: max(line, 1)}
}

// Lines returns At for one file, which it looks up only once.
func (f *FS) Lines(name string) func(line int) model.Location {
	start := f.At(name, 1)
	if !f.Editable() {
		return func(int) model.Location { return start }
	}
	return func(line int) model.Location {
		return model.Location{Repo: start.Repo, Path: start.Path, Line: max(line, 1)}
	}
}

// Target returns the path that a name leads to through symlinks, whether or not anything is there.
func (f *FS) Target(name string) string {
	found, _ := f.find(name)
	return cmp.Or(found.path, name)
}

// Remote opens remote content, which the line askedAt names. If that fails, the error is an *UnavailableError.
func (f *FS) Remote(remote Remote, askedAt model.Location) (*FS, error) {
	opened := &FS{render: f.render, remote: remote, anchor: askedAt}
	opened.record(OpMount, "")
	if f.options.Resolve == nil {
		return nil, &UnavailableError{Reason: remote.Shown().URL + " is not downloaded offline", Remedy: "Run without --offline"}
	}
	var err error
	if opened.mount, err = f.options.Resolve(f.ctx, remote); err != nil {
		return nil, err
	}
	return opened, nil
}

// Stat returns File, Dir or Missing.
func (f *FS) Stat(name string) Kind {
	f.record(OpStat, name)
	found, err := f.find(name)
	if err != nil {
		return Missing
	}
	return found.Kind
}

// ReadDir lists a folder, sorted by name. Symlinks and submodules appear as such, and Blob is not set.
func (f *FS) ReadDir(name string) ([]Entry, error) {
	f.record(OpList, name)
	entries, err := f.list(name)
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Blob = ""
	}
	return entries, err
}

// ReadFile returns a file's bytes, which the caller must not change.
// The error matches fs.ErrNotExist, or is an *UnavailableError or a *limits.Error.
func (f *FS) ReadFile(name string) ([]byte, error) {
	f.record(OpRead, name)
	found, err := f.find(name)
	if err != nil {
		return nil, err
	}
	if found.Kind != File {
		return nil, fmt.Errorf("%s is a folder, not a file", name)
	}
	if content, ok := f.edited[found.path]; ok {
		return content, nil
	}
	if origin, ok := f.origins[found.path]; ok {
		return origin.read()
	}
	content, err := f.blob(found.Blob, name)
	if bytes.HasPrefix(content, []byte(lfsPointer)) {
		return nil, f.missed(name+" is a Git LFS pointer, and dibs does not download its content", "Commit the file without LFS")
	}
	if bytes.HasPrefix(content, []byte(gitCrypt)) {
		return nil, f.missed(name+" is encrypted with git-crypt", "Encrypt only the values, as SOPS can")
	}
	return content, err
}

// BlobID identifies a file's content without loading it, and counts as a read. It is "" if there is no such file.
func (f *FS) BlobID(name string) string {
	f.record(OpRead, name)
	found, _ := f.find(name)
	return found.Blob
}

// Walk calls visit for all that is below dir, in name order, with its full path. Symlinks are not followed.
// Visit may return fs.SkipDir for a folder.
func (f *FS) Walk(dir string, visit func(name string, kind Kind) error) error {
	entries, err := f.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		err := visit(name, entry.Kind)
		if err == nil && entry.Kind == Dir {
			err = f.Walk(name, visit)
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}

// Gap returns the first thing that the render looked for and Git does not hold, such as a submodule's file.
func (f *FS) Gap() *UnavailableError { return f.gap }

// Fault returns the first failure to read the tree itself. A render that met one has no result.
func (f *FS) Fault() error { return f.fault }

func (f *FS) missed(reason, remedy string) error {
	gap := &UnavailableError{Reason: reason, Remedy: remedy}
	f.gap = cmp.Or(f.gap, gap)
	return gap
}

func (f *FS) failed(err error) error {
	f.fault = cmp.Or(f.fault, err)
	return err
}

func (f *FS) blob(id, name string) ([]byte, error) {
	limit := f.options.Limits.FileSize
	content, err := f.mount.Tree.Blob(f.ctx, id, limit.Bytes())
	var unavailable *UnavailableError
	switch {
	case err == nil:
		return content, nil
	case errors.Is(err, ErrTooLarge):
		return nil, &TooLargeError{fmt.Errorf("%s is %w", name, limit.Exceeded()), content}
	case errors.As(err, &unavailable):
		f.record(OpAbsent, name)
		return nil, f.missed(name+": "+unavailable.Reason, unavailable.Remedy)
	}
	return nil, f.failed(err)
}

func (f *FS) list(name string) ([]Entry, error) {
	found, err := f.find(name)
	if err != nil {
		return nil, err
	}
	if found.Kind != Dir {
		return nil, fmt.Errorf("%s is a file, not a folder", name)
	}
	entries, err := f.mount.Tree.Dir(f.ctx, found.path)
	if err != nil {
		return nil, f.failed(err)
	}
	return entries, nil
}

type foundEntry struct {
	Entry
	// path has no symlink in it.
	path string
}

// find resolves name to a file or a folder. If there is none, the entry still has the path at which it would be.
func (f *FS) find(name string) (foundEntry, error) {
	here, rest, hops := foundEntry{Entry{Kind: Dir}, "."}, path.Clean(name), 0
	// whole is the clean path from the root. Its prefixes name the folders on the way, with nothing to allocate.
	whole := rest
	if below, found := strings.CutPrefix(rest, f.lastDir); found && f.lastDir != "" && strings.HasPrefix(below, "/") {
		here.path, rest = f.lastDir, below[1:]
	}
	notFound := func() (foundEntry, error) {
		if hops > 0 && (rest == ".." || strings.HasPrefix(rest, "../") || path.IsAbs(rest)) {
			return foundEntry{}, f.missed(name+" is a symlink that leads out of the repository", "Commit the file that it points to")
		}
		return foundEntry{path: whole}, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	for rest != "." && rest != "" {
		if here.Kind != Dir {
			return notFound()
		}
		entries, err := f.mount.Tree.Dir(f.ctx, here.path)
		if err != nil {
			return foundEntry{}, f.failed(err)
		}
		f.lastDir = here.path
		segment, after, _ := strings.Cut(rest, "/")
		i, ok := slices.BinarySearchFunc(entries, segment, func(e Entry, name string) int { return strings.Compare(e.Name, name) })
		if !ok {
			return notFound()
		}
		next := foundEntry{entries[i], whole[:len(whole)-len(rest)+len(segment)]}
		switch next.Kind {
		case Submodule:
			return foundEntry{}, f.missed(next.path+" is a Git submodule, whose files dibs does not read",
				"Check that repository as a peer, or vendor the files")
		case Symlink:
			target, err := f.blob(next.Blob, next.path)
			if err != nil {
				return foundEntry{}, err
			}
			if hops++; hops > maxSymlinks {
				return foundEntry{}, fmt.Errorf("%s: too many levels of symlinks", name)
			}
			if rest = string(target); !path.IsAbs(rest) {
				rest = path.Join(here.path, rest, after)
			}
			here, whole = foundEntry{Entry{Kind: Dir}, "."}, rest
		default:
			here, rest = next, after
		}
	}
	return here, nil
}

// Origin is where a file of a view comes from.
type Origin struct {
	FS   *FS
	Path string
	// Content, if not nil, replaces the file's own.
	Content []byte
}

// View returns an FS that shows other trees' files under new paths. Reads and locations go to the origins.
func (f *FS) View(files map[string]Origin) *FS {
	view, stamps := &FS{render: f.render, origins: map[string]Origin{}}, map[string]string{}
	for name, origin := range files {
		view.origins[name] = origin
		view.mount.Registered = view.mount.Registered || origin.FS.Editable()
		stamps[name] = origin.FS.Stamp(OpRead, origin.Path) + string(origin.Content)
	}
	view.mount.Tree = Memory(stamps)
	return view
}

// Edited returns an FS in which some of the files that exist have other content.
func (f *FS) Edited(files map[string][]byte) *FS {
	edited := *f
	edited.edited = files
	return &edited
}

func (o Origin) read() ([]byte, error) {
	if o.Content != nil {
		return o.Content, nil
	}
	return o.FS.ReadFile(o.Path)
}
