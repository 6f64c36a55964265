// Package helmfile finds and renders the releases of Helmfiles, without running anything.
//
// One job loads a state file in each of its environments, as Helmfile does, and lists the releases. Each of those is
// then a job of its own that holds no line, so that an edit of one entry renders no other again.
//
// What a command, a secret or a variable would give is an unknown value, which spreads through the template functions.
// If a condition hangs on one, the work is done with both outcomes, and only what they share is claimed.
package helmfile

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/helm"
	"github.com/dibs/dibs/internal/words"
)

// Kind is the kind of an owner that is a release of a Helmfile, in one environment.
const Kind model.Tool = "helmfile"

const (
	stateFolder       = "helmfile.d"
	templateExtension = ".gotmpl"
)

// Tool returns Helmfile.
func Tool() tool.Tool {
	kind := helm.OwnerKind()
	kind.Name, kind.Summary, kind.Key = Kind, "A release of a Helmfile, in one environment", nil
	kind.Words.Title, kind.Words.Noun = "Helmfile", "Helmfile release"
	return tool.Tool{
		Name: "helmfile", Owners: []tool.OwnerKind{kind}, Jobs: []tool.Handler{tool.Handle(list), tool.Handle(render)},
		Layout:      tool.Layout{Kind: Kind, Find: findStateFiles, IsEntryPoint: isStateFile},
		DeclareFile: declare,
	}
}

func findStateFiles(folder tool.Folder) tool.Found {
	isStateFolder := path.Base(folder.Dir) == stateFolder
	return tool.Found{MayBeExamples: true, EntryPoints: seq.Filter(folder.Files, func(name string) bool {
		isNamed := strings.HasPrefix(name, "helmfile.y") && !strings.HasPrefix(folder.Dir, ".github")
		return (isStateFolder || isNamed) && hasStateExtension(name)
	})}
}

func hasStateExtension(name string) bool {
	extension := path.Ext(strings.TrimSuffix(name, templateExtension))
	return extension == ".yaml" || extension == ".yml"
}

// A state file is a Go template, which need not parse as YAML.
var (
	topLevelKey = lazy.Regexp(`(?m)^([A-Za-z]\w*):(?:\s|$)`)
	chartKey    = lazy.Regexp(`(?m)^(?:[ \t-]+|[^#\n]*[{,][ \t]*)(?:chart|inherit):`)
)

func topLevelKeys(text []byte) []string {
	return seq.Map(topLevelKey().FindAllSubmatch(text, -1), func(match [][]byte) string { return string(match[1]) })
}

// isStateFile tells a Helmfile of any name from other files that list releases, such as a chart's values.
func isStateFile(file tool.File) bool {
	if !bytes.Contains(file.Text, []byte("releases:")) && !bytes.Contains(file.Text, []byte("helmfiles:")) {
		return false
	}
	if !hasStateExtension(strings.ToLower(file.Name)) && path.Ext(file.Name) != templateExtension {
		return false
	}
	keys := topLevelKeys(file.Text)
	switch {
	case !slices.Contains(keys, "releases"):
		return slices.Contains(keys, "helmfiles") && seq.All(keys, isStateField)
	case slices.Contains(keys, "helmDefaults"), strings.Contains(file.Name, "helmfile"):
		return true
	}
	// A slip in one key must not hide the file.
	isMeant := func(key string) bool {
		return slices.ContainsFunc(strings.Fields(stateFields), func(field string) bool { return words.Slips(key, field) <= min(len(key)/4, 2) })
	}
	return seq.All(keys, isMeant) && (chartKey().Match(file.Text) || slices.Contains(keys, "bases"))
}

// isAnotherTools reports whether a file only has the name of a Helmfile, as a task file or a manifest may.
func isAnotherTools(text []byte) bool {
	keys := topLevelKeys(text)
	return seq.Overlap(keys, []string{"apiVersion", "jobs", "tasks", "runs"}) && !seq.Overlap(keys, []string{"releases", "helmfiles"})
}
