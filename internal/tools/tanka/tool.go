package tanka

import (
	"cmp"
	"context"
	"path"
	"strings"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/tool"
)

// Kind is the kind of an owner that is a Tanka environment.
const Kind model.Tool = "tanka"

// Tool returns Tanka.
func Tool() tool.Tool {
	return tool.Tool{
		Name: "tanka",
		Owners: []tool.OwnerKind{{
			Name: Kind, Summary: "A Tanka environment", EntryFile: "main.jsonnet", Rekey: rekey,
			Key: &model.Naming{Form: model.Hash, Noun: "a Tanka hash", Labels: []string{
				"tanka.dev/environment", "tanka environment hash", "tanka hash", "environment hash", "hash",
			}},
			Words: tool.Words{
				Title: "Tanka", Noun: "Tanka environment",
				Rekey: tool.Advice{
					Harm: "The next `tk apply` relabels the objects in place. One that is dropped in the same change keeps the old label, " +
						"and is orphaned, or pruned by whoever still has that label",
					Fix: "Run `tk prune` before this change, and remove no object in it",
				},
				Move: "Apply the new owner first. Run `tk prune` on the old one only when what moves has lost its `tanka.dev/environment` label",
			},
		}},
		Jobs:        []tool.Handler{tool.Handle(List), tool.Handle(Render)},
		Layout:      Layout(),
		DeclareFile: declare,
	}
}

// declare returns the environments of a main.jsonnet.
func declare(ctx context.Context, runner tool.Runner, entry tool.EntryPoint, repo tool.Repository) (tool.Declared, error) {
	list := ListJob{Dir: path.Dir(entry.File), Root: entry.Root, Vars: repo.Vars}
	var found []Environment
	notes, err := runner.Run(ctx, list, &found)
	var deployments []tool.Deployment
	for _, env := range found {
		deployments = append(deployments, tool.Deployment{Owner: ownerOf(list.Dir, env), WithVars: func(vars map[string]string) tool.Job {
			return Job{ListJob{Dir: list.Dir, Root: list.Root, Vars: vars}, env.Name}
		}})
	}
	switch {
	case len(notes) == 0:
	case len(found) == 0:
		// The file is an owner that fails as its listing does.
		whole := Environment{At: model.Location{Path: entry.File}}
		deployments = append(deployments, tool.Deployment{Owner: ownerOf(list.Dir, whole), Job: list})
	default:
		deployments[0].Owner.Notes = append(deployments[0].Owner.Notes, notes...)
	}
	return tool.Declared{Deployments: deployments}, err
}

func ownerOf(dir string, env Environment) model.Owner {
	owner := model.Owner{
		ID: model.OwnerID{Scheme: string(Kind), Name: dir, Part: env.Name}, Tool: Kind, Path: dir, At: env.At,
		Cluster: env.Cluster, Prunes: len(env.Keys) > 0, Notes: env.Notes,
	}
	for _, label := range env.Keys {
		owner.Keys = append(owner.Keys, model.Named("", label))
	}
	return owner
}

const rcFile = "tkrc.yaml"

// Layout makes an entry point of each main.jsonnet in a project.
func Layout() tool.Layout {
	return tool.Layout{Kind: Kind, Scan: scanChartfile, Find: findProjectFiles}
}

func findProjectFiles(folder tool.Folder) (found tool.Found) {
	for _, name := range folder.Files {
		switch {
		case name == bundleFile, name == lockFile, name == rcFile, name == specFile && folder.Has(mainFile):
			found.Own = append(found.Own, name)
		case name == chartfile:
			found.Own, found.Scanned = append(found.Own, name), []string{name}
		case strings.EqualFold(path.Ext(name), ".jsonnet"):
			addProgram(&found, folder, name)
		}
	}
	if folder.Has(bundleFile) || folder.Has(rcFile) || folder.Has(mainFile) {
		found.Closed = map[string]string{"vendor": "it holds a Jsonnet project's dependencies"}
	}
	return found
}

func addProgram(found *tool.Found, folder tool.Folder, name string) {
	found.Root = cmp.Or(nearestWith(folder, rcFile), nearestWith(folder, bundleFile))
	switch {
	case found.Root == "":
		return
	case name == mainFile:
		found.EntryPoints = []string{name}
	case strings.EqualFold(name, mainFile) && !folder.Has(mainFile):
		found.Misnamed = append(found.Misnamed, tool.Misnamed{Name: name, Meant: mainFile})
	}
	if path.Ext(name) == ".jsonnet" {
		found.Sources = append(found.Sources, name)
		// Tanka can be given any file by name, but nothing in Git says which.
		found.Idle = "it holds Jsonnet, but only a main.jsonnet counts as a Tanka environment"
	}
}

// nearestWith returns the first folder at or above the given one that holds a file, or "".
func nearestWith(folder tool.Folder, name string) string {
	for above := &folder; above != nil; above = above.Parent {
		if above.Has(name) {
			return above.Dir
		}
	}
	return ""
}

// scanChartfile rules out the charts that Tanka has pulled, even while no environment renders them.
func scanChartfile(file tool.File) []tool.Fact {
	if file.Name != chartfile {
		return nil
	}
	home := cmp.Or(tool.Text(file.Fields(), "directory"), "charts")
	return []tool.Fact{
		{Role: tool.Vendors, Paths: []string{home}, UnitFiles: []string{"Chart.yaml"}, Reason: "Tanka vendors it for "},
	}
}
