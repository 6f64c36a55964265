package tool

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/dibs/dibs/internal/login"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
)

// Unknown reports whether text stands for a value that Git does not hold: a variable that nothing filled in,
// or something encrypted.
func Unknown(text string) bool {
	return strings.Contains(text, "${") || strings.Contains(text, "ENC[") || strings.Contains(text, "<no value>")
}

// Unavailable returns the error for something that dibs cannot look at.
func Unavailable(remedy, format string, args ...any) error {
	return &vfs.UnavailableError{Reason: fmt.Sprintf(format, args...), Remedy: remedy}
}

// HasUnknownID reports whether an object's identity holds a variable. manifest.Summarize tells of one that is encrypted.
func HasUnknownID(doc manifest.Doc) bool {
	id := manifest.ID(doc.Body).String()
	return Unknown(id) && !manifest.IsCiphertext(id)
}

// DropUnknown replaces each object whose identity holds a variable with a note. Comparing the text would invent clashes.
func DropUnknown(out *Output, remedy string) {
	out.Docs = slices.DeleteFunc(out.Docs, func(doc manifest.Doc) bool {
		if !HasUnknownID(doc) {
			return false
		}
		err := Unavailable(remedy, "%s is not checked: its name or namespace needs a value that is not in Git", manifest.ID(doc.Body))
		out.Notes = append(out.Notes, Failure(err, doc.At))
		return true
	})
}

// Excuse turns render errors into notices, for a render that had to go without some of its input.
func Excuse(out *Output, because, remedy string) {
	for i, note := range out.Notes {
		if note.Kind == model.RenderError {
			note.Kind, note.Reason, note.Remedy = model.Unrendered, because+": "+note.Reason, remedy
			out.Notes[i] = note
		}
	}
}

// Inside returns a path from a tree's root in clean form. It cannot lead out of the tree.
// Paths are shown and stored, so a URL that is given in the place of one loses its credentials.
func Inside(name string) string { return path.Join(".", path.Clean("/"+login.Strip(name))) }

// ReadText reads a file and decodes it as manifest.Text does.
func ReadText(tree *vfs.FS, name string) ([]byte, error) {
	content, err := tree.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return manifest.Text(content)
}

// KustomizationIn returns the kustomization file of a folder, or "".
func KustomizationIn(tree *vfs.FS, dir string) string {
	for _, name := range []string{"kustomization.yaml", "kustomization.yml", "Kustomization"} {
		if file := path.Join(dir, name); tree.Stat(file) == vfs.File {
			return file
		}
	}
	return ""
}

// PackedChart returns the folder of the chart in an unpacked archive: its only folder if that holds one, else the root.
func PackedChart(tree *vfs.FS) string {
	entries, _ := tree.ReadDir(".")
	if len(entries) == 1 && tree.Stat(path.Join(entries[0].Name, "Chart.yaml")) == vfs.File {
		return entries[0].Name
	}
	return "."
}

// FilesBelow lists the files in and below dir, or dir itself if it is a file.
func FilesBelow(tree *vfs.FS, dir string) ([]string, error) {
	if tree.Stat(dir) == vfs.File {
		return []string{dir}, nil
	}
	var files []string
	err := tree.Walk(dir, func(name string, kind vfs.Kind) error {
		if kind == vfs.File || kind == vfs.Symlink && tree.Stat(name) == vfs.File {
			files = append(files, name)
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return files, err
}

// Glob lists the files that match a pattern in which * stays within a folder and ** crosses folders.
func Glob(tree *vfs.FS, pattern string) ([]string, error) {
	if !doublestar.ValidatePattern(pattern) {
		return nil, fmt.Errorf("%q is not a valid glob", pattern)
	}
	base, _ := doublestar.SplitPattern(pattern)
	files, err := FilesBelow(tree, base)
	return slices.DeleteFunc(files, func(name string) bool { return !doublestar.MatchUnvalidated(pattern, name) }), err
}

// SetLiteral returns an argument of Helm's --set-string that gives key exactly this value.
func SetLiteral(key, value string) string {
	return key + "=" + strings.NewReplacer(`\`, `\\`, ",", `\,`, "{", `\{`).Replace(value)
}
