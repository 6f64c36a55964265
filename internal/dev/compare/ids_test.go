package compare

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"

	"github.com/dibs/dibs/internal/manifest"
)

// object is what a real tool printed.
type object struct{ kind, namespace, name string }

func (o object) String() string { return o.kind + "/" + o.namespace + "/" + o.name }

// objectsIn reads a real tool's output. Objects that name no namespace get the given one.
func objectsIn(printed []byte, namespace string) (objects []object) {
	var add func(*yaml.Node)
	add = func(node *yaml.Node) {
		field := func(keys ...any) string {
			if found, _ := manifest.Descend(node, keys...); found != nil && found.Tag != "!!null" {
				return found.Value
			}
			return ""
		}
		o := object{field("kind"), cmp.Or(field("metadata", "namespace"), namespace), field("metadata", "name")}
		if group, _, found := strings.Cut(field("apiVersion"), "/"); found {
			o.kind += "." + group
		}
		if items, _ := manifest.Descend(node, "items"); strings.HasSuffix(field("kind"), "List") && items != nil && len(items.Content) > 0 {
			for _, item := range items.Content {
				add(item)
			}
		} else if o.name != "" && !strings.Contains(o.String(), "ENC[AES256_GCM,") {
			// What SOPS has encrypted is no id.
			objects = append(objects, o)
		}
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(printed)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return objects
		}
		add(document.Content[0])
	}
}

// difference returns the ids that only one side has. The real tools do not know which kinds are cluster-scoped,
// so an id without a namespace matches in any.
func difference(printed []object, listed []struct{ ID string }) (missing, extra []string) {
	for _, o := range listed {
		extra = append(extra, o.ID)
	}
	for _, o := range printed {
		i := slices.Index(extra, o.String())
		if i < 0 {
			i = slices.Index(extra, o.kind+"/"+o.name)
		}
		if i < 0 {
			missing = append(missing, o.String())
		} else {
			extra = slices.Delete(extra, i, i+1)
		}
	}
	return missing, extra
}

// compareRoots has both sides render each root as it stands, without any change that Flux or Argo CD would make.
func (r *row) compareRoots(ctx context.Context, t *tools, clone string) error {
	roots, err := findRoots(clone)
	if err != nil {
		return err
	}
	r.roots = len(roots)
	roots = slices.DeleteFunc(roots, func(found root) bool { return found.remote })
	owners, err := t.deployAll(ctx, clone, roots)
	if err != nil {
		return err
	}
	rendered, problems := make([]bool, len(roots)), make([]string, len(roots))
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for i, found := range roots {
		group.Go(func() error {
			rendered[i], problems[i] = t.compareRoot(ctx, clone, found, owners[found.dir])
			return nil
		})
	}
	_ = group.Wait()
	for i, found := range roots {
		if !rendered[i] {
			continue
		}
		if r.compared++; problems[i] == "" {
			r.same++
		} else {
			r.fault("%s: %s", found.dir, problems[i])
		}
	}
	return nil
}

func (t *tools) compareRoot(ctx context.Context, clone string, r root, owner listedOwner) (rendered bool, problem string) {
	render := func() ([]object, error) {
		printed, err := t.render(ctx, clone, r)
		if r.chart {
			return objectsIn(printed, namespace), err
		}
		return objectsIn(printed, "?"), err
	}
	objects, err := render()
	if err != nil {
		return false, ""
	}
	missing, extra := difference(objects, owner.Objects)
	if len(missing) > 0 {
		// A random name is no id.
		again, _ := render()
		missing, extra = difference(slices.DeleteFunc(objects, func(o object) bool { return !slices.Contains(again, o) }), owner.Objects)
	}
	if len(missing)+len(extra) == 0 {
		return true, ""
	}
	const shown = 3
	problem = fmt.Sprintf("dibs lacks %d ids %v and adds %d %v",
		len(missing), missing[:min(len(missing), shown)], len(extra), extra[:min(len(extra), shown)])
	if len(owner.Notes) > 0 {
		problem += "; it says: " + owner.Notes[0].Reason
	}
	return true, problem
}

// deployAll lists the roots under deploys, and returns their owners by path.
func (t *tools) deployAll(ctx context.Context, clone string, roots []root) (map[string]listedOwner, error) {
	deploys := []map[string]string{}
	for _, r := range roots {
		entry := map[string]string{"path": r.dir}
		if r.chart {
			entry["release"], entry["namespace"] = release, namespace
		}
		deploys = append(deploys, entry)
	}
	file := filepath.Join(t.scratch, "dibs.yaml")
	content, _ := json.Marshal(map[string]any{"deploys": deploys, "locked": []string{"deploys"}})
	if err := os.WriteFile(file, content, 0o600); err != nil {
		return nil, err
	}
	var listed inventory
	if err := t.ask(ctx, &listed, "inventory", clone, "--org-config", file); err != nil {
		return nil, err
	}
	owners := map[string]listedOwner{}
	for _, owner := range listed.Owners {
		if strings.HasPrefix(owner.ID, "deploy:") {
			owners[owner.Path] = owner
		}
	}
	return owners, nil
}
