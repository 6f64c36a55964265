package helm

import (
	"maps"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/render/config"
)

// Kind is the kind of an owner that is a chart in the repository.
const Kind model.Tool = "helm"

// The annotations that Helm reads.
const (
	PolicyAnnotation = "helm.sh/resource-policy"
	HookAnnotation   = "helm.sh/hook"
)

// Tool returns Helm as a pipeline runs it.
func Tool() tool.Tool {
	return tool.Tool{
		Name: "helm", Owners: []tool.OwnerKind{OwnerKind()}, Jobs: []tool.Handler{tool.Handle(Render)}, Layout: Layout(), Adopt: adopt,
	}
}

// OwnerKind describes a release. Tools that install charts with Helm start from it.
func OwnerKind() tool.OwnerKind {
	return tool.OwnerKind{
		Name: Kind, Summary: "A chart that a pipeline installs", Release: true, Key: &model.Naming{Form: model.NamespaceAndName},
		Prunes: tool.PruneRules{Untracked: model.ChartCRD, ByRevision: true, Marks: tool.Marks{
			// An upgrade wants the exact word, and an uninstall takes it in any case.
			{Key: PolicyAnnotation, Value: "keep", Gives: model.Spared, Matches: func(written, value string) bool { return written == value }},
			{Key: PolicyAnnotation, Value: "keep", Gives: model.Outlives, Matches: strings.EqualFold},
			{Key: HookAnnotation, Gives: model.Hook},
		}},
		Words: tool.Words{
			Title: "Helm", Noun: "chart",
			Fight: "Helm refuses to install over an object that it does not own, and anything else overwrites Helm's copy",
			SharedKey: tool.Advice{
				Harm: "Helm treats each as an upgrade of the other, and deletes the objects that only the other has",
				Fix:  "Give one of them another release name",
			},
			Rekey: tool.Advice{
				Harm: "Helm installs a second release and leaves the old one in place. Where they share an object, the install fails",
				Fix: "Keep the release's name and namespace. Or first upgrade the old release with the annotation `" + PolicyAnnotation +
					": keep` on what must survive, then uninstall it, and install the new one with `--take-ownership`",
			},
			KeepsAll: true,
			MoveHere: "Helm adopts an object only with `--take-ownership`",
		},
	}
}

// Key returns the key of a release, which Helm stores in a namespace.
func Key(namespace, release string) model.Subject {
	return model.Subject{Scheme: string(Kind), ID: model.ID{Namespace: namespace, Name: release}}
}

func adopt(owner *model.Owner, _ []string, entry config.Deploy) tool.Job {
	job := Job{Dir: owner.Path, Release: entry.Release, Namespace: entry.Namespace, Guessed: owner.Guessed}
	for _, file := range entry.Values {
		job.Values = append(job.Values, Values{File: file})
	}
	for _, key := range slices.Sorted(maps.Keys(entry.Set)) {
		job.Values = append(job.Values, Values{Set: assignment(key, entry.Set[key])})
	}
	if entry.Release != "" && entry.Namespace != "" {
		owner.Keys, owner.Prunes = []model.Subject{Key(entry.Namespace, entry.Release)}, true
	}
	return job
}

// assignment returns the argument of --set for one value. A comma is a separator only in a list, such as {a,b}.
func assignment(key, value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return key + "=" + value
	}
	return tool.SetLiteral(key, value)
}

// Layout makes an owner of each chart that nothing includes.
func Layout() tool.Layout {
	return tool.Layout{
		Kind: Kind, UnitFiles: []string{chartFile}, Noun: "chart", Encloses: true,
		Scan: scanFile, Find: findMisnamed,
	}
}

func findMisnamed(folder tool.Folder) (found tool.Found) {
	if !slices.Contains(folder.Subfolders, "templates") {
		return found
	}
	for _, name := range folder.Files {
		if name != chartFile && (strings.EqualFold(name, chartFile) || strings.EqualFold(name, "Chart.yml")) {
			found.Misnamed = append(found.Misnamed, tool.Misnamed{Name: name, Meant: chartFile})
		}
	}
	return found
}

var fileDependency = lazy.Regexp(`file://[^\s"',\]}]+`)

func scanFile(file tool.File) []tool.Fact {
	if file.Name != chartFile && file.Name != requirementsFile {
		return nil
	}
	fields := file.Fields()
	repositories := tool.Texts(fields, "dependencies", "repository")
	if fields == nil {
		repositories = fileDependency().FindAllString(string(manifest.WithoutComments(file.Text)), -1)
	}
	dependencies := tool.Fact{Role: tool.Includes, UnitFiles: []string{chartFile}, Doubtful: fields == nil}
	for _, repository := range repositories {
		if dir, isLocal := strings.CutPrefix(repository, "file://"); isLocal {
			dependencies.Paths = append(dependencies.Paths, dir)
		}
	}
	facts := []tool.Fact{dependencies}
	if file.Name == chartFile {
		facts = append(facts, tool.Fact{Role: tool.Extends, Paths: []string{requirementsFile}})
	}
	if tool.Text(fields, "type") == "library" {
		facts = append(facts, tool.Fact{Role: tool.Part, Reason: "it is a library chart"})
	}
	return facts
}
