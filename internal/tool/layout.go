package tool

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
)

// Layout is how a tool's files lie in a repository. A tool sets only what it needs.
type Layout struct {
	Kind model.Tool
	// UnitFiles lists the names that make a folder a unit: a guessed owner of Kind, unless another unit includes it.
	// If a folder has several, the first counts.
	UnitFiles []string
	// Noun is what a reason calls a unit.
	Noun string
	// Encloses is set if a unit's subfolders belong to it. Such a unit wins over another in its folder.
	Encloses bool
	// Scan runs in a worker, on each file that discovery asks about, whichever tool's it is. It must be pure.
	Scan func(File) []Fact
	// Find runs in the parent process, on every folder.
	Find func(Folder) Found
	// IsEntryPoint tells an entry point by its text. It runs in a worker, on the YAML files and templates that nothing uses.
	IsEntryPoint func(File) bool
}

// Role says what a Fact tells of its file.
type Role string

// The roles that describe the file itself.
const (
	// NoUnit is a manifest that only has the name of a unit's file.
	NoUnit Role = "no-unit"
	// Part is a unit that is not an owner even if nothing includes it. Reason says why.
	Part Role = "part"
	// DeploysFolder holds an object that deploys a folder, which is taken to be the file's own.
	DeploysFolder Role = "deploys-folder"
	// DeployedAnywhere is deployed even from a folder of templates.
	DeployedAnywhere Role = "deployed-anywhere"
)

// The roles of references to Paths.
const (
	// Includes names files, or folders with one of the UnitFiles.
	Includes Role = "includes"
	// Reads names files that are not applied as they are.
	Reads Role = "reads"
	// Patches is like Reads, for patch files. A manifest beside a patch that nothing refers to is assumed to be out of use.
	Patches Role = "patches"
	// Extends names files whose own references count as the referrer's, and start at the referrer's folder.
	Extends Role = "extends"
	// SwitchesOff names what a comment has taken out of use.
	SwitchesOff Role = "switches-off"
	// Vendors names folders of downloaded units with one of the UnitFiles. The file's path is added to the Reason.
	Vendors Role = "vendors"
)

// IsReference reports whether a fact of this role says nothing without Paths.
func (r Role) IsReference() bool {
	return r != NoUnit && r != Part && r != DeploysFolder && r != DeployedAnywhere
}

// Fact is something that a file says, wherever it lies. Facts are stored, so they quote nothing but paths.
type Fact struct {
	Role Role `json:"role"`
	// Paths start at the file's folder. Discovery drops those that cannot be paths, such as URLs and inline text.
	Paths     []string `json:"paths,omitempty"`
	UnitFiles []string `json:"unitFiles,omitempty"`
	Reason    string   `json:"reason,omitempty"`
	// Doubtful is set if a path may be a secret in the wrong place. The fact is then stored only if all of them exist.
	Doubtful bool `json:"doubtful,omitempty"`
}

// File is all that Scan sees of a file.
type File struct {
	// Name is the base name.
	Name   string
	Text   []byte
	Limits limits.Limits
}

// Fields returns the file's first document. It is nil if the file does not parse.
func (f File) Fields() map[string]any {
	documents, err := manifest.Documents(f.Text)
	if err != nil || len(documents) == 0 {
		return nil
	}
	value, _ := manifest.Value(documents[0], f.Limits)
	return manifest.Map(value)
}

// Folded looks a key up in any letter case, as a tool does that decodes its files with encoding/json.
func Folded(fields map[string]any, key string) any {
	if found, ok := fields[key]; ok {
		return found
	}
	for _, other := range slices.Sorted(maps.Keys(fields)) {
		if strings.EqualFold(other, key) {
			return fields[other]
		}
	}
	return nil
}

// Texts returns the strings below the given keys, in any letter case. It looks into each item of any list on the way.
func Texts(value any, keys ...string) []string {
	switch value := value.(type) {
	case string:
		if len(keys) == 0 {
			return []string{value}
		}
	case []any:
		return slices.Concat(seq.Map(value, func(item any) []string { return Texts(item, keys...) })...)
	case map[string]any:
		if len(keys) > 0 {
			return Texts(Folded(value, keys[0]), keys[1:]...)
		}
	}
	return nil
}

// Text returns the first of Texts that is not empty.
func Text(value any, keys ...string) string { return cmp.Or(Texts(value, keys...)...) }

// Folder is all that Find sees of a folder. The names are sorted, and must not be changed.
type Folder struct {
	// Dir is "." for the root, which has no Parent.
	Dir               string
	Parent            *Folder
	Files, Subfolders []string
}

// Has reports whether the folder holds a file.
func (f Folder) Has(name string) bool {
	_, found := slices.BinarySearch(f.Files, name)
	return found
}

// Path returns the path of an entry of the folder.
func (f Folder) Path(name string) string {
	if f.Dir == "." {
		return name
	}
	return f.Dir + "/" + name
}

// Found is what a tool makes of the names in a folder. Files are given by their base names.
type Found struct {
	// Own lists the tool's files that are no manifests.
	Own []string
	// Scanned lists the files whose references count although they make no unit.
	Scanned []string
	// Closed maps each subfolder that is not to be entered to the reason.
	Closed   map[string]string
	Misnamed []Misnamed
	// Bootstraps is set if a cluster starts from the folder, so that it is no base whatever its path says.
	Bootstraps bool
	// Root is the folder of the project that EntryPoints and Sources belong to.
	Root string
	// EntryPoints lists the files that declare owners by themselves.
	EntryPoints []string
	// MayBeExamples is set if they do not count in a folder of examples or tests.
	MayBeExamples bool
	// Sources lists the files that are in use if the project has an entry point. If it has none, Idle is the reason to
	// skip them.
	Sources []string
	Idle    string
}

// Misnamed is a file that its tool ignores only because of its name.
type Misnamed struct {
	Name, Meant string
	// IsUnit treats the file as the folder's unit anyway, so that the files it refers to do not become owners.
	IsUnit bool
}
