package discover

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/render/config"
)

// isAsideName reports whether folders of this name mostly hold things that are not deployed.
func isAsideName(name string) bool {
	switch name = strings.ToLower(name); name {
	case "doc", "docs", "documentation", "hack", "vendor", "node_modules", "third_party":
		return true
	}
	return strings.HasPrefix(name, ".") || namesCopies(name)
}

// namesCopies reports whether folders of this name mostly hold things that are modelled on what is deployed.
func namesCopies(name string) bool {
	switch name = strings.ToLower(name); name {
	case "test", "tests", "testdata", "e2e", "fixtures", "example", "sample", "templates":
		return true
	}
	return strings.HasSuffix(name, "samples") || strings.HasSuffix(name, "examples")
}

func asideReason(name string) string {
	return fmt.Sprintf("a folder named %q is assumed not to be deployed", name)
}

// setsAside applies the exceptions to isAsideName.
func (d *discovery) setsAside(parent *folder, name string) bool {
	if !isAsideName(name) || d.mirrorsSiblings(parent, name) {
		return false
	}
	switch strings.ToLower(path.Base(parent.Dir)) {
	case "overlays", "clusters", "envs", "environments":
		return false
	}
	switch strings.ToLower(name) {
	case "test":
		return !slices.ContainsFunc(parent.Subfolders, cluster.NamesEnvironment)
	case "templates":
		return parent.outer != nil || parent.aside != "" || d.ignored(parent.Path(name)) || !d.holdsDeployed(parent.Path(name))
	}
	return true
}

// holdsDeployed reports whether a file below a folder is deployed wherever it lies.
func (d *discovery) holdsDeployed(dir string) bool {
	var files []string
	_ = d.fs.Walk(dir, func(name string, kind vfs.Kind) error {
		if kind != vfs.Dir && manifest.HasExtension(name) {
			files = append(files, name)
		}
		return nil
	})
	d.load(files...)
	// Every file is asked, since only the facts that are used get stored.
	return len(slices.DeleteFunc(files, func(file string) bool { return !d.says(file, tool.DeployedAnywhere) })) > 0
}

// judgePath sets why the folder's path holds no guessed owner, if that is so.
func (d *discovery) judgePath(f *folder) {
	if name := d.firstNotLifted(f, f.asideNames); name != "" {
		f.aside, f.hiddenBy = asideReason(name), name
	}
	bootstraps := slices.ContainsFunc(f.found, func(found finding) bool { return found.Bootstraps })
	if name := d.firstNotLifted(f, f.baseNames); name != "" && !bootstraps {
		f.base = fmt.Sprintf("a folder named %q is assumed to be only for others to include", name)
		f.hiddenBy = cmp.Or(f.hiddenBy, name)
	}
}

// firstNotLifted returns the first of names that no glob for the folder spells out, or "".
func (d *discovery) firstNotLifted(f *folder, names []string) string {
	names = slices.Clone(names)
	lift := func(glob string) {
		for _, spelled := range spelledOut(glob) {
			if i := slices.Index(names, spelled); i >= 0 {
				names = slices.Delete(names, i, i+1)
			}
		}
	}
	for _, glob := range d.options.ClusterPaths {
		if len(names) > 0 && config.MatchPath(glob, f.Dir) {
			lift(glob)
		}
	}
	for _, glob := range d.options.Deployed {
		if len(names) > 0 && doublestar.MatchUnvalidated(glob, f.Dir) {
			lift(glob)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return names[0]
}

func spelledOut(glob string) []string {
	return strings.FieldsFunc(glob, func(char rune) bool { return strings.ContainsRune("/{,}", char) })
}
