package kustomize

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/helm"
	"github.com/dibs/dibs/render/config"
)

// Kind is the kind of an owner that is a kustomization.
const Kind model.Tool = "kustomize"

// Tool returns kustomize as a pipeline runs it.
func Tool() tool.Tool {
	return tool.Tool{
		Name: "kustomize",
		Owners: []tool.OwnerKind{{
			Name: Kind, Summary: "A kustomization that a pipeline applies",
			Prunes: tool.PipelinePrunes(), Words: tool.Words{Title: "Kustomize", Noun: "kustomization"},
		}},
		Jobs:   []tool.Handler{tool.Handle(renderForSharing)},
		Layout: Layout(),
		Adopt:  func(owner *model.Owner, _ []string, _ config.Deploy) tool.Job { return Job{Dir: owner.Path} },
	}
}

func renderForSharing(fs *vfs.FS, job Job) tool.Output {
	job.mayBeShared = true
	return Render(fs, job)
}

// Layout makes an owner of each kustomization that no other includes.
func Layout() tool.Layout {
	return tool.Layout{Kind: Kind, UnitFiles: unitFiles, Noun: "kustomization", Scan: scanFile, Find: findMisnamed}
}

var (
	unitFiles     = konfig.RecognizedKustomizationFileNames()
	componentKind = lazy.Regexp(`(?m)^kind: *["']?Component\b`)
	listedPath    = lazy.Regexp(`(?m)(?:^\s*-|path:|[\[,])\s*["']?([^\s"',\[\]{}:]+)`)
	// commentedEntry matches a line such as "# - ../monitoring".
	commentedEntry = lazy.Regexp(`(?m)^[ \t]*#+[ \t]*-[ \t]+["']?([\w./-]+)["']?[ \t\r]*(?:#.*)?$`)
)

func isNamedInAnyCase(name string) bool {
	return strings.EqualFold(name, "kustomization.yaml") || strings.EqualFold(name, "kustomization.yml")
}

func findMisnamed(folder tool.Folder) tool.Found {
	i := slices.IndexFunc(folder.Files, isNamedInAnyCase)
	if i < 0 || slices.ContainsFunc(unitFiles, folder.Has) {
		return tool.Found{}
	}
	return tool.Found{Misnamed: []tool.Misnamed{{Name: folder.Files[i], Meant: unitFiles[0], IsUnit: true}}}
}

func scanFile(file tool.File) []tool.Fact {
	isRecognized := slices.Contains(unitFiles, file.Name)
	if !isRecognized && !isNamedInAnyCase(file.Name) {
		return scanPlugins(file)
	}
	fields := file.Fields()
	isObject := fields["apiVersion"] != nil && fields["metadata"] != nil && fields["resources"] == nil
	if isObject && manifest.ID(fields).Group != "kustomize.config.k8s.io" {
		return []tool.Fact{{Role: tool.NoUnit}}
	}
	facts := []tool.Fact{{Role: tool.SwitchesOff, Paths: captured(commentedEntry(), file.Text)}}
	switch {
	case !isRecognized:
		facts = append(facts, tool.Fact{Role: tool.Part, Reason: "kustomize does not read a file named " + file.Name})
	case tool.Folded(fields, "kind") == "Component", fields == nil && componentKind().Match(file.Text):
		facts = append(facts, tool.Fact{Role: tool.Part, Reason: "it is a kustomize Component"})
	}
	if fields == nil {
		// Without this, a typo in an overlay would make owners of all its parts.
		words := captured(listedPath(), manifest.WithoutComments(file.Text))
		return append(facts, tool.Fact{Role: tool.Includes, Paths: words, UnitFiles: unitFiles, Doubtful: true})
	}
	return append(facts, scanKustomization(file, fields)...)
}

func scanKustomization(file tool.File, fields map[string]any) []tool.Fact {
	included := textsAt(fields, "resources", "bases", "components", "generators", "transformers", "validators")
	plugins := textsAt(fields, "generators", "transformers")
	facts := []tool.Fact{{Role: tool.Includes, Paths: included, UnitFiles: unitFiles}, {Role: tool.Extends, Paths: plugins}}
	for _, inline := range plugins {
		facts = append(facts, scanPlugins(tool.File{Text: []byte(inline), Limits: file.Limits})...)
	}
	patches := textsAt(fields, "patches", "patches.path", "patchesStrategicMerge", "patchesJson6902.path")
	return append(facts,
		tool.Fact{Role: tool.Patches, Paths: patches},
		tool.Fact{Role: tool.Reads, Paths: textsAt(fields, "crds", "configurations", "openapi.path", "replacements.path",
			"helmCharts.valuesFile", "helmCharts.additionalValuesFiles", "helmChartInflationGenerator.values")},
		generatorSources([]any{tool.Folded(fields, "configMapGenerator"), tool.Folded(fields, "secretGenerator")}),
		includedCharts(fields),
	)
}

// scanPlugins returns the references of the built-in plugins that a file configures.
func scanPlugins(file tool.File) []tool.Fact {
	if !bytes.Contains(file.Text, []byte("builtin")) {
		return nil
	}
	var facts []tool.Fact
	documents, _ := manifest.Documents(file.Text)
	for _, document := range documents {
		plugin, _ := manifest.Value(document, file.Limits)
		if tool.Text(plugin, "apiVersion") != "builtin" {
			continue
		}
		inputs := textsAt(plugin, "path", "paths", "replacements.path", "valuesFile", "additionalValuesFiles")
		facts = append(facts, tool.Fact{Role: tool.Reads, Paths: inputs}, generatorSources(plugin))
		if tool.Text(plugin, "kind") == "HelmChartInflationGenerator" {
			facts = append(facts, includedCharts(map[string]any{"helmGlobals": plugin, "helmCharts": []any{plugin}}))
		}
	}
	return facts
}

// generatorSources returns the files of ConfigMap and Secret generators. People put literals there by mistake.
func generatorSources(generators any) tool.Fact {
	sources := textsAt(generators, "files", "envs", "env")
	for i, source := range sources {
		sources[i] = source[strings.IndexByte(source, '=')+1:]
	}
	return tool.Fact{Role: tool.Reads, Paths: sources, Doubtful: true}
}

func includedCharts(fields map[string]any) tool.Fact {
	var dirs []string
	home := cmp.Or(tool.Text(fields, "helmGlobals", "chartHome"), "charts")
	for _, chart := range manifest.List(tool.Folded(fields, "helmCharts")) {
		name := tool.Text(chart, "name")
		dirs = append(dirs, path.Join(home, name))
		// kustomize keeps a chart that it has pulled in a folder with the version in its name.
		if version := tool.Text(chart, "version"); version != "" {
			dirs = append(dirs, path.Join(home, name+"-"+version, name))
		}
	}
	for _, chart := range manifest.List(tool.Folded(fields, "helmChartInflationGenerator")) {
		dirs = append(dirs, path.Join(cmp.Or(tool.Text(chart, "chartHome"), home), tool.Text(chart, "chartName")))
	}
	return tool.Fact{Role: tool.Includes, Paths: dirs, UnitFiles: helm.Layout().UnitFiles}
}

// textsAt returns the strings at some fields, each written as keys with dots between them.
func textsAt(value any, fields ...string) []string {
	var all []string
	for _, field := range fields {
		all = append(all, tool.Texts(value, strings.Split(field, ".")...)...)
	}
	return all
}

func captured(pattern *regexp.Regexp, text []byte) []string {
	return seq.Map(pattern.FindAllSubmatch(text, -1), func(match [][]byte) string { return string(match[1]) })
}
