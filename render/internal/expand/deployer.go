package expand

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/dibs/dibs/render/internal/engine"
	"github.com/dibs/dibs/render/internal/login"
	"github.com/dibs/dibs/render/internal/manifest"
	"github.com/dibs/dibs/render/internal/vfs"
	"github.com/dibs/dibs/render/inventory"
)

// Pick returns those of the given fields that are set.
func Pick(fields map[string]any, keys ...string) map[string]any {
	picked := map[string]any{}
	for _, key := range keys {
		if value := fields[key]; value != nil {
			picked[key] = value
		}
	}
	return picked
}

// Scalar returns the string, number or boolean below the given keys as text, or "".
func Scalar(value any, keys ...string) string {
	switch found := manifest.Get(value, keys...).(type) {
	case string:
		return found
	case nil, map[string]any, []any:
		return ""
	default:
		text, _ := json.Marshal(found)
		return string(text)
	}
}

// Scalars returns the list below the given keys as text.
func Scalars(value any, keys ...string) []string {
	var texts []string
	for _, item := range manifest.List(value, keys...) {
		texts = append(texts, Scalar(item))
	}
	return texts
}

// Maps returns the maps in the list below the given keys.
func Maps(value any, keys ...string) []map[string]any {
	var found []map[string]any
	for _, item := range manifest.List(value, keys...) {
		if fields, ok := item.(map[string]any); ok {
			found = append(found, fields)
		}
	}
	return found
}

// True reports whether the value below the given keys is the boolean true.
func True(value any, keys ...string) bool { return manifest.Get(value, keys...) == true }

// Overlay merges over into a copy of base, as a JSON merge patch does: maps merge, null deletes, and the rest replaces.
func Overlay(base, over map[string]any) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, base)
	for key, value := range over {
		switch value := value.(type) {
		case nil:
			delete(merged, key)
		case map[string]any:
			merged[key] = Overlay(manifest.Map(merged, key), value)
		default:
			merged[key] = value
		}
	}
	return merged
}

// AnyText reports whether a string in value, or a key of one of its maps, passes the test.
func AnyText(value any, test func(string) bool) bool {
	switch value := value.(type) {
	case string:
		return test(value)
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return AnyText(item, test) })
	case map[string]any:
		for key, item := range value {
			if test(key) || AnyText(item, test) {
				return true
			}
		}
	}
	return false
}

// Unknown reports whether text stands for a value that Git does not hold: a variable that nothing filled in,
// or something encrypted.
func Unknown(text string) bool {
	return strings.Contains(text, "${") || strings.Contains(text, "ENC[") || strings.Contains(text, "<no value>")
}

// Unavailable returns the error for something that dibs cannot look at.
func Unavailable(remedy, format string, args ...any) error {
	return &vfs.UnavailableError{Reason: fmt.Sprintf(format, args...), Remedy: remedy}
}

// DropUnknown replaces each object whose identity holds a variable with a note. Comparing the text would invent clashes.
func DropUnknown(out *engine.Output, remedy string) {
	out.Docs = slices.DeleteFunc(out.Docs, func(doc manifest.Doc) bool {
		id := manifest.ID(doc.Body)
		if text := id.String(); !Unknown(text) || strings.Contains(text, "ENC[") { // manifest.Summarize tells of encrypted ones
			return false
		}
		reason := fmt.Sprintf("%s is not checked: its name or namespace needs a value that is not in Git", id)
		out.Notes = append(out.Notes, inventory.Note{Kind: inventory.Unrendered, Reason: reason, Remedy: remedy, At: []inventory.Location{doc.At}})
		return true
	})
}

// Excuse turns render errors into notices, for a render that had to go without some of its input.
func Excuse(out *engine.Output, because, remedy string) {
	for i, note := range out.Notes {
		if note.Kind == inventory.RenderError {
			note.Kind, note.Reason, note.Remedy = inventory.Unrendered, because+": "+note.Reason, remedy
			out.Notes[i] = note
		}
	}
}

// Inside returns a path from a tree's root in clean form. It cannot lead out of the tree.
// Paths are shown and stored, so a URL that is given in the place of one loses its credentials.
func Inside(name string) string { return path.Join(".", path.Clean("/"+login.Strip(name))) }

// Holds reports whether name is dir or lies below it. Both are clean.
func Holds(dir, name string) bool {
	return dir == "." || dir == name || strings.HasPrefix(name, dir+"/")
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
		return nil, fmt.Errorf("%q is no valid glob", pattern)
	}
	base, _ := doublestar.SplitPattern(pattern)
	files, err := FilesBelow(tree, base)
	return slices.DeleteFunc(files, func(name string) bool { return !doublestar.MatchUnvalidated(pattern, name) }), err
}

// SetLiteral returns an argument of Helm's --set-string that gives key exactly this value.
func SetLiteral(key, value string) string {
	return key + "=" + strings.NewReplacer(`\`, `\\`, ",", `\,`, "{", `\{`).Replace(value)
}
