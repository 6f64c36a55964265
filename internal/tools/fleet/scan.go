package fleet

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/login"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// scan turns a GitRepo into its Bundle objects.
type scan struct {
	Name      string      `json:"name"`
	Workspace workspace   `json:"workspace"`
	Spec      gitRepoSpec `json:"spec"`
}

type gitRepoSpec struct {
	Repo     string   `json:"repo"`
	Branch   scalar   `json:"branch,omitempty"`
	Revision scalar   `json:"revision,omitempty"`
	Paths    []string `json:"paths,omitempty"`
	Bundles  []struct {
		Base    string `json:"base"`
		Options string `json:"options,omitempty"`
	} `json:"bundles,omitempty"`
	Targets         []target `json:"targets,omitempty"`
	TargetNamespace string   `json:"targetNamespace,omitempty"`
	KeepResources   bool     `json:"keepResources,omitempty"`
}

// JobName implements tool.Job.
func (scan) JobName() string { return "fleet-scan" }

// folder is where a bundle lies. Options is the path of its fleet.yaml, if it has any.
type folder struct {
	Dir     string `json:"dir,omitempty"`
	Options string `json:"options,omitempty"`
	// suffix goes into the name of a bundle whose GitRepo names its options.
	suffix string
}

func (job scan) remote() vfs.Remote {
	return vfs.Remote{Kind: vfs.Git, URL: job.Spec.Repo, Ref: string(cmp.Or(job.Spec.Revision, job.Spec.Branch))}
}

func (job scan) run(own *vfs.FS) (out tool.Output) {
	tree, err := own.Remote(job.remote(), model.Location{})
	if err != nil {
		return tool.Failed(err)
	}
	folders, errs := job.folders(tree)
	for _, err := range errs {
		out.Add(tool.Failed(err))
	}
	for _, f := range seq.Distinct(folders) {
		out.Add(job.bundleIn(tree, f))
	}
	if len(folders)+len(errs) == 0 {
		paths := login.StripAll(strings.Join(job.Spec.Paths, ", "))
		return tool.Failed(fmt.Errorf("there is nothing to deploy in %s", cmp.Or(paths, "the repository")))
	}
	return out
}

// folders returns the bundles that the GitRepo lists, or else those that lie in its paths.
func (job scan) folders(tree *vfs.FS) (found []folder, errs []error) {
	for _, listed := range job.Spec.Bundles {
		f := folderAt(tree, tool.Inside(listed.Base))
		if listed.Options != "" {
			f.Options = tool.Inside(path.Join(f.Dir, listed.Options))
			f.suffix = strings.TrimSuffix(listed.Options, path.Ext(listed.Options))
		}
		needed := cmp.Or(f.Options, f.Dir)
		if tree.Stat(needed) == vfs.Missing {
			errs = append(errs, fmt.Errorf("%s does not exist", needed))
			continue
		}
		found = append(found, f)
	}
	if len(job.Spec.Bundles) > 0 {
		return found, errs
	}
	patterns := job.Spec.Paths
	if len(patterns) == 0 {
		patterns = []string{"."}
	}
	for _, pattern := range patterns {
		dirs, err := matchingDirs(tree, tool.Inside(pattern))
		if err != nil {
			errs = append(errs, fmt.Errorf("the path %s is not a valid glob", tool.Inside(pattern)))
		}
		for _, dir := range dirs {
			found = append(found, bundlesBelow(tree, dir)...)
		}
	}
	return found, errs
}

// matchingDirs expands a glob as Go does: a * stays within one name, and symlinks are followed.
func matchingDirs(tree *vfs.FS, pattern string) ([]string, error) {
	_, err := path.Match(pattern, "")
	if err != nil {
		return nil, err
	}
	dirs := []string{"."}
	for segment := range strings.SplitSeq(pattern, "/") {
		var next []string
		for _, dir := range dirs {
			if !strings.ContainsAny(segment, `*?[\`) {
				next = append(next, path.Join(dir, segment))
				continue
			}
			entries, _ := tree.ReadDir(dir) // What cannot be read holds no match.
			for _, entry := range entries {
				if matches(segment, entry.Name) {
					next = append(next, path.Join(dir, entry.Name))
				}
			}
		}
		dirs = seq.Filter(next, func(dir string) bool { return tree.Stat(dir) == vfs.Dir })
	}
	return dirs, nil
}

func matches(glob, name string) bool {
	matched, _ := path.Match(glob, name)
	return matched
}

func folderAt(tree *vfs.FS, dir string) folder {
	files := seq.Map(optionsFiles(), func(name string) string { return path.Join(dir, name) })
	file, _ := seq.Find(files, func(file string) bool { return tree.Stat(file) == vfs.File })
	return folder{Dir: dir, Options: file}
}

// bundlesBelow returns each folder with a fleet.yaml, and the top one if it holds YAML that lies in none of those.
func bundlesBelow(tree *vfs.FS, top string) (found []folder) {
	root, hasLooseYAML := folderAt(tree, top), false
	_ = tree.Walk(top, func(name string, kind vfs.Kind) error { // What cannot be read holds no bundle.
		isInside := func(f folder) bool { return vfs.Holds(f.Dir, name) }
		switch {
		case kind != vfs.Dir:
			isYAML := path.Ext(name) == ".yaml" || path.Ext(name) == ".yml"
			hasLooseYAML = hasLooseYAML || isYAML && !slices.ContainsFunc(found, isInside)
		case path.Base(name) == ".git":
			return fs.SkipDir
		case folderAt(tree, name).Options != "":
			found = append(found, folderAt(tree, name))
		}
		return nil
	})
	if isLink(tree, top) { // Fleet reads such a folder, but looks for no further bundles in it.
		found = nil
	}
	if root.Options != "" || hasLooseYAML {
		found = slices.Insert(found, 0, root)
	}
	return found
}

func isLink(tree *vfs.FS, name string) bool {
	return tree.Target(name) != path.Join(tree.Target(path.Dir(name)), path.Base(name))
}

// bundleIn returns the Bundle object of a folder.
func (job scan) bundleIn(tree *vfs.FS, f folder) tool.Output {
	s := readSettings(tree, f.Options)
	name := cmp.Or(string(s.Name), derivedName(path.Join(job.Name, f.Dir, f.suffix)))
	template := install{Remote: job.remote(), Folder: f, Bundle: name, Namespace: job.Spec.TargetNamespace}
	targets := job.Spec.Targets
	if s.OverrideTargets != nil {
		targets = s.OverrideTargets
	}
	s.KeepResources = s.KeepResources || job.Spec.KeepResources
	planned, err := s.plan(template, job.Workspace, targets)

	out := tool.Output{Skipped: slices.Concat(listFiles(tree, f.Dir).accountedFor(s), linksOnTheWay(tree, f.Dir))}
	if len(planned) == 0 { // Otherwise each release reports the fault.
		err = cmp.Or(s.fault, err)
	}
	if err != nil {
		out.Add(tool.Failed(err, manifest.Places(s.file)...))
	}
	metadata := map[string]any{"name": name}
	if job.Workspace.Name != "" {
		metadata["namespace"] = job.Workspace.Name
	}
	releases := []any{}
	_ = manifest.Convert(planned, &releases) // It is plain data.
	body := map[string]any{
		"apiVersion": group + "/v1alpha1", "kind": "Bundle", "metadata": metadata, plannedField: map[string]any{"releases": releases},
	}
	out.Docs = []manifest.Doc{{Body: body, At: s.at("name")}}
	return out
}

// linksOnTheWay returns the symlinks in the path of a folder, in the form of tool.Output.Skipped.
func linksOnTheWay(tree *vfs.FS, dir string) (links []model.Location) {
	for ; dir != "." && tree.Editable(); dir = path.Dir(dir) {
		if isLink(tree, dir) {
			link := path.Join(tree.Target(path.Dir(dir)), path.Base(dir))
			links = append(links, model.Location{Repo: tree.Repo(), Path: link + "/"})
		}
	}
	return links
}
