package hnc

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dibs/dibs/render/internal/manifest"
	"github.com/dibs/dibs/render/inventory"
)

type groupKind struct{ group, kind string }

// mode is what HNC does with the objects of a kind. The zero value copies none.
type mode struct {
	copies bool
	// optIn is set if only annotated objects are copied.
	optIn bool
	// at is the line that sets the mode. Roles and RoleBindings need none.
	at []inventory.Location
}

func (p *predictor) mode(id inventory.ID) mode {
	kind := groupKind{id.Group, id.Kind}
	m, known := p.modes[kind]
	if !known {
		m = p.findMode(kind)
		p.modes[kind] = m
	}
	return m
}

func (p *predictor) findMode(kind groupKind) mode {
	if kind.group == "rbac.authorization.k8s.io" && (kind.kind == "Role" || kind.kind == "RoleBinding") {
		return mode{copies: true}
	}
	if p.config == nil {
		return mode{}
	}
	for i, entry := range manifest.List(p.config.Body, "spec", "resources") {
		if !p.names(entry, kind) {
			continue
		}
		at := []inventory.Location{p.config.FieldAt("spec", "resources", strconv.Itoa(i), "mode")}
		switch manifest.String(entry, "mode") {
		case "", "Propagate":
			return mode{copies: true, at: at}
		case "AllowPropagate":
			return mode{copies: true, optIn: true, at: at}
		}
		break
	}
	return mode{}
}

// names reports whether an entry of the HNCConfiguration is about a kind.
func (p *predictor) names(entry any, kind groupKind) bool {
	entryGroup, resource := manifest.String(entry, "group"), strings.ToLower(manifest.String(entry, "resource"))
	anyGroup := entryGroup == "" && !isCore(resource)
	if entryGroup != kind.group && !anyGroup {
		return false
	}
	singular := strings.ToLower(kind.kind)
	plural := p.cluster.Plural(kind.group, kind.kind)
	if plural == "" {
		plural = pluralOf(singular)
	}
	return resource == singular || resource == plural
}

// isCore reports whether discovery finds a resource in the core group, where it looks first.
func isCore(resource string) bool {
	return slices.ContainsFunc([]string{
		"binding", "configmap", "endpoints", "event", "limitrange", "namespace", "node", "persistentvolume",
		"persistentvolumeclaim", "pod", "podtemplate", "replicationcontroller", "resourcequota", "secret",
		"service", "serviceaccount",
	}, func(singular string) bool { return resource == singular || resource == singular+"s" })
}

func pluralOf(singular string) string {
	for _, ending := range []string{"s", "x", "ch", "sh"} {
		if strings.HasSuffix(singular, ending) {
			return singular + "es"
		}
	}
	if stem, ok := strings.CutSuffix(singular, "y"); ok && stem != "" && !strings.ContainsAny(stem[len(stem)-1:], "aeiou") {
		return stem + "ies"
	}
	return singular + "s"
}
