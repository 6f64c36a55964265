package argocd

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/claims"
	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
)

const (
	settingsName   = "argocd-cm"
	controllerName = "argocd-application-controller"

	// These are keys of argocd-cm.
	methodSetting = "application.resourceTrackingMethod"
	labelSetting  = "application.instanceLabelKey"
	idSetting     = "installationID"
)

// installation is one Argo CD, as far as Git shows it.
type installation struct {
	namespace, version string
	// hasSettings is set if Git holds its argocd-cm, or the operator's resource. The fields below come from there.
	hasSettings          bool
	method, labelKey, id string
}

// keepInstallation returns what an object says of the Argo CD in its namespace, or nil if it is no part of one.
func keepInstallation(body map[string]any) map[string]any {
	switch id := manifest.ID(body); id.GroupKind() {
	case "ConfigMap":
		if id.Name == settingsName {
			return map[string]any{"settings": settingsIn(manifest.Map(body, "data"))}
		}
	case "StatefulSet.apps", "Deployment.apps":
		pod := manifest.Map(body, "spec", "template")
		if id.Name == controllerName || manifest.String(pod, "metadata", "labels", "app.kubernetes.io/name") == controllerName {
			return map[string]any{"version": imageTag(manifest.Maps(pod, "spec", "containers"))}
		}
	case "ArgoCD." + group:
		spec := manifest.Map(body, "spec")
		settings := withoutZeros(map[string]any{
			methodSetting: spec["resourceTrackingMethod"], labelSetting: spec["applicationInstanceLabelKey"], idSetting: spec[idSetting],
		})
		return map[string]any{
			"settings": manifest.Overlay(settings, settingsIn(manifest.Map(spec, "extraConfig"))),
			"version":  manifest.Scalar(spec, "version"),
		}
	}
	return nil
}

func settingsIn(data map[string]any) map[string]any {
	settings := map[string]any{}
	for _, key := range []string{methodSetting, labelSetting, idSetting} {
		if value := manifest.Scalar(data, key); value != "" {
			settings[key] = value
		}
	}
	return settings
}

// imageTag returns the tag of the first container's image. Sidecars come after the controller.
func imageTag(containers []map[string]any) string {
	if len(containers) == 0 {
		return ""
	}
	image, _, _ := strings.Cut(manifest.String(containers[0], "image"), "@")
	_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return tag
}

// installations holds those on the cluster of an Application or a set, sorted by namespace.
type installations []installation

// findInstallations leaves out an Argo CD that is deployed to another cluster than the input, or that is not in use.
func findInstallations(lookup tool.Lookup, in tool.Input) (found installations) {
	parts := slices.Concat(
		lookup.List("", "ConfigMap"), lookup.List("apps", "StatefulSet"), lookup.List("apps", "Deployment"), lookup.List(group, "ArgoCD"))
	parts = seq.Without(parts, func(part tool.Input) bool {
		isOnSpoke := part.Owner.Cluster.IsDestination() && part.Owner.Cluster.Declared != in.Owner.Cluster.Declared
		return isOnSpoke || part.Owner.Dormant || lookup.IsOthers(part.ID)
	})
	for _, together := range seq.Groups(parts, func(part tool.Input) string { return namespaceOf(part.ID) }) {
		one := installation{namespace: namespaceOf(together[0].ID)}
		for _, part := range together {
			one.add(part.Body)
		}
		found = append(found, one)
	}
	slices.SortFunc(found, func(a, b installation) int { return cmp.Compare(a.namespace, b.namespace) })
	return found
}

// namespaceOf takes an object that names no namespace to be applied to the usual one.
func namespaceOf(id model.ID) string {
	if id.Namespace == model.UnknownNamespace {
		return homeNamespace
	}
	return id.Namespace
}

// add takes in what keepInstallation kept of one object.
func (i *installation) add(kept map[string]any) {
	_, hasSettings := kept["settings"]
	i.hasSettings, i.version = i.hasSettings || hasSettings, cmp.Or(manifest.String(kept, "version"), i.version)
	i.method = cmp.Or(manifest.String(kept, "settings", methodSetting), i.method)
	i.labelKey = cmp.Or(manifest.String(kept, "settings", labelSetting), i.labelKey)
	i.id = cmp.Or(manifest.String(kept, "settings", idSetting), i.id)
}

var beforeVersion3 = lazy.Regexp(`^v?[12]\.\d`)

// label returns the label by which the installation knows its objects, or "" if that is not known to be a label.
// The method "annotation+label" sets one too, but does not read it.
func (i installation) label() string {
	byLabel := i.method == "label" || i.method == "" && beforeVersion3().MatchString(i.version)
	if !byLabel || !i.hasSettings {
		return ""
	}
	return cmp.Or(i.labelKey, "app.kubernetes.io/instance")
}

// track gives an Application that lies in an installation's own namespace its bare name as its instance name.
func (all installations) track(d *tool.Deployment, namespace string) {
	own, found := seq.Find(all, func(i installation) bool { return i.namespace == namespace })
	if !found {
		return
	}
	name := strings.TrimPrefix(d.Owner.ID.Name, d.Owner.Installation+"_")
	if job, renders := d.Job.(application); renders {
		job.Instance = name
		d.Job = job
	}
	// A key must be unique where Argo CD runs. But two installations' Applications of the same name do harm only if
	// they deploy to one cluster, and not even then if an installationID keeps them apart. So they get different keys,
	// and are compared by their tags instead.
	if len(all) == 1 && own.id == "" {
		d.Owner.Keys = []model.Subject{model.Named(string(applicationKind), name)}
	}
	d.Owner.Tag = all.tag(own, name)
}

// tag returns what an installation puts on an Application's objects, if anything else may put the same on its own.
func (all installations) tag(own installation, name string) model.Subject {
	tracksAlike := func(other installation) bool {
		return other.namespace != own.namespace && other.hasSettings && other.label() == "" && other.id == own.id
	}
	switch {
	case own.label() != "":
		return claims.Label(own.label(), name)
	case !own.hasSettings || unresolved(own.id) || !slices.ContainsFunc(all, tracksAlike):
		return model.Subject{}
	case own.id != "":
		return model.Named(string(applicationKind), name+"@"+own.id)
	}
	return model.Named(string(applicationKind), name)
}
