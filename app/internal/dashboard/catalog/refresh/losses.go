package refresh

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/app/internal/dashboard/catalog"
	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/search"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tools"
	"github.com/dibs/dibs/internal/words"
	"github.com/dibs/dibs/render/config"
)

// loss is one owner's part in a catalog.Loss.
type loss struct {
	catalog.Loss
	owner *model.Owner
	// group is equal for the parts that one edit settles, if their cause and needs are.
	group string
	// glob is for a cluster's paths, deploy an entry for deploys, and ignore a glob for ignore. At most one is set.
	glob, deploy, ignore string
}

// lossesOf gives each unguarded object one cause, so that the losses add up to what the census lacks.
func (r *refresh) lossesOf(m *member, owners []counted) []catalog.Loss {
	// A glob for a folder would also name the cluster of the owners below it.
	holdsOthers := map[string]bool{}
	for _, c := range owners {
		for dir := c.Owner.Path; dir != path.Dir(dir); {
			dir = path.Dir(dir)
			holdsOthers[dir] = true
		}
	}
	var parts []loss
	for _, c := range owners {
		o := c.Owner
		parts = append(parts, loss{owner: o, Loss: catalog.Loss{Cause: catalog.Shared, Objects: c.Shared}})
		if o.Size-c.Shared == c.Guarded() {
			continue
		}
		var part loss
		if o.IsPlaced() {
			part = withoutNamespace(c)
		} else {
			part = withoutCluster(c, holdsOthers[o.Path])
		}
		part.owner, part.At, part.Needs = o, []catalog.Line{r.lineOf(o.At)}, c.folderNeeds
		parts = append(parts, part)
	}
	parts = seq.Filter(parts, func(part loss) bool { return part.Objects > 0 })
	for _, gap := range search.Gaps(m.world) {
		parts = append(parts, r.unrendered(m, gap))
	}
	return seq.Map(seq.Groups(parts, func(part loss) string { return fmt.Sprint(part.Cause, part.Needs, part.group) }), joinLosses)
}

func withoutCluster(c counted, holdsOthers bool) loss {
	o := c.Owner
	part := loss{Loss: catalog.Loss{
		Cause: catalog.UnknownCluster, Objects: o.Size - c.Shared, Subject: siteOf(o.Path),
		Reason: "Nothing in Git says which cluster these go to",
		Remedy: "Put the cluster's name in the place of `NAME`. Give one name only to folders that go to one cluster",
	}}
	if o.IsUnreached() {
		part.Cause, part.Reason = catalog.Unreached, "Nothing in Git deploys these"
		part.Remedy = "If a pipeline applies them, put their cluster's name in the place of `NAME`. If nothing does, list them under `ignore`"
	}
	part.group = part.Subject
	if o.Origins != nil && !o.IsUnreached() {
		part.Reason, part.group = "These hold top-level deployer objects, and Git does not say where the deployer runs", o.Path
	}
	if o.Guessed && (holdsOthers || c.WithoutNamespace > 0) {
		part.deploy = deployEntry(c, "NAME")
	} else {
		part.glob = vfs.Glob(o.Path)
	}
	return part
}

func withoutNamespace(c counted) loss {
	o := c.Owner
	part := loss{Loss: catalog.Loss{
		Cause: catalog.UnknownNamespace, Objects: c.WithoutNamespace, Reason: "Nothing in Git says which namespace these go to",
	}}
	switch {
	case o.Guessed:
		part.Subject, part.Remedy = siteOf(o.Path), "Put the namespace that the pipeline gives in the place of `NAMESPACE`"
		part.deploy = deployEntry(c, o.Cluster.Name)
	case o.At.Path == config.FileName:
		part.Subject, part.Remedy = "deploys", "Add `namespace: NAMESPACE` to each of these entries"
	default:
		part.Subject = tools.Kind(o.Tool).Words.Title
		part.Remedy = "Give each of these owners a namespace where it is declared, or set `metadata.namespace` in its objects"
	}
	part.group = part.Subject + " " + part.Remedy
	return part
}

func (r *refresh) unrendered(m *member, gap search.Unread) loss {
	part := loss{owner: gap.Owner, group: words.Cause(gap.Reason, gap.Remedy), Loss: catalog.Loss{
		Cause: catalog.Unrendered, Subject: gap.Subject, At: []catalog.Line{r.lineOf(gap.At[0])},
		Reason: strings.TrimPrefix(gap.Reason, gap.At[0].String()+": "), Remedy: cmp.Or(gap.Remedy, "Commit what it needs, or repair it"),
		Needs: r.others(m.ID, m.sourcesOf(gap.Owner).With(gap.At...)),
	}}
	switch o := gap.Owner; {
	case !o.Guessed:
	case tools.Kind(o.Tool).Release && !gap.Broken:
		part.deploy = fmt.Sprintf("{path: %q, release: RELEASE, namespace: NAMESPACE, values: [FILE], cluster: %q}",
			o.Path, cmp.Or(m.world.Config.ClusterFor(o.Path), m.world.Config.DefaultFor(o.Path), "NAME"))
	case o.Path != ".":
		part.ignore = vfs.Glob(o.Path)
	}
	return part
}

// siteOf returns the part of a path that may tell its cluster, or else its first folder. All that follows an
// environment is kept, since that may span several clusters.
func siteOf(dir string) string {
	folders := strings.Split(dir, "/")
	for i, folder := range folders {
		switch {
		case folder == "clusters" && i+1 < len(folders):
			return path.Join(folders[i : i+2]...)
		case folder == "overlays" || cluster.NamesEnvironment(folder):
			return path.Join(folders[i:]...)
		}
	}
	return folders[0]
}

func deployEntry(c counted, clusterName string) string {
	entry := fmt.Sprintf("{path: %q", c.Owner.Path)
	if tools.Kind(c.Owner.Tool).Release {
		entry += ", release: RELEASE"
	}
	if c.WithoutNamespace > 0 {
		entry += ", namespace: NAMESPACE"
	}
	if clusterName != "" {
		entry += fmt.Sprintf(", cluster: %q", clusterName)
	}
	return entry + "}"
}

// joinLosses adds up some parts, in the words of the first.
func joinLosses(parts []loss) catalog.Loss {
	joined := parts[0].Loss
	joined.Objects, joined.At = 0, nil
	joined.Owners = len(seq.Distinct(seq.Filter(seq.Map(parts, func(part loss) model.OwnerID { return part.owner.ID }),
		func(id model.OwnerID) bool { return id != model.OwnerID{} })))
	var globs, deploys, ignored []string
	for _, part := range parts {
		joined.Objects += part.Objects
		for _, at := range part.At {
			joined.At = withExample(joined.At, at)
		}
		globs, deploys, ignored = append(globs, part.glob), append(deploys, part.deploy), append(ignored, part.ignore)
	}
	// Offer no YAML if it would cover only some of the owners, as readers would take it for the whole remedy.
	if slices.ContainsFunc(parts, func(part loss) bool { return part.glob+part.deploy+part.ignore == "" }) {
		return joined
	}
	joined.Lines = yamlList("clusters:\n  NAME:\n    paths:\n", "      - %q\n", globs) + yamlList("deploys:\n", "  - %s\n", deploys) +
		yamlList("# Only for what is never deployed.\nignore:\n", "  - %q\n", ignored)
	return joined
}

// yamlList writes the items that are not empty, or nothing if there is none.
func yamlList(head, format string, items []string) string {
	items = seq.Without(catalog.Distinct(items), func(item string) bool { return item == "" })
	if len(items) == 0 {
		return ""
	}
	return head + strings.Join(seq.Map(items, func(item string) string { return fmt.Sprintf(format, item) }), "")
}
