// Package vfs is the only way for a render to reach files. It confines the render to a tree, and records what it reads.
package vfs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
)

// Kind is the type of a directory entry.
type Kind uint8

// The kinds of entry. Missing is the answer for a path that does not exist.
const (
	Missing Kind = iota
	File
	Dir
	Symlink
	Submodule
)

// Entry is one name in a folder.
type Entry struct {
	Name string
	Kind Kind
	// Blob identifies the content of a file, or the target text of a symlink. Equal ids mean equal bytes.
	Blob string
}

// ByName is the order of a folder's entries.
func ByName(a, b Entry) int { return strings.Compare(a.Name, b.Name) }

// Tree is an immutable set of files. Its methods are safe for concurrent use.
type Tree interface {
	// ID is cheap to get. Equal ids mean equal content.
	ID() string
	// Dir lists a folder, sorted by name. The root is ".". The path is clean and holds no symlink.
	Dir(ctx context.Context, dir string) ([]Entry, error)
	// Blob returns content, which the caller must not change.
	// Past max bytes the error is ErrTooLarge, with up to StartBytes of content.
	// For content that is not at hand it is an *UnavailableError.
	Blob(ctx context.Context, id string, max int64) ([]byte, error)
}

// Quick is a Tree that has some folders and blobs at so little cost that they are worth reading on the chance of a use.
type Quick interface {
	QuickDir(dir string) (entries []Entry, found bool)
	QuickBlob(id string, max int64) (content []byte, found bool)
}

// Listing maps each folder to its sorted entries. It is the Dir half of a Tree.
type Listing map[string][]Entry

// NewListing arranges entries, whose names are full paths, into folders. Only an empty folder needs an entry.
func NewListing(files []Entry) Listing {
	listing := Listing{".": nil}
	for _, file := range files {
		// Git allows names that are not UTF-8.
		if (fs.ValidPath(file.Name) || fs.ValidPath(strings.ToValidUTF8(file.Name, "_"))) && file.Name != "." {
			listing.add(file)
		}
	}
	for _, entries := range listing {
		slices.SortFunc(entries, ByName)
	}
	return listing
}

func (l Listing) add(entry Entry) {
	if entry.Kind == Dir {
		if _, known := l[entry.Name]; known {
			return
		}
		l[entry.Name] = nil
	}
	dir := "."
	if slash := strings.LastIndexByte(entry.Name, '/'); slash >= 0 {
		dir, entry.Name = entry.Name[:slash], entry.Name[slash+1:]
	}
	l.add(Entry{Name: dir, Kind: Dir})
	l[dir] = append(l[dir], entry)
}

// Dir implements Tree.
func (l Listing) Dir(_ context.Context, dir string) ([]Entry, error) { return l[dir], nil }

// BlobFunc is the Blob half of a Tree.
type BlobFunc func(ctx context.Context, id string, max int64) ([]byte, error)

// Blob implements Tree.
func (f BlobFunc) Blob(ctx context.Context, id string, max int64) ([]byte, error) {
	return f(ctx, id, max)
}

type listedTree struct {
	Listing
	BlobFunc
	id string
}

// NewTree returns a tree of files, whose names are full paths.
func NewTree(id string, files []Entry, blob BlobFunc) Tree {
	return &listedTree{NewListing(files), blob, id}
}

func (t *listedTree) ID() string { return t.id }

// Memory returns a tree of the given files, by path.
func Memory[Content string | []byte](files map[string]Content) Tree {
	var entries []Entry
	blobs := map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content := []byte(files[name])
		id := Digest(content)
		blobs[id] = content
		entries = append(entries, Entry{Name: name, Kind: File, Blob: id})
	}
	return NewTree(DigestFiles(entries), entries, func(_ context.Context, id string, max int64) ([]byte, error) {
		content, ok := blobs[id]
		switch {
		case !ok:
			return nil, fmt.Errorf("blob %s: %w", id, fs.ErrNotExist)
		case int64(len(content)) > max:
			return content[:min(len(content), StartBytes)], ErrTooLarge
		}
		return content, nil
	})
}

// Digest returns the SHA-256 of content, in hexadecimal.
func Digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// DigestFiles identifies the content of a tree of files.
func DigestFiles(files []Entry) string {
	var text []byte
	for _, file := range files {
		text = fmt.Appendf(text, "%q %d %s\n", file.Name, file.Kind, file.Blob)
	}
	return Digest(text)
}

// Holds reports whether name is dir or lies below it. Both are clean, slash-separated paths; "." holds every path.
func Holds(dir, name string) bool {
	rest, found := strings.CutPrefix(name, dir)
	return dir == "." || found && (rest == "" || rest[0] == '/')
}

var globCharacter = lazy.Regexp(`[*?\[\]{}\\]`)

// Glob returns the glob that matches only the given path.
func Glob(name string) string { return globCharacter().ReplaceAllString(name, `\$0`) }

// Change is a path that differs between two trees. One that comes or goes is Missing on the other side.
type Change struct {
	Path     string
	Was, Now Kind
}

// Differ is a Tree that can tell how it differs from another without reading either whole.
type Differ interface {
	Changes(ctx context.Context, sinceID string) ([]Change, error)
}

// Changes lists, sorted by path, what differs between the tree whose ID was sinceID and this one. A folder is listed
// if it comes or goes, as is all that it holds, but not if it merely has other content. The caller must not change
// the list. If the tree cannot tell, as when the other is no longer at hand, known is false.
func Changes(ctx context.Context, tree Tree, sinceID string) (changes []Change, known bool) {
	if tree.ID() == sinceID {
		return nil, true
	}
	differ, ok := tree.(Differ)
	if !ok {
		return nil, false
	}
	changes, err := differ.Changes(ctx, sinceID)
	return changes, err == nil
}

// Edit is a change to a tree that is tried in memory.
type Edit struct {
	// From is a folder that moves To another path.
	From, To string
	// Write replaces the content of existing files.
	Write map[string][]byte
}

// Apply returns the edited tree.
func (e Edit) Apply(ctx context.Context, tree Tree) (Tree, error) {
	var files []Entry
	for dirs := []string{"."}; len(dirs) > 0; dirs = dirs[1:] {
		entries, err := tree.Dir(ctx, dirs[0])
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			entry.Name = path.Join(dirs[0], entry.Name)
			if entry.Kind == Dir {
				dirs = append(dirs, entry.Name)
				continue
			}
			if content, ok := e.Write[entry.Name]; ok {
				entry.Kind, entry.Blob = File, Digest(content)
			}
			if rest, moves := strings.CutPrefix(entry.Name, e.From+"/"); moves {
				entry.Name = path.Join(e.To, rest)
			}
			files = append(files, entry)
		}
	}
	written := Memory(e.Write)
	id := Digest([]byte(strings.Join([]string{tree.ID(), e.From, e.To, written.ID()}, "\x00")))
	edited := NewTree(id, files, func(ctx context.Context, id string, max int64) ([]byte, error) {
		if content, err := written.Blob(ctx, id, max); err == nil {
			return content, nil
		}
		return tree.Blob(ctx, id, max)
	})
	if e.From != "" {
		return edited, nil
	}
	return rewrittenTree{edited, tree, slices.Sorted(maps.Keys(e.Write))}, nil
}

// rewrittenTree is a Differ, so that to index it costs only what its written files cost.
type rewrittenTree struct {
	Tree
	original Tree
	written  []string
}

func (t rewrittenTree) Changes(ctx context.Context, sinceID string) ([]Change, error) {
	changes, known := Changes(ctx, t.original, sinceID)
	if !known {
		return nil, errors.ErrUnsupported
	}
	changes = slices.Clone(changes)
	for _, name := range t.written {
		i, listed := slices.BinarySearchFunc(changes, name, func(c Change, name string) int { return strings.Compare(c.Path, name) })
		if !listed {
			changes = slices.Insert(changes, i, Change{Path: name, Was: File, Now: File})
		}
	}
	return changes, nil
}
