package fix

import (
	"context"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
)

// Files are read outside a worker, so there is no fix in a larger one, or for a folder with more.
const (
	maxFileBytes  = 512 << 10
	maxMovedFiles = 200
)

// Tree is the files for which fixes are made. It follows no symlink, and is not safe for concurrent use.
type Tree struct {
	ctx   context.Context
	tree  vfs.Tree
	files map[string]*File
	// refused lists the files that Open did not take for their encoding or their line ends.
	refused []string
}

// NewTree reads nothing yet.
func NewTree(ctx context.Context, tree vfs.Tree) *Tree {
	return &Tree{ctx: ctx, tree: tree, files: map[string]*File{}}
}

// File is a text that can be edited.
type File struct {
	Path string
	// Text has LF line ends, and no byte order mark.
	Text    string
	content []byte
}

// Open returns nil unless there is a file of UTF-8 text at a path.
func (t *Tree) Open(name string) *File {
	file, known := t.files[name]
	if known {
		return file
	}
	content, ok := t.read(name)
	if ok {
		file = NewFile(name, content)
	}
	if ok && file == nil {
		t.refused = append(t.refused, name)
	}
	t.files[name] = file
	return file
}

// Refused returns the files that were asked for, but are not saved as [NewFile] needs.
func (t *Tree) Refused() []string { return slices.Sorted(slices.Values(t.refused)) }

// NewFile returns nil unless content is UTF-8, with lines that end in LF or CRLF.
func NewFile(name string, content []byte) *File {
	text := strings.ReplaceAll(strings.TrimPrefix(string(content), byteOrderMark), "\r\n", "\n")
	if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00") {
		return nil
	}
	return &File{Path: name, Text: text, content: content}
}

func (t *Tree) read(name string) ([]byte, bool) {
	entries, _ := t.tree.Dir(t.ctx, path.Dir(name)) // What cannot be read gets no fix.
	entry, _ := seq.Find(entries, func(entry vfs.Entry) bool { return entry.Name == path.Base(name) })
	if entry.Kind != vfs.File {
		return nil, false
	}
	content, err := t.tree.Blob(t.ctx, entry.Blob, maxFileBytes)
	return content, err == nil
}

// Replace returns the edit that puts text in place of the bytes of f.Text from start up to end.
func (f *File) Replace(start, end int, text string) Edit {
	from, to := strings.LastIndexByte(f.Text[:start], '\n')+1, end
	insertsAtLineStart := end == from
	addsWholeLines := insertsAtLineStart && strings.HasSuffix(text, "\n")
	if !addsWholeLines {
		to = f.nextLine(end)
	}
	first, removed := strings.Count(f.Text[:from], "\n"), slices.Collect(strings.Lines(f.Text[from:to]))
	return Edit{
		Path: f.Path, Digest: digest(f.content), Start: first, End: first + len(removed),
		Text: f.Text[from:start] + text + f.Text[end:to],
	}
}

// With returns the file's content after an edit.
func (f *File) With(edit Edit) []byte { return rewrite(f.content, []Edit{edit}) }

// nextLine returns the offset of the line after the one that holds an offset, or the end of the text.
func (f *File) nextLine(offset int) int {
	rest, _, _ := strings.Cut(f.Text[offset:], "\n")
	return min(offset+len(rest)+1, len(f.Text))
}

// Move returns the fix that moves a folder. There is none for a folder with a symlink or a submodule in it.
func (t *Tree) Move(from, to string) Fix {
	move := Move{From: from, To: to, Files: map[string]string{}}
	for dirs := []string{"."}; len(dirs) > 0; dirs = dirs[1:] {
		entries, err := t.tree.Dir(t.ctx, path.Join(from, dirs[0]))
		if err != nil {
			return Fix{}
		}
		for _, entry := range entries {
			name := path.Join(dirs[0], entry.Name)
			if entry.Kind == vfs.Dir {
				dirs = append(dirs, name)
				continue
			}
			content, ok := t.read(path.Join(from, name))
			if !ok || len(move.Files) == maxMovedFiles {
				return Fix{}
			}
			move.Files[name] = digest(content)
		}
	}
	return Fix{Moves: []Move{move}}
}

// InMemory returns the steps with which to try a fix that was made for this tree.
func (t *Tree) InMemory(f Fix) (steps []vfs.Edit) {
	written := map[string][]byte{}
	for _, edits := range f.byFile() {
		written[edits[0].Path] = rewrite(t.Open(edits[0].Path).content, edits)
	}
	if len(written) > 0 {
		steps = append(steps, vfs.Edit{Write: written})
	}
	for _, move := range f.Moves {
		steps = append(steps, vfs.Edit{From: move.From, To: move.To})
	}
	return steps
}
