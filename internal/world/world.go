// Package world puts the indexes of an organisation's repositories together, and adds what controllers will make.
// A [World] answers the one question that the rules start from: who claims this subject?
package world

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/dibs/dibs/internal/index"
	"github.com/dibs/dibs/internal/indexer"
	"github.com/dibs/dibs/internal/job"
	"github.com/dibs/dibs/internal/lookalike"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/predict"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools"
	"github.com/dibs/dibs/render/config"
)

// World is an organisation at one moment. All that it returns is shared, and must not be changed.
// Claims, Judge and the prediction may be read concurrently. Nothing else is safe for that.
type World struct {
	Judge      *lookalike.Judge
	Prediction *predict.Prediction

	session *job.Session
	org     Org
	around  index.Surroundings
	repos   []*Repository
	byName  map[string]*Repository
	focus   []*model.Owner
	// predicted holds the claims of the predicted owners by their digests.
	predicted map[string][]model.Claim
}

// Repository is one repository of a World.
type Repository struct {
	Repo
	// Retired is set for an archived repository that no deployer of a live one names.
	Retired bool
	// InFocus is set if its claims need checking.
	InFocus bool
	Config  *config.Config
	// ConfigError is set when the repository's file is bad, and so counts only in part.
	ConfigError *config.Error
	View        *index.View
	// Owners holds those of the view, followed by the Predicted ones.
	Owners, Predicted []*model.Owner
	// Notes are about files that no owner reads, and about the configuration.
	Notes   []model.Note
	Remarks []model.Remark
	Skipped []model.Skip

	predictedByID map[model.OwnerID]*model.Owner
}

// Around returns the world of a repository that has its index. Peers that render its files are indexed again.
func Around(ctx context.Context, session *job.Session, repo Repo, org Org) (*World, error) {
	org = org.with(repo)
	return join(ctx, session, org, func(peer Repo) bool {
		rendersIt := func(s job.Source, from job.Repo) bool { return liesIn(repo.Name, s, from) && s.Moved(from) }
		return peer.Name != repo.Name && org.anySource(peer, rendersIt)
	})
}

// IndexPeers indexes the peers of a repository that have no index, so that this need not wait for the repository's own.
func IndexPeers(ctx context.Context, session *job.Session, repo Repo, org Org) (Org, error) {
	asked, indexed := org.with(repo), org.with(repo)
	return indexed, eachRepo(ctx, session, asked.Peers, func(i int, peer Repo) (err error) {
		if i > 0 && peer.Snapshot != nil && peer.Index == nil {
			indexed.Peers[i].Index, err = indexer.Index(ctx, session, asked.Request(peer))
		}
		return err
	})
}

// eachRepo calls do for a few repositories at a time. Each index under way takes memory, and may use all workers.
func eachRepo(ctx context.Context, session *job.Session, repos []Repo, do func(i int, repo Repo) error) error {
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(session.Workers.Count() + 1)
	for i := 0; i < len(repos) && failed.Err() == nil; i++ {
		group.Go(func() error { return do(i, repos[i]) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// join indexes the repositories that have no index or an outdated one, and puts all together.
func join(ctx context.Context, session *job.Session, org Org, outdated func(Repo) bool) (*World, error) {
	indexes := make([]*index.Index, len(org.Peers))
	err := eachRepo(ctx, session, org.Peers, func(i int, repo Repo) (err error) {
		switch {
		case repo.Snapshot != nil && (repo.Index == nil || outdated(repo)):
			indexes[i], err = indexer.Index(ctx, session, org.Request(repo))
		case repo.Index == nil:
			indexes[i] = index.New(index.Header{Repo: repo.Name, Config: &config.Config{}}, nil)
		default:
			indexes[i] = repo.Index.Renamed(repo.Name)
		}
		return err
	})
	if err != nil {
		return nil, err
	}

	w := &World{session: session, org: Org{org.Config, slices.Clone(org.Peers)}, around: index.NewSurroundings(indexes)}
	for i, ix := range indexes {
		w.org.Peers[i].Index = ix
	}
	views := seq.MapInParallel(indexes, func(ix *index.Index) *index.View { return ix.View(w.around) })
	w.Judge = lookalike.NewJudge(views)
	noFiles := session.NewRunner(job.Repo{Tree: vfs.Memory(map[string]string{})})
	w.Prediction, err = predict.Run(ctx, predict.Site{Views: views, Scopes: w.around.Scopes, Judge: w.Judge, Runner: noFiles})
	if err != nil {
		return nil, err
	}
	w.addRepos(views)
	return w, nil
}

func (w *World) addRepos(views []*index.View) {
	w.byName = map[string]*Repository{}
	var predicted []*model.Owner
	for i, view := range views {
		repo := &Repository{
			Repo: w.org.Peers[i], Retired: w.isRetired(w.org.Peers[i]),
			Config: view.Index.Config, ConfigError: view.Index.ConfigError,
			View: view, Notes: view.Notes, Skipped: view.Skipped, predictedByID: map[model.OwnerID]*model.Owner{},
		}
		repo.Predicted, repo.Remarks = w.Prediction.Owners[repo.Name], w.Prediction.Remarks[repo.Name]
		repo.Owners = append(slices.Clip(view.Owners), repo.Predicted...)
		for _, o := range repo.Predicted {
			repo.predictedByID[o.ID] = o
		}
		w.repos, w.byName[repo.Name], predicted = append(w.repos, repo), repo, append(predicted, repo.Predicted...)
	}
	w.predicted = index.ClaimsByDigest(predicted...)
}

// isRetired reports whether a repository is archived, and no deployer of a live one names it as a source.
func (w *World) isRetired(repo Repo) bool {
	namesIt := func(s job.Source, from job.Repo) bool {
		from.Private = true // Whether or not that deployer may read it.
		return liesIn(repo.Name, s, from)
	}
	return repo.Archived && !slices.ContainsFunc(w.org.Peers, func(peer Repo) bool {
		return !peer.Archived && w.org.anySource(peer, namesIt)
	})
}

// Repos returns the repositories. The one that was loaded, if any, comes first.
func (w *World) Repos() []*Repository { return w.repos }

// Repo returns a repository by its name, or nil.
func (w *World) Repo(name string) *Repository { return w.byName[name] }

// Org returns the repositories with the indexes that they have here, so that another world can share their views.
func (w *World) Org() Org { return w.org }

// Owner returns an owner by its repository and id, or nil.
func (w *World) Owner(repo string, id model.OwnerID) *model.Owner {
	if w.byName[repo] == nil {
		return nil
	}
	return w.byName[repo].Owner(id)
}

// Owner returns one of the repository's owners by its id, or nil.
func (r *Repository) Owner(id model.OwnerID) *model.Owner {
	return cmp.Or(r.View.Owner(id), r.predictedByID[id])
}

// Census counts the repository's owners and objects. One that was not read has none.
func (r *Repository) Census() index.Census {
	if r.View == nil {
		return index.Census{}
	}
	return r.View.Census(r.Predicted)
}

// Claims returns all claims with a digest, on whatever cluster: see [model.Claim.Digest].
func (w *World) Claims(digest string) (claims []model.Claim) {
	for _, repo := range w.repos {
		claims = append(claims, repo.View.Claims(digest)...)
	}
	return append(claims, w.predicted[digest]...)
}

// ClaimsOn returns all claims whose subject is printed as the given one.
func (w *World) ClaimsOn(subject model.Subject) []model.Claim {
	return w.Claims(model.Digest(subject.String()))
}

// Cluster returns a cluster under the name that this world's aliases give it.
func (w *World) Cluster(c model.Cluster) model.Cluster { return w.around.Names.Apply(c) }

// Involves reports whether a repository is the first, or renders the first's files.
func (w *World) Involves(repo *Repository) bool {
	return repo == w.repos[0] || len(repo.Index.Covers[w.repos[0].Name]) > 0
}

// Focus returns the owners whose claims need checking: those of the repositories in focus, and all predicted ones.
func (w *World) Focus() []*model.Owner { return w.focus }

// FocusOn puts some repositories in focus. It is called once.
func (w *World) FocusOn(inFocus func(*Repository) bool) {
	for _, repo := range w.repos {
		repo.InFocus = inFocus(repo)
		if repo.InFocus {
			w.focus = append(w.focus, repo.View.Owners...)
			w.remarkOnAssumptions(repo)
		}
		w.focus = append(w.focus, repo.Predicted...)
	}
}

// DefinedKinds returns the kinds of a repository's CRDs, each under the name that its CRD must have.
func (r *Repository) DefinedKinds() map[string]model.Kind {
	kinds := map[string]model.Kind{}
	for _, d := range r.Index.Definitions() {
		kinds[d.Plural+"."+d.Group] = model.Kind{Group: d.Group, Kind: d.Kind, Names: strings.Fields(d.Plural + " " + d.ShortNames)}
	}
	return kinds
}

// remarkOnAssumptions tells of each object that a repository went without, and that a peer applies to the same cluster.
func (w *World) remarkOnAssumptions(repo *Repository) {
	for o, assumed := range repo.View.Assumptions() {
		by, found := o.Object(assumed.By), w.elsewhere(repo, assumed, o.Cluster.Name)
		if by == nil || found == nil {
			continue
		}
		repo.Remarks = append(repo.Remarks, model.Remark{Owner: o, Note: model.Note{
			Kind: model.Unrendered, Object: assumed.By, At: []model.Location{by.At, found.At},
			Reason: fmt.Sprintf("it needs %s, which only %s defines, and dibs does not look objects up in other repositories",
				found.ID, found.At.Repo),
			Remedy: "Deploy this folder from that repository, or give the variables or the clusters' labels under clusters in .dibs.yaml",
		}})
	}
}

// elsewhere returns an object that was assumed not to exist, and that only another repository applies to a named cluster.
func (w *World) elsewhere(repo *Repository, assumed model.Assumption, cluster string) *model.Object {
	onCluster := func(claim model.Claim) bool { return claim.IsObject() && claim.Owner.Cluster.Name == cluster }
	for _, peer := range w.repos {
		if peer == repo || cluster == "" {
			continue
		}
		for _, claim := range candidates(peer.View, assumed) {
			if onCluster(claim) && !slices.ContainsFunc(repo.View.Claims(claim.Digest()), onCluster) {
				return claim.Object
			}
		}
	}
	return nil
}

// candidates returns the claims in one repository that a look-up could have found.
func candidates(view *index.View, assumed model.Assumption) []model.Claim {
	missing := assumed.Missing
	if missing.Name != "" {
		return view.Claims(model.Digest(missing.String()))
	}
	var kept []model.Claim
	for _, t := range tools.Deployers() {
		if t.Deployer.InGroup(assumed.By.Group) {
			kept = append(kept, view.Kept(t.Name, missing.Group)...)
		}
	}
	return slices.DeleteFunc(kept, func(claim model.Claim) bool {
		id := claim.Object.ID
		return id.Kind != missing.Kind || id.Namespace != missing.Namespace && missing.Namespace != model.UnknownNamespace
	})
}

// Watches returns the keys under which a change elsewhere can alter the verdict on some claims of the first repository.
// They meet those from [index.Index.ChangedSince].
func (w *World) Watches(claims []model.Claim) []string {
	own := w.repos[0]
	keys := map[string]bool{index.WatchCovers(own.Name): true}
	for _, claim := range claims {
		alike := []model.Claim{claim}
		if claim.Seal() != "" { // each cluster may fill it in with another value
			alike = append(alike, w.ClaimsOn(claim.Subject)...)
		}
		for _, claim := range alike {
			keys[claim.Digest()], keys[index.WatchClaim(claim)] = true, true
		}
		keys[index.WatchClusters] = true
		if object := claim.Object; object != nil {
			keys[index.WatchControllers], keys[index.WatchKind(object.ID.Group, object.ID.Kind)] = true, true
		}
	}
	rendered, from := map[string]bool{}, w.org.Request(own.Repo).Repo
	for _, source := range own.Index.Sources {
		peer, _ := from.Resolve(source.Remote)
		if _, isBranch := peer.BranchOf(source.Remote); isBranch {
			rendered[peer.Name] = true
		}
	}
	for _, peer := range w.repos[1:] {
		// Any object of a repository that feeds a controller can change what that controller makes.
		feeds := len(w.predicted) > 0 && len(claims) > 0 && len(peer.View.WithRole(tool.Definition))+len(peer.Predicted) > 0
		if feeds || w.Involves(peer) || rendered[peer.Name] {
			keys[index.WatchRepo(peer.Name)] = true
		}
		// A clash with an archived repository weighs more once a deployer anywhere names it.
		isInPeer := func(claim model.Claim) bool { return len(peer.View.Claims(claim.Digest())) > 0 }
		if peer.Archived && slices.ContainsFunc(claims, isInPeer) {
			keys[index.WatchSources] = true
		}
	}
	return slices.Sorted(maps.Keys(keys))
}
