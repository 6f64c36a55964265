package discover

import (
	"cmp"
	"path"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/render/config"
)

const ignoredReason = "it matches ignore in the configuration"

// folder is what the walk knows of one folder.
type folder struct {
	tool.Folder
	parent *folder
	// found holds what each tool makes of the folder's names.
	found []finding
	// unitFile is the path of the file that may make the folder a unit of the layout. unit is set if it was read, and does.
	unitFile string
	layout   *tool.Layout
	unit     *unit
	// outer is the outermost folder, at or above this one, whose unit encloses its subfolders.
	outer *folder
	// aside and base are reasons to guess no owner here. A base's references to other folders still count; those of
	// a folder that is set aside, such as a test's, do not.
	aside, base string
	// hiddenBy is the folder name that caused aside, or else base.
	hiddenBy string
	// asideNames holds the names in Dir that set it aside, unless a cluster's glob spells them out.
	asideNames []string
	// baseNames does the same for base.
	baseNames []string
}

// finding is what one tool has found in a folder.
type finding struct {
	tool.Found
	kind model.Tool
}

func (f finding) project() project { return project{f.kind, f.Root} }

func (f *folder) isEnclosed() bool { return f.outer != nil && f.outer != f }

// hasSay reports whether the folder has a unit's file whose references count.
func (f *folder) hasSay() bool { return f.unitFile != "" && f.aside == "" && !f.isEnclosed() }

// mayHoldOwner reports whether one more file in the folder could make an owner.
func (f *folder) mayHoldOwner() bool { return f.aside == "" && f.base == "" && f.outer == nil }

func (f *folder) scanned() (paths []string) {
	for _, found := range f.found {
		for _, name := range found.Scanned {
			paths = append(paths, f.Path(name))
		}
	}
	return paths
}

// manifests returns the paths of the YAML and JSON files that belong neither to dibs nor to a tool.
func (f *folder) manifests() (paths []string) {
	for _, name := range f.Files {
		owns := func(found finding) bool { return slices.Contains(found.Own, name) }
		if manifest.HasExtension(name) && name != config.FileName && !slices.ContainsFunc(f.found, owns) {
			paths = append(paths, f.Path(name))
		}
	}
	return paths
}

// show has a tool look at the folder.
func (f *folder) show(layout *tool.Layout) {
	name := ""
	if i := slices.IndexFunc(layout.UnitFiles, f.Has); i >= 0 {
		name = layout.UnitFiles[i]
	}
	if layout.Find != nil {
		found := layout.Find(f.Folder)
		if !reflect.ValueOf(found).IsZero() { // Most are, and they are too large to keep.
			f.found = append(f.found, finding{found, layout.Kind})
		}
		for _, misnamed := range found.Misnamed {
			if misnamed.IsUnit {
				name = cmp.Or(name, misnamed.Name)
			}
		}
	}
	if name == "" || f.layout != nil && (f.layout.Encloses || !layout.Encloses) {
		return
	}
	f.unitFile, f.layout = f.Path(name), layout
	if layout.Encloses {
		f.outer = cmp.Or(f.outer, f)
	}
}

func (d *discovery) walk(f *folder) {
	d.list(f)
	for i := range d.options.Layouts {
		f.show(&d.options.Layouts[i])
	}
	d.judgePath(f)
	d.folders = append(d.folders, f)
	for _, name := range f.Subfolders {
		below := &folder{
			Folder: tool.Folder{Dir: f.Path(name), Parent: &f.Folder},
			parent: f, outer: f.outer, asideNames: f.asideNames, baseNames: f.baseNames,
		}
		if strings.EqualFold(name, "base") || strings.EqualFold(name, "bases") {
			below.baseNames = append(slices.Clip(f.baseNames), name)
		}
		if d.setsAside(f, name) {
			below.asideNames = append(slices.Clip(f.asideNames), name)
		}
		if reason := d.notEntered(f, name); reason != "" {
			d.skip(below.Dir, reason)
		} else {
			d.walk(below)
		}
	}
}

// notEntered keeps the walk out of folders that can be huge, and can hold no owner.
func (d *discovery) notEntered(parent *folder, name string) (reason string) {
	if d.ignored(parent.Path(name)) {
		return ignoredReason
	}
	for _, found := range parent.found {
		if reason := found.Closed[name]; reason != "" {
			return reason
		}
	}
	switch {
	case name != "vendor" && name != "node_modules" && name != ".git", !d.setsAside(parent, name):
		return ""
	case slices.ContainsFunc(d.options.ClusterPaths, func(glob string) bool { return slices.Contains(spelledOut(glob), name) }):
		return ""
	}
	return asideReason(name)
}

func (d *discovery) list(f *folder) {
	if d.listings[f.Dir] == nil {
		var err error
		d.listings[f.Dir], err = d.fs.ReadDir(f.Dir)
		if err != nil {
			d.note(f.Dir, err.Error(), "")
		}
	}
	for _, entry := range d.listings[f.Dir] {
		kind := entry.Kind
		// Jobs travel as JSON, which cannot spell such a name.
		if !utf8.ValidString(entry.Name) {
			name := printable(f.Path(entry.Name))
			if (kind == vfs.Dir || manifest.HasExtension(name)) && len(f.asideNames) == 0 && !d.ignored(name) {
				d.note(name, "the path "+name+" is not valid UTF-8", "Rename it")
			}
			continue
		}
		if kind == vfs.Symlink && d.fs.Stat(f.Path(entry.Name)) == vfs.File {
			kind = vfs.File
		}
		switch kind {
		case vfs.File:
			f.Files = append(f.Files, entry.Name)
		case vfs.Dir:
			f.Subfolders = append(f.Subfolders, entry.Name)
		default:
			d.links = append(d.links, link{in: f, name: entry.Name, isSubmodule: kind == vfs.Submodule})
		}
	}
}

// printable replaces each byte that is no UTF-8, as JSON would.
func printable(name string) string { return string([]rune(name)) }

// link is a submodule, or a symlink that does not lead to a file.
type link struct {
	in          *folder
	name        string
	isSubmodule bool
}

// reportLink gives a link a note if it might have held an owner, and otherwise lists it as skipped.
func (d *discovery) reportLink(l link) {
	name := l.in.Path(l.name)
	reason, remedy := d.describe(l)
	if reason == "" {
		return
	}
	elsewhere := !l.in.mayHoldOwner() || d.usedBy[name] != "" || !manifest.HasExtension(name) && d.setsAside(l.in, l.name)
	if d.ignored(name) {
		d.skip(name, ignoredReason)
		return
	}
	d.skip(name, "it is "+reason)
	if !elsewhere {
		d.note(name, name+" is "+reason, remedy+", or add it to ignore in "+config.FileName)
	}
}

// describe returns no reason for a link that cannot hide a manifest.
func (d *discovery) describe(l link) (reason, remedy string) {
	name := l.in.Path(l.name)
	switch {
	case l.isSubmodule:
		return "a Git submodule, whose files dibs does not read", "Check that repository too"
	case d.fs.Stat(name) == vfs.Dir:
		target := printable(d.fs.At(name, 1).Path)
		return "a symlink to the folder " + target + ", and dibs looks for owners only in real folders", "List it under deploys"
	case manifest.HasExtension(name) || path.Ext(name) == "":
		return "a symlink to something that the repository does not hold", "Commit what it points to"
	}
	return "", ""
}
