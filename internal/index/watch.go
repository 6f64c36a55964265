package index

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/job/cache"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools"
)

// A watch key names something that a check's result rests on, so that the server can tell which checks a push to a peer
// may alter. Most are digests of subjects; these are not. They are stored, so they must stay as they are.
const (
	WatchClusters    = "dibs:clusters"
	WatchControllers = "dibs:controllers"
	WatchSources     = "dibs:sources"
)

// WatchKind is the key of what CRDs say of a kind.
func WatchKind(group, kind string) string {
	return "dibs:kind:" + model.ID{Group: group, Kind: kind}.GroupKind()
}

// WatchRepo is the key of anything in a repository.
func WatchRepo(name string) string { return "dibs:repo:" + name }

// WatchCovers is the key of which of a repository's files others deploy.
func WatchCovers(name string) string { return WatchRepo("covers:" + name) }

// WatchClaim is the key of a claim's subject. It leaves the namespace out where a CRD elsewhere could take it away,
// as an index alone cannot tell.
func WatchClaim(claim model.Claim) string {
	if claim.IsObject() {
		id := Scopes(nil).Apply(claim.Object.ID, 0)
		if isDefinable(id.Group) && !strings.HasSuffix(id.Group, ".k8s.io") {
			id.Namespace = ""
		}
		claim.Subject.ID = id
	}
	return claim.Digest()
}

// ChangedSince returns the watch keys of all that differs between two indexes of a repository. Either may be nil.
func (ix *Index) ChangedSince(old *Index) (changed []string) {
	now, before := ix.watched(old), old.watched(ix)
	for key, state := range now {
		if before[key] != state {
			changed = append(changed, key)
		}
	}
	for key := range before {
		if _, stays := now[key]; !stays {
			changed = append(changed, key)
		}
	}
	slices.Sort(changed)
	return changed
}

// watched describes, by watch key, all in the index that another repository's verdicts can rest on.
// It leaves out the owners that another index has too, in the same state.
func (ix *Index) watched(other *Index) map[string]string {
	states := map[string]string{}
	if ix == nil {
		return states
	}
	states[WatchRepo(ix.Repo)] = cache.Key(ix.Key, fmt.Sprint(ix.Sources))
	for _, name := range slices.Sorted(maps.Keys(ix.Config.Clusters)) {
		states[WatchClusters] += fmt.Sprint(name, ix.Config.Clusters[name].Aliases)
	}
	for _, d := range ix.Definitions() {
		states[WatchKind(d.Group, d.Kind)] += d.Scope
	}
	for _, source := range ix.Sources {
		if source.Remote.Kind == vfs.Git {
			states[WatchSources] = cache.Key(states[WatchSources], source.Remote.URL)
		}
	}
	for repo, files := range ix.Covers {
		states[WatchCovers(repo)] = cache.Key(files...)
	}
	if other == nil || !reflect.DeepEqual(ix.Config.Allow, other.Config.Allow) {
		other = &Index{}
	}
	for _, row := range ix.rowsNotIn(other) {
		ix.watchClaims(&ix.Entries[row].Owner, states)
	}
	return states
}

func (ix *Index) watchClaims(o *model.Owner, states map[string]string) {
	for claim := range o.Claims() {
		state := fmt.Sprint(claim.Subject, o.ID, o.Cluster, o.KeyCluster, o.Prunes, o.Promotion,
			o.Guessed, o.Unreached, o.FromDump, o.Origins, o.Selection, ix.allowances(claim))
		if object := claim.Object; object != nil {
			state += fmt.Sprint(object.Digest, object.Traits, object.Targets)
		}
		states[WatchClaim(claim)] += state
		if !claim.IsObject() {
			continue
		}
		for _, t := range tools.Controllers() {
			in := tool.InputFor(t.Name, o, claim.Object)
			if in.Body != nil && t.Controller.Role(in) != tool.Bystander {
				states[WatchControllers] = cache.Key(states[WatchControllers], fmt.Sprint(in.ID, o.Cluster, in.Body))
			}
		}
	}
}

func (ix *Index) allowances(claim model.Claim) (found []string) {
	for _, allow := range ix.Config.Allow {
		// A key's title is its rule's own, and unknown here.
		if allow.Matches(allow.Rule, claim.Subject.String(), claim.Subject.Title()) || claim.IsKey() && allow.MayBeTitle() {
			found = append(found, fmt.Sprintln(allow.Subject, allow.Rule, allow.Cluster, allow.Owner, allow.Until))
		}
	}
	return found
}
