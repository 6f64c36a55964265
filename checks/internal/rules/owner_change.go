package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/render/inventory"
)

var ownerChange = Rule{
	Name:     "owner-change",
	Severity: report.Warning,
	Summary:  "The change alters an owner's key, or moves objects away from an owner that prunes.",
	Describe: describeOwnerChange,
}

const (
	formRekeyed Form = "rekeyed"
	formMoved   Form = "moved"
)

type ownerPair struct{ old, now *inventory.Owner }

// FindOwnerChanges reports each owner whose key changes, and each pair of owners between which objects move.
func (d *Diff) FindOwnerChanges() []*Finding {
	var pairs []ownerPair
	moves := map[ownerPair][]Shift{}
	for _, shift := range d.Shifts {
		if shift.Kind == report.Moved && isObject(shift.From) && isObject(shift.To) {
			pair := ownerPair{shift.From.Owner, shift.To.Owner}
			if moves[pair] = append(moves[pair], shift); len(moves[pair]) == 1 {
				pairs = append(pairs, pair)
			}
		}
	}
	return d.After.collect(ownerChange, func() {
		successors := map[*inventory.Owner]*inventory.Owner{}
		for _, old := range d.Before.World.Focus() {
			if len(old.Keys) > 0 && (old.Prunes || old.Cascades) {
				successors[old] = d.successor(old, pairs)
				d.reportRekey(old, successors[old])
			}
		}
		for _, pair := range pairs {
			if successors[pair.old] != pair.now {
				d.reportMove(pair, moves[pair])
			}
		}
	})
}

// successor returns the owner that takes an old one's place: itself, or the new one that it was renamed to.
func (d *Diff) successor(old *inventory.Owner, pairs []ownerPair) *inventory.Owner {
	if now := d.After.Owner(old.Repo, old.ID); now != nil || d.LostSightOf(old, old.At) {
		return now
	}
	isNew := func(now *inventory.Owner) bool {
		return now.Repo == old.Repo && now.Tool == old.Tool && d.Before.Owner(now.Repo, now.ID) == nil &&
			now.Cluster.String() == d.After.World.Cluster(old.Cluster).String()
	}
	if i := slices.IndexFunc(pairs, func(pair ownerPair) bool { return pair.old == old && isNew(pair.now) }); i >= 0 {
		return pairs[i].now
	}
	// A new release name renames the objects too, so none is seen to move.
	inPlace := slices.DeleteFunc(slices.Clone(d.After.World.Focus()), func(now *inventory.Owner) bool {
		return now.Path != old.Path || now.At.Path != old.At.Path || !isNew(now)
	})
	if len(inPlace) == 1 {
		return inPlace[0]
	}
	return nil
}

func (d *Diff) reportRekey(old, now *inventory.Owner) {
	if now == nil || len(now.Keys) == 0 && !now.Rendered() {
		return
	}
	reinstalls := old.Tool == inventory.HelmRelease && old.Namespace != now.Namespace
	if !reinstalls && (slices.Contains(now.Keys, old.Keys[0]) || d.keyLivesOn(old)) {
		return
	}
	before, after := NewClaim(inventory.Claim{Owner: old}), NewClaim(inventory.Claim{Owner: now})
	// The old line may be gone, and the new one is where the change was made.
	before.At = after.At
	d.After.report(Finding{Subject: old.Keys[0], Cluster: after.Cluster, Form: formRekeyed, Claims: []Claim{before, after}})
}

// keyLivesOn reports whether an owner's key has only passed to another of its repository, as when two swap IDs.
func (d *Diff) keyLivesOn(old *inventory.Owner) bool {
	held := func(p *Pass) (count int) {
		for _, claim := range p.World.Claims(old.Keys[0]) {
			if claim.Owner.Repo == old.Repo {
				count++
			}
		}
		return count
	}
	return held(d.After) >= held(d.Before)
}

func (d *Diff) reportMove(pair ownerPair, shifts []Shift) {
	stays := d.After.Owner(pair.old.Repo, pair.old.ID) != nil
	deletes := stays && pair.old.Prunes || !stays && pair.old.Cascades
	shifts = slices.DeleteFunc(shifts, func(shift Shift) bool {
		return shift.From.Object.Traits.Has(inventory.Kept | inventory.Hook | inventory.Yields | inventory.ChartCRD)
	})
	if !deletes || pair.now.Guessed || isPredicted(pair.old) || len(shifts) == 0 || len(pair.old.Keys) > 0 && slices.Equal(pair.old.Keys, pair.now.Keys) {
		return
	}
	// What holds data comes first: it names the finding.
	holdsData := []string{"PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition", "StatefulSet"}
	slices.SortStableFunc(shifts, func(a, b Shift) int {
		rank := func(shift Shift) uint { return uint(slices.Index(holdsData, shift.From.Object.ID.Kind)) }
		return cmp.Compare(rank(a), rank(b))
	})
	before, after := NewClaim(shifts[0].From), NewClaim(shifts[0].To)
	before.At = after.At
	f := Finding{Subject: shifts[0].Subject, Cluster: after.Cluster, Form: formMoved, Claims: []Claim{before, after}}
	for _, shift := range shifts {
		f.Objects = append(f.Objects, shift.Subject)
	}
	d.After.report(f)
}

func describeOwnerChange(f *Finding, r Reader) Text {
	old, now := f.Claims[0], f.Claims[1]
	if !r.Sees(old.Repo) || !r.Sees(now.Repo) {
		return Text{"This changes what " + r.owner(old) + " prunes, and it may delete objects before they are applied again.", "Ask that repository's team before merging."}
	}
	if f.Form == formMoved {
		return describeMove(f, r)
	}
	what := fmt.Sprintf("The key of %s changes from %s to %s", r.owner(now), code(old.Key), code(now.Key))
	switch now.Key {
	case "":
		what = fmt.Sprintf("%s loses its key %s", capital(r.owner(now)), code(old.Key))
	case old.Key:
		what = fmt.Sprintf("The target namespace of %s changes", r.owner(now))
	}
	harm, fix := rekeyOutcome(old)
	return Text{sentences(what, harm), sentences(fix)}
}

func rekeyOutcome(old Claim) (harm, fix string) {
	switch {
	case old.Tool == inventory.Tanka:
		return "The next `tk apply` relabels the objects in place. One that is dropped in the same change keeps the old label, and is orphaned, or pruned by whoever still has that label",
			"Run `tk prune` before this change, and remove no object in it"
	case old.Tool == inventory.HelmRelease:
		return "helm-controller uninstalls the old release first, which deletes its objects, volume claims too",
			"Keep the release as it is by setting `releaseName`, `targetNamespace` and `storageNamespace`, or first annotate what must survive with `helm.sh/resource-policy: keep`"
	case old.Tool == inventory.Helm:
		return "Helm installs a second release and leaves the old one in place. Where they share an object, the install fails",
			"Keep the release's name and namespace, or plan to uninstall the old one"
	case !old.Cascades:
		return "The old owner's objects stay in the cluster, and those that the new one does not render are never pruned",
			"Remove no object in the same change"
	case old.Tool == inventory.Flux:
		return "Flux deletes the old Kustomization, and with it every object that the new one has not taken over yet",
			"First merge `prune: false` or `deletionPolicy: Orphan` on the old Kustomization, then rename it"
	}
	return "Deleting the old Application deletes its objects too, because of its finalizer",
		"First remove `resources-finalizer.argocd.argoproj.io` from the old Application, then rename it"
}

func describeMove(f *Finding, r Reader) Text {
	old, now := f.Claims[0], f.Claims[1]
	verb, harm := "move", "If the old owner prunes before the new one applies, it deletes them"
	if len(f.Objects) == 1 {
		verb, harm = "moves", "If the old owner prunes before the new one applies, it deletes the object"
	}
	if now.Object.Kind == "PersistentVolumeClaim" {
		harm += ", and a deleted volume claim can take its data with it"
	}
	guard := map[inventory.Tool]string{
		inventory.Flux: "kustomize.toolkit.fluxcd.io/prune: disabled", inventory.ArgoCD: "argocd.argoproj.io/sync-options: Prune=false",
		inventory.Helm: "helm.sh/resource-policy: keep", inventory.HelmRelease: "helm.sh/resource-policy: keep",
	}[old.Tool]
	fix := "Apply the new owner before you prune the old one"
	if guard != "" {
		fix = "First merge the annotation " + code(guard) + " on what moves, then move it"
	}
	return Text{sentences(fmt.Sprintf("%s %s from %s to %s", list(codes(f.Objects)), verb, r.owner(old), r.owner(now)), harm), sentences(fix)}
}
