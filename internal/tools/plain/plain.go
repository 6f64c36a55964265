// Package plain reads YAML and JSON files as kubectl does. Files that are no manifests yield nothing.
package plain

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/render/config"
)

// maxLocations bounds the lines that one note lists.
const maxLocations = 10

// Render reads the job's files. Each note has its File set.
func Render(fsys *vfs.FS, job Job) tool.Output {
	var out tool.Output
	seen := map[model.Location]bool{}
	for _, name := range job.Files {
		f := file{name: name, at: fsys.Lines(name)}
		// A symlink beside its target is one manifest, not two.
		if fsys.Editable() && seen[f.at(1)] {
			fsys.Stat(name) // Records where the link leads.
			continue
		}
		seen[f.at(1)] = true
		f.read(fsys)
		out.Add(f.out)
	}
	return out
}

// file gathers the objects and notes of one file.
type file struct {
	name string
	at   func(line int) model.Location
	out  tool.Output
}

func (f *file) note(kind model.NoteKind, reason, remedy string, lines ...int) {
	note := model.Note{Kind: kind, File: f.name, Reason: reason, Remedy: remedy}
	for _, line := range lines[:min(len(lines), maxLocations)] {
		note.At = append(note.At, f.at(line))
	}
	f.out.Notes = append(f.out.Notes, note)
}

func (f *file) read(fsys *vfs.FS) {
	content, err := fsys.ReadFile(f.name)
	if err != nil {
		f.unreadable(err)
		return
	}
	text, err := manifest.Text(content)
	if err != nil {
		if mentionsAPIVersion([]byte(strings.ReplaceAll(string(content), "\x00", ""))) {
			f.note(model.RenderError, err.Error(), "", 1)
		}
		return
	}
	if !mayHoldObjects(text) {
		return
	}
	parsed := manifest.Parse(text, f.at, fsys.Limits())
	if parsed.Err != nil && !f.broken(text, parsed) {
		return
	}
	if line := yttLine(text, parsed.Docs); line > 0 && parsed.Err == nil && forCluster(text) {
		f.templated("it is a ytt template", line)
		return
	}
	f.collect(text, parsed)
	if seq.All(f.out.Docs, isLive) {
		for i := range f.out.Docs {
			f.out.Docs[i].Traits |= model.Dumped
		}
	}
}

// isLive reports whether an object was read from a cluster. Either field alone is often a leftover in a written manifest.
func isLive(doc manifest.Doc) bool {
	return manifest.Scalar(doc.Body, "metadata", "uid") != "" && manifest.Scalar(doc.Body, "metadata", "resourceVersion") != ""
}

// unreadable tells of a file whose content is not at hand, so that only its name hints at what it is.
func (f *file) unreadable(err error) {
	var large *vfs.TooLargeError
	note := tool.Failure(err, f.at(1))
	switch name := strings.ToLower(path.Base(f.name)); {
	case name == "package-lock.json" || name == "npm-shrinkwrap.json" || name == "pnpm-lock.yaml":
		return
	case errors.As(err, &large):
		note.Remedy = "If it is not a manifest, add it to ignore in .dibs.yaml"
		if startsAsData(large.Start) {
			note.Kind = model.Unrendered
		}
	case errors.Is(err, fs.ErrNotExist) && strings.ContainsRune(f.name, utf8.RuneError):
		note.Kind, note.Reason, note.Remedy = model.Unrendered, "the path "+f.name+" is not valid UTF-8", "Rename it"
	case errors.Is(err, fs.ErrNotExist):
		note.Kind, note.Reason = model.Unrendered, f.name+" is missing, or is a symlink to a file that is"
		note.Remedy = "Commit the file, or remove the link"
	}
	note.File = f.name
	f.out.Notes = append(f.out.Notes, note)
}

// broken tells of a document that cannot be read, and reports whether the file's other documents count.
func (f *file) broken(text []byte, parsed manifest.Parsed) bool {
	err := parsed.Err
	if !topLevelKeys(text).has(apiVersionKey|kindKey) || !forCluster(text) {
		return true
	}
	if err.Cause == manifest.CommentCause {
		// Some tools take JSON with comments, so this is no fault for sure.
		f.note(model.Unrendered, err.Cause, "", err.Line)
		return true
	}
	marker := templateMarker(text, err.Line)
	if err.Limit || marker == "" {
		f.note(model.RenderError, err.Cause, "", err.Line)
		f.keepRemains(text, parsed.Remains)
		return true
	}
	f.templated(fmt.Sprintf("it does not parse and holds %q, so it looks like a template", marker), err.Line)
	// A condition or a loop may span documents, and then even those that parse may never be applied.
	return !controlAction().Match(text)
}

// keepRemains lets the objects of broken documents claim their ids, as an earlier version of each may be running.
func (f *file) keepRemains(text []byte, remains []manifest.Doc) {
	if len(remains) == 0 || controlAction().Match(text) {
		return
	}
	for _, doc := range remains {
		sure := !manifest.Encrypted(doc.Body) && !hasPlaceholder(doc.Body) && !hasMisspeltKind(doc.Body)
		if sure && manifest.Deployable(doc.Body) {
			f.out.Docs = append(f.out.Docs, doc)
		}
	}
}

func (f *file) templated(why string, lines ...int) {
	f.note(model.Unrendered, "dibs cannot tell which objects "+f.name+" yields: "+why,
		"Commit what it renders to, or add it to ignore in .dibs.yaml", lines...)
}

// collect keeps the documents that claim something, and tells of those that were probably meant to.
func (f *file) collect(text []byte, parsed manifest.Parsed) {
	repeats := map[int][]manifest.Repeat{}
	for _, repeat := range parsed.Repeats {
		repeats[repeat.Doc] = append(repeats[repeat.Doc], repeat)
	}
	var encrypted, unfilled, nameless, misspelt []int
	miscased := len(parsed.Others) > 0 && topLevelKeys(text).has(apiVersionKey|kindKey|metadataKey) && forCluster(text)
	for i, doc := range parsed.Docs {
		switch {
		case !manifest.Deployable(doc.Body):
		case manifest.Encrypted(doc.Body):
			encrypted = append(encrypted, doc.At.Line)
		case manifest.Get(doc.Body, "metadata", "name") == nil && manifest.Get(doc.Body, "metadata", "generateName") == nil:
			nameless = append(nameless, doc.At.Line)
			miscased = miscased || hasMiscasedName(doc.Body) || hasEmptyMetadata(doc.Body)
		case hasPlaceholder(doc.Body):
			unfilled = append(unfilled, doc.At.Line)
		case hasMisspeltKind(doc.Body):
			misspelt = append(misspelt, manifest.Line(doc.Source, "kind"))
		default:
			f.out.Docs = append(f.out.Docs, doc)
			f.repeated(doc, repeats[i])
		}
	}
	if len(encrypted) > 0 {
		f.note(model.Unrendered, "the kind, namespace or name of an object in "+f.name+" is encrypted",
			"Encrypt only the values: give SOPS the encrypted_regex ^(data|stringData)$", encrypted...)
	}
	if len(unfilled) > 0 {
		f.templated("a kind, namespace or name is one that no API server accepts, so it looks like a placeholder", unfilled...)
	}
	if len(misspelt) > 0 {
		f.note(model.Unrendered, "a kind in "+f.name+" is one that no API server knows",
			"Spell it as in ConfigMap: letter case counts, and only letters and digits", misspelt...)
	}
	if strays := slices.Concat(nameless, parsed.Others); len(parsed.Arrays) > 0 {
		f.note(model.Unrendered, f.name+" holds objects in a bare list, which kubectl refuses",
			"Make them the items of a List, or add the file to ignore in .dibs.yaml", parsed.Arrays...)
	} else if len(strays) > 0 && (miscased || len(f.out.Docs) > 0) {
		f.incomplete(text, strays)
	}
}

func (f *file) incomplete(text []byte, lines []int) {
	// The three keys stand within a few lines of each other.
	const reach = 4
	reason := "a document in " + f.name + " lacks apiVersion, kind or metadata.name, so kubectl refuses it"
	remedy := `Spell and indent the three keys exactly so, and look for a stray "---"`
	if slip := manifest.Slip(text, lines[0]-1, lines[0]+reach); slip != nil {
		remedy, lines = fmt.Sprintf("On line %d, %s", slip.Line, slip.Cause), append([]int{slip.Line}, lines[1:]...)
	}
	f.note(model.Unrendered, reason, remedy, lines...)
}

func (f *file) repeated(doc manifest.Doc, repeats []manifest.Repeat) {
	if len(repeats) == 0 {
		return
	}
	first, remedy := repeats[0], "Remove one of the two"
	var lines []int
	lostMarker := false
	for _, repeat := range repeats {
		lines = append(lines, repeat.Line)
		lostMarker = lostMarker || repeat.Key == "kind" && repeat.Line == manifest.Line(doc.Source, "kind")
	}
	reason := fmt.Sprintf("the key %q is in one map twice, and kubectl silently keeps the last value", first.Key)
	if manifest.HoldsSecret(doc.Source) {
		reason = "a key is in one map twice, and kubectl silently keeps the last value"
	}
	if lostMarker {
		reason = `two objects have no "---" between them, so kubectl silently merges them and never creates the first`
		remedy = `Put a line with "---" above the second object`
	}
	f.note(model.DuplicateKey, reason, remedy, append(lines[:min(len(lines), maxLocations-1)], first.FirstLine)...)
	if id := manifest.ID(doc.Body); id.Name != "" {
		f.out.Notes[len(f.out.Notes)-1].Object = id
	}
}

// Job reads YAML and JSON files as kubectl does.
type Job struct {
	Files []string `json:"files"`
}

// JobName implements tool.Job.
func (Job) JobName() string { return "plain" }

func hasMiscasedName(body map[string]any) bool {
	for key := range body {
		for inner := range manifest.Map(body, key) {
			if strings.EqualFold(key, "metadata") && strings.EqualFold(inner, "name") && manifest.String(body, key, inner) != "" {
				return true
			}
		}
	}
	return false
}

// hasEmptyMetadata tells a name that has slipped out of its map, or lost its value, from a fragment that needs none.
func hasEmptyMetadata(body map[string]any) bool {
	metadata, present := body["metadata"]
	_, named := manifest.Map(metadata)["name"]
	return present && (manifest.Map(metadata) == nil || named)
}

var (
	anyKind = lazy.Regexp(`^[A-Za-z][A-Za-z0-9-]*$`)
	// A custom kind may be in any letter case. Those of Kubernetes itself start with a capital and are not all capitals.
	builtInKind = lazy.Regexp(`^[A-Z].*[a-z]`)
)

func hasMisspeltKind(body map[string]any) bool {
	id := manifest.ID(body)
	builtIn := !strings.Contains(id.Group, ".") || strings.HasSuffix(id.Group, ".k8s.io")
	return !anyKind().MatchString(id.Kind) || builtIn && !builtInKind().MatchString(id.Kind)
}

// Kind is the kind of an owner whose files are applied as they are.
const Kind model.Tool = "plain"

// Tool returns the tool that takes the manifests which no other accounts for.
func Tool() tool.Tool {
	return tool.Tool{
		Name: "plain",
		Owners: []tool.OwnerKind{{
			Name: Kind, Summary: "A folder of manifests that are applied as they are",
			Loose: true, Prunes: tool.PipelinePrunes(), Words: tool.Words{Title: "Plain YAML", Noun: "folder"},
		}},
		Jobs:  []tool.Handler{tool.Handle(renderFileByFile)},
		Adopt: func(_ *model.Owner, files []string, _ config.Deploy) tool.Job { return Job{Files: files} },
	}
}

func renderFileByFile(fs *vfs.FS, job Job) tool.Output {
	out := Render(fs, job)
	out.FileByFile = true
	return out
}
