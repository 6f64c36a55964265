package argocd

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/helm"
)

// variants returns a render of a guessed chart of Applications for each cluster that it has a values file for.
func variants(ctx context.Context, runner tool.Runner, owner *model.Owner) ([]tool.Variant, error) {
	if owner.Tool != helm.Kind {
		return nil, nil
	}
	var found chartValues
	_, err := runner.Run(ctx, valuesSearch{owner.Path}, &found)
	return seq.Map(found.Clusters, func(file namedValues) tool.Variant {
		files := slices.Concat(found.Common, []string{file.Path})
		layers := seq.Map(files, func(name string) helm.Values { return helm.Values{File: name} })
		return tool.Variant{Name: file.Name, File: file.Path, Job: helm.Job{Dir: owner.Path, Values: layers, Guessed: true}}
	}), err
}

// valuesSearch finds the values files of a chart, if it is one of Applications. Its Data is a chartValues.
// Of a chart without such files, it reads only the list of names.
type valuesSearch struct {
	Dir string `json:"dir"`
}

type chartValues struct {
	// Common lists the files that every cluster reads before its own.
	Common   []string      `json:"common,omitempty"`
	Clusters []namedValues `json:"clusters,omitempty"`
}

type namedValues struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// JobName implements tool.Job.
func (valuesSearch) JobName() string { return "argocd-values" }

var (
	valuesFolder = lazy.Regexp(`^(values|envs?|environments|clusters)$`)
	// valuesName captures NAME in values-NAME.yaml and NAME-values.yaml, with any of three separators.
	valuesName = lazy.Regexp(`^(?:values[-._](.+)|(.+)[-._]values)\.(?i:ya?ml)$`)
	commonName = lazy.Regexp(`^(values|common|globals?|shared|defaults?)$`)
	// noClusterName matches the files that hold credentials, or that are there to be copied.
	noClusterName = lazy.Regexp(`(^|[-._])(secrets?|sops|enc|example|sample|template|schema)($|[-._])`)

	applicationHead = lazy.Regexp(`(?m)^\s*kind:\s*["']?Application(Set)?["']?\s*(#.*)?$`)
	localDependency = lazy.Regexp(`file://([^\s"',\]}]+)`)
)

func (job valuesSearch) run(tree *vfs.FS) tool.Output {
	var found chartValues
	for _, file := range valuesFiles(tree, job.Dir) {
		switch {
		case commonName().MatchString(file.Name):
			found.Common = append(found.Common, file.Path)
		case !noClusterName().MatchString(file.Name):
			found.Clusters = append(found.Clusters, file)
		}
	}
	if found.Clusters == nil || !makesApplications(tree, job.Dir) {
		return tool.Output{}
	}
	found.Clusters = withoutAddOns(tree, found.Clusters)
	return tool.Output{Data: found}
}

// valuesFiles lists the values files beside a chart's own, and those in a folder for them.
func valuesFiles(tree *vfs.FS, dir string) (files []namedValues) {
	entries, _ := tree.ReadDir(dir) // The chart's render reports a folder that cannot be read.
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		match := valuesName().FindStringSubmatch(entry.Name)
		switch {
		case entry.Kind == vfs.Dir && valuesFolder().MatchString(entry.Name):
			files = append(files, valuesFilesIn(tree, name)...)
		case entry.Kind != vfs.Dir && match != nil:
			files = append(files, namedValues{match[1] + match[2], name})
		}
	}
	return files
}

// valuesFilesIn lists NAME.yaml and NAME/values.yaml.
func valuesFilesIn(tree *vfs.FS, dir string) (files []namedValues) {
	entries, _ := tree.ReadDir(dir)
	for _, entry := range entries {
		name, extension := path.Join(dir, entry.Name), path.Ext(entry.Name)
		switch {
		case entry.Kind == vfs.Dir && tree.Stat(path.Join(name, "values.yaml")) == vfs.File:
			files = append(files, namedValues{entry.Name, path.Join(name, "values.yaml")})
		case entry.Kind != vfs.Dir && (strings.EqualFold(extension, ".yaml") || strings.EqualFold(extension, ".yml")):
			label := cmp.Or(valuesName().ReplaceAllString(entry.Name, "$1$2"), entry.Name)
			files = append(files, namedValues{strings.TrimSuffix(label, extension), name})
		}
	}
	return files
}

// makesApplications reports whether a chart, or one that it depends on, has a template for an Application or a set.
// A render with the default values cannot tell, as those often switch all of them off.
func makesApplications(tree *vfs.FS, dir string) bool {
	chart, _ := readText(tree, path.Join(dir, "Chart.yaml"))
	if strings.Contains(string(chart), "argocd-apps") { // the Argo project's chart of Applications
		return true
	}
	folders := []string{path.Join(dir, "templates"), path.Join(dir, "charts")}
	for _, match := range localDependency().FindAllStringSubmatch(string(chart), -1) {
		folders = append(folders, path.Join(dir, match[1], "templates"))
	}
	return slices.ContainsFunc(folders, func(folder string) bool {
		files, _ := tool.FilesBelow(tree, folder)
		return slices.ContainsFunc(files, func(file string) bool {
			if path.Ext(file) == ".tgz" {
				return false
			}
			text, _ := readText(tree, file)
			return strings.Contains(string(text), group+"/") && applicationHead().Match(text)
		})
	})
}

// withoutAddOns drops the values files that are add-ons and not for a cluster. Files for clusters set the same keys as
// each other. So if some files share keys, a file that shares none with any other is an add-on.
func withoutAddOns(tree *vfs.FS, files []namedValues) []namedValues {
	keys, setters := map[namedValues][]string{}, map[string]int{}
	for _, file := range files {
		fields := fieldsIn(tree, file.Path) // A broken file stays, and its render reports it.
		keys[file] = slices.Collect(maps.Keys(fields))
		for key := range fields {
			setters[key]++
		}
	}
	mirrors := func(file namedValues) bool {
		return slices.ContainsFunc(keys[file], func(key string) bool { return setters[key] > 1 })
	}
	if !slices.ContainsFunc(files, mirrors) {
		return files
	}
	return seq.Filter(files, func(file namedValues) bool { return len(keys[file]) == 0 || mirrors(file) })
}
