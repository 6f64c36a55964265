package kustomize

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	k8syaml "sigs.k8s.io/yaml"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// folder is one kustomization on the way from the root.
type folder struct {
	fs     *vfs.FS
	dir    string
	parent *folder
	// origin tells the trees of remote bases apart. It is empty in the tree being rendered.
	origin string
	hidden func(path string) bool
	// lenient is set for the root of a Flux build, which Flux decodes loosely and writes again for kustomize.
	lenient bool

	// file is empty, and node nil, for a kustomization that is made up.
	file string
	node *yaml.Node
	spec types.Kustomization
	// broken is set if kustomize refuses the file, so that spec is only what could be salvaged.
	broken bool
	// doubt is what the steps that could not be read may have changed. It applies to all of the folder's objects.
	doubt doubt

	// A deployer's options have no line, and are a level above the kustomization's own patches.
	overridden      []string
	addedPatches    []types.Patch
	addedComponents []string
}

func newFolder(tree *vfs.FS, dir string, parent *folder) *folder {
	if tree.Editable() && tree.Stat(dir) == vfs.Dir {
		dir = tree.At(dir, 1).Path // kustomize resolves symlinks before it follows "..".
	}
	f := &folder{fs: tree, dir: dir, parent: parent}
	if parent != nil && parent.fs == tree {
		f.origin, f.hidden = parent.origin, parent.hidden
	}
	return f
}

func (f *folder) override(field string, own *string, value string) {
	if value != "" {
		*own, f.overridden = value, append(f.overridden, field)
	}
}

// at returns the line of a field, given by map keys and list indexes, or of the nearest one above it.
func (f *folder) at(keys ...any) model.Location {
	if f.node == nil || len(keys) > 0 && slices.Contains(f.overridden, fmt.Sprint(keys[0])) {
		return model.Location{}
	}
	_, line := manifest.Descend(f.node, keys...)
	return f.fs.At(f.file, line)
}

// entryAt returns the line of an entry in a list to which kustomize appends that of an older field.
func (f *folder) entryAt(field, older string, index int) model.Location {
	if f.node == nil {
		return model.Location{}
	}
	own := 0
	if list, _ := manifest.Descend(f.node, field); list != nil {
		own = len(list.Content)
	}
	if index < own {
		return f.at(field, index)
	}
	return f.at(older, index-own)
}

// chartNamespace is the namespace of a Helm release that names none: the nearest one on the way to the root.
func (f *folder) chartNamespace() (string, model.Location) {
	for ; f != nil; f = f.parent {
		if f.spec.Namespace != "" {
			return f.spec.Namespace, f.at("namespace")
		}
	}
	return "", model.Location{}
}

// cycle refuses a folder that is, or holds, one which includes it.
func (f *folder) cycle() error {
	for above := f.parent; above != nil; above = above.parent {
		switch {
		case above.origin != f.origin:
		case above.dir == f.dir:
			return fmt.Errorf("the kustomization in %s includes itself", f.dir)
		case vfs.Holds(f.dir, above.dir):
			return fmt.Errorf("%s includes %s, a folder above it, which kustomize refuses as a cycle", above.dir, f.dir)
		}
	}
	return nil
}

// load reads the folder's kustomization file, which the line at asks for. It fails only if nothing can be read of it.
func (b *build) load(f *folder, at model.Location) error {
	content, err := f.findFile()
	if err != nil {
		return err
	}
	if f.fs == b.fs || f.fs.Editable() && f.fs.At(f.dir, 1).Repo == b.fs.At(".", 1).Repo {
		b.out.Includes = append(b.out.Includes, f.dir)
	}
	file, err := newSource(f.fs, f.file, content)
	if err != nil {
		return err
	}
	if !b.attempt(at, func() error { return f.parse(file) }) {
		f.salvage(file.text)
	}
	b.attempt(at, func() error { return b.useSchema(f) })
	return nil
}

type kustomizationKey struct {
	text    digest
	lenient bool
	limits  limits.Limits
}

type parsedKustomization struct {
	node *yaml.Node
	spec types.Kustomization
}

// parse fills in the folder's node and spec, which other builds share.
func (f *folder) parse(file *source) error {
	key := kustomizationKey{sha256.Sum256(file.text), f.lenient, file.limits}
	if parsed, known := recall[*parsedKustomization](key); known {
		f.node, f.spec = parsed.node, parsed.spec
		return nil
	}
	err := f.decode(file)
	if err == nil && f.spec.HelmCharts == nil { // Helm may change valuesInline, so that cannot be shared.
		remember(key, &parsedKustomization{f.node, f.spec}, 2*memoSize(f.node))
	}
	return err
}

func (f *folder) decode(file *source) (err error) {
	f.node, err = file.first()
	if err != nil {
		return err
	}
	if f.lenient {
		err = k8syaml.Unmarshal(file.text, &f.spec)
	} else {
		err = f.spec.Unmarshal(file.text)
	}
	if err != nil {
		return f.invalid(err)
	}
	f.spec.FixKustomization()
	if !f.lenient && f.spec.CheckEmpty() != nil {
		return tool.ErrorAt(f.fs.At(f.file, 1), "%s is empty", f.file)
	}
	if problems := f.spec.EnforceFields(); len(problems) > 0 {
		field, _, _ := strings.Cut(problems[0], " ")
		return tool.ErrorAt(f.at(field), "%s: %s", f.file, problems[0])
	}
	return nil
}

func (f *folder) findFile() (content []byte, err error) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		name = path.Join(f.dir, name)
		if f.fs.Stat(name) == vfs.Dir {
			continue
		}
		found, err := f.readPath(name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return nil, err
		case f.file != "":
			return nil, tool.ErrorAt(f.fs.At(name, 1), "%s has two kustomization files, %s and %s",
				f.dir, path.Base(f.file), path.Base(name))
		}
		f.file, content = name, found
	}
	if f.file == "" {
		return nil, fmt.Errorf("%s has no kustomization.yaml", f.dir)
	}
	return content, nil
}

var (
	unknownField = lazy.Regexp(`unknown field "(.*)"`)
	fieldName    = lazy.Regexp(`^[\w.\\-]+$`)
)

// invalid places and rewords an error of kustomize's JSON decoder.
func (f *folder) invalid(err error) error {
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field, _, _ := strings.Cut(mistyped.Field, ".")
		found, _, _ := strings.Cut(mistyped.Value, " ")
		if field == "" {
			return tool.ErrorAt(f.at(), "%s is not a map of fields", f.file)
		}
		return tool.ErrorAt(f.at(field), "%s: %s cannot be of type %s", f.file, mistyped.Field, found)
	}
	if match := unknownField().FindStringSubmatch(err.Error()); match != nil {
		line := keyLine(f.node, match[1])
		if own, ownLine := manifest.Descend(f.node, match[1]); own != nil {
			line = ownLine
		}
		// A secret value becomes a key when it loses its dash, or follows a comma without quotes.
		secrets, _ := manifest.Descend(f.node, "secretGenerator")
		if !fieldName().MatchString(match[1]) || secrets != nil && keyLine(secrets, match[1]) > 0 {
			return tool.ErrorAt(f.fs.At(f.file, line), "%s: line %d holds a field that kustomize does not know here", f.file, line)
		}
		return tool.ErrorAt(f.fs.At(f.file, line), "%s: kustomize knows no field %q here", f.file, match[1])
	}
	return tool.ErrorAt(f.fs.At(f.file, 1), "%s: %w", f.file, withhold(err))
}

// keyLine returns the line of the first map key with this text, at any depth, or 0.
func keyLine(node *yaml.Node, key string) int {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 && child.Value == key {
			return child.Line
		}
		if line := keyLine(child, key); line != 0 {
			return line
		}
	}
	return 0
}
