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
	// formReplaced is a HelmRelease that gets another name, and keeps its release's.
	formReplaced Form = "replaced"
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

func (d *Diff) reportRekey(old, now *inventory.Owner) {
	if now == nil || len(now.Keys) == 0 && !now.Rendered() {
		return
	}
	form := formRekeyed
	lost := slices.IndexFunc(old.Keys, func(key string) bool { return !slices.Contains(now.Keys, key) && !d.keyLivesOn(old.Repo, key) })
	switch {
	case lost >= 0:
	case old.Tool == inventory.HelmRelease && old.Namespace != now.Namespace:
	case old.Tool == inventory.HelmRelease && declaredName(old) != declaredName(now) && d.holderPrunes(old):
		form = formReplaced
	default:
		return
	}
	before, after := NewClaim(inventory.Claim{Owner: old}), NewClaim(inventory.Claim{Owner: now})
	before.Key = old.Keys[max(lost, 0)]
	if len(old.Objects) > 0 && !slices.ContainsFunc(old.Objects, func(object inventory.Object) bool { return !object.Traits.Has(inventory.Kept) }) {
		if old.Tool == inventory.Flux && old.Rendered() {
			return // Nothing is deleted, and nothing would ever have been pruned.
		}
		// Argo CD's Prune=false does not hold when the Application itself is deleted.
		before.Cascades = before.Cascades && old.Tool == inventory.ArgoCD
	}
	// The old line may be gone, and the new one is where the change was made.
	before.At = after.At
	d.After.report(Finding{Subject: before.Key, Cluster: after.Cluster, Form: form, Claims: []Claim{before, after}})
}

// holderPrunes reports whether the object that declares an owner may be deleted once it leaves Git.
func (d *Diff) holderPrunes(old *inventory.Owner) bool {
	holder := d.Before.Owner(old.Repo, old.Holder)
	return holder != nil && (holder.Prunes || holder.Guessed)
}

// keyLivesOn reports whether an owner's key has only passed to another of its repository, as when two swap IDs.
func (d *Diff) keyLivesOn(repo, key string) bool {
	held := func(p *Pass) (count int) {
		for _, claim := range p.World.Claims(key) {
			if claim.Owner.Repo == repo {
				count++
			}
		}
		return count
	}
	return held(d.After) >= held(d.Before)
}

func (d *Diff) reportMove(pair ownerPair, shifts []Shift) {
	deletes := pair.old.Cascades
	if stays := d.After.Owner(pair.old.Repo, pair.old.ID); stays != nil {
		// The setting and the move may reach the controller in either order.
		deletes = pair.old.Prunes || stays.Prunes
	}
	shifts = slices.DeleteFunc(shifts, func(shift Shift) bool {
		return shift.From.Object.Traits.Has(inventory.Kept | inventory.Hook | inventory.Yields | inventory.ChartCRD)
	})
	if !deletes || pair.now.Guessed || IsPredicted(pair.old) || pair.now.Tool == inventory.HNC || len(shifts) == 0 || d.neverMeet(pair.old, pair.now) ||
		len(pair.old.Keys) > 0 && slices.Equal(pair.old.Keys, pair.now.Keys) {
		return
	}
	// What holds data comes first: it names the finding.
	holdsData := []string{"PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition", "HelmRelease", "StatefulSet"}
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
	if f.Form == formReplaced {
		return Text{
			sentences(fmt.Sprintf("%s takes release %s over from %s", capital(r.owner(now)), code(old.Key), r.owner(old)),
				"When the old HelmRelease is deleted, helm-controller uninstalls that release, which deletes its objects, volume claims too"),
			sentences("First merge `suspend: true` on the old HelmRelease, as a suspended one is not uninstalled"),
		}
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
			"Keep the HelmRelease's name, and its release as it is by setting `releaseName`, `targetNamespace` and `storageNamespace`, or first annotate what must survive with `helm.sh/resource-policy: keep`"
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
		"First remove `resources-finalizer.argocd.argoproj.io` from the old Application, or set `preserveResourcesOnDeletion` on the ApplicationSet that makes it, then rename it"
}

func describeMove(f *Finding, r Reader) Text {
	old, now := f.Claims[0], f.Claims[1]
	verb, harm := "move", "If the old owner prunes before the new one applies, it deletes them"
	if len(f.Objects) == 1 {
		verb, harm = "moves", "If the old owner prunes before the new one applies, it deletes the object"
	}
	harm += map[string]string{
		"PersistentVolumeClaim":    ", and a deleted volume claim can take its data with it",
		"Namespace":                ", and a deleted namespace takes all that is in it",
		"CustomResourceDefinition": ", and a deleted CRD takes all its objects",
		"HelmRelease":              ", and a deleted HelmRelease uninstalls its release",
	}[now.Object.Kind]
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
