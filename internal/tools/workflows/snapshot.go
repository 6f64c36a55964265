package workflows

import (
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/kustomize"
	"github.com/dibs/dibs/internal/tools/plain"
	"github.com/dibs/dibs/internal/tools/workflows/shell"
)

// snapshot is the repository as a job's scripts have left it when a command starts. Its methods return renders, of
// which only the one that an owner's job asks for is run.
type snapshot struct {
	run   *run
	edits map[string]string
	// made lists the files that scripts have written, or that stubs may have.
	made []string
}

func (m *machine) snapshot() snapshot { return snapshot{m.run, m.disk.Edits(), m.disk.Made()} }

// tree returns the files with their edits.
func (s snapshot) tree() *vfs.FS {
	edited := map[string][]byte{}
	for name, text := range s.edits {
		edited[name] = []byte(s.spellOut(text))
	}
	return s.run.fs.Edited(edited)
}

// spellOut returns a file's text with the manifests that it stands for, and with the names of its unknowns.
func (s snapshot) spellOut(text string) string {
	sources, rest := s.run.unknowns.ManifestsIn(text)
	for _, source := range slices.Backward(sources) {
		rest = source.Edit(source.Text) + rest
	}
	return s.run.unknowns.Spell(rest)
}

// excused turns the errors of a render into notices if dibs may have got wrong what a script does to its input.
func excused(out tool.Output, isEdited bool) tool.Output {
	if isEdited {
		tool.Excuse(&out, "it does not render after the workflow's edits to files, which dibs may have followed wrongly", listRemedy)
	}
	return out
}

// touches reports whether a script has written a file in one of some folders, or one that a render's notes speak of.
func (s snapshot) touches(out tool.Output, folders ...string) bool {
	for _, name := range s.made {
		_, isEdited := s.edits[name]
		holds := func(dir string) bool { return isEdited && vfs.Holds(dir, name) }
		speaksOf := func(note model.Note) bool { return strings.Contains(note.Reason, path.Base(name)) }
		if slices.ContainsFunc(folders, holds) || slices.ContainsFunc(out.Notes, speaksOf) {
			return true
		}
	}
	return false
}

func (s snapshot) files(names []string) func() tool.Output {
	return func() tool.Output {
		out := plain.Render(s.tree(), plain.Job{Files: names})
		out.FileByFile = true
		for _, name := range names {
			out.Notes = append(out.Notes, s.unsetIn(name)...)
		}
		return excused(out, slices.ContainsFunc(names, func(name string) bool { return s.edits[name] != "" }))
	}
}

// unsetIn tells of the first variable that a script puts into a file, and that nothing was seen to set. A step that dibs
// does not follow may then fill in any text, even more objects.
func (s snapshot) unsetIn(name string) []model.Note {
	sources, _ := s.run.unknowns.ManifestsIn(s.edits[name])
	for _, source := range sources {
		for i, line := range strings.Split(source.Edit(source.Text), "\n") {
			unset, found := seq.Find(s.run.unknowns.In(line), func(u *shell.Unknown) bool { return u.Unset })
			if found {
				const remedy = "Set it under `env` in the workflow"
				err := tool.Unavailable(remedy, "%s needs ${%s}, and dibs found no step that sets it", name, unset.Name)
				return tool.Failed(err, s.run.fs.At(name, i+1)).Notes
			}
		}
	}
	return nil
}

func (s snapshot) kustomization(dir string, set map[string]string) func() tool.Output {
	return func() tool.Output {
		job := kustomize.Job{Dir: dir, Namespace: set["namespace"], NamePrefix: set["nameprefix"], NameSuffix: set["namesuffix"]}
		out := kustomize.Render(s.tree(), job)
		return excused(out, s.touches(out, append(out.Includes, dir)...))
	}
}

// manifests renders what has come through a pipe.
func (s snapshot) manifests(source *shell.Manifests) func() tool.Output {
	if source.Render == nil {
		s.edits = nil
		if source.Edits != nil {
			s.edits = map[string]string{source.Path: s.run.unknowns.Print(source)}
		}
		return s.files([]string{source.Path})
	}
	return func() tool.Output {
		out := source.Render()
		for i := 0; source.Edits != nil && i < len(out.Docs); i++ {
			text, _ := yaml.Marshal(out.Docs[i].Body) // A body holds nothing that YAML cannot.
			if edited := s.parse(source.Edit(string(text)), out.Docs[i].At); len(edited.Docs) == 1 {
				out.Docs[i].Body = edited.Docs[0].Body
			}
		}
		return out
	}
}

// text renders the manifests that a script spells out.
func (s snapshot) text(text string, at model.Location) func() tool.Output {
	return func() tool.Output { return excused(s.parse(text, at), true) }
}

func (s snapshot) parse(text string, at model.Location) tool.Output {
	parsed := manifest.Parse([]byte(s.run.unknowns.Spell(text)), func(int) model.Location { return at }, s.run.fs.Limits())
	out := tool.Output{Docs: parsed.Docs}
	for i := range out.Docs {
		out.Docs[i].Source = nil // Its lines are not those of the file.
	}
	if parsed.Err != nil {
		out.Notes = tool.Failed(parsed.Err, at).Notes
	}
	return out
}

func (s snapshot) download(url string, at model.Location) func() tool.Output {
	return func() tool.Output {
		tree, err := s.run.fs.Remote(vfs.Remote{Kind: vfs.Download, URL: url}, at)
		if err != nil {
			return tool.Failed(err, at)
		}
		return plain.Render(tree, plain.Job{Files: []string{vfs.DownloadName}})
	}
}
