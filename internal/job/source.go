package job

import (
	"context"
	"errors"

	"github.com/dibs/dibs/internal/source/git"
	"github.com/dibs/dibs/internal/source/vfs"
)

// Source is remote content that a job asked for, and what it resolved to. One of Own, Peer and Download is set.
type Source struct {
	Remote vfs.Remote `json:"remote"`
	// Own is set if it is the repository itself.
	Own bool `json:"own,omitzero"`
	// Peer names a registered repository. Branch is set if another branch was read than the one that is indexed.
	// Tree is the id of the content of either.
	Peer   string `json:"peer,omitempty"`
	Branch string `json:"branch,omitempty"`
	Tree   string `json:"tree,omitempty"`
	// Private is the peer's, and decides whether its errors may be quoted.
	Private bool `json:"private,omitzero"`
	// Download is the id of other content, or else why that could not be had.
	Download string `json:"download,omitempty"`
	// Promoted is set if it was also read as if the default branch were promoted to it.
	Promoted bool `json:"promoted,omitzero"`
}

// SourceOf sums up what a remote of the repository resolved to.
func (r Repo) SourceOf(ctx context.Context, remote vfs.Remote, mount vfs.Mount, err error) Source {
	s := Source{Remote: remote, Branch: mount.Branch, Promoted: r.promotesTo(ctx, remote)}
	switch {
	case err != nil:
		s.Download = "unavailable " + err.Error()
	case !mount.Registered:
		s.Download = mount.Tree.ID()
	case mount.Repo != "":
		peer, _ := r.Resolve(remote)
		s.Peer, s.Tree, s.Private = mount.Repo, mount.Tree.ID(), peer.Private
	case mount.Branch != "":
		s.Own, s.Tree = true, mount.Tree.ID()
	default:
		s.Own = true
	}
	return s
}

// WithoutLogin returns the form that may be stored. A download that was made with credentials cannot be checked without
// them, so it gets an id that nothing matches.
func (s Source) WithoutLogin() Source {
	stored := s.Remote.WithoutLogin()
	if stored != s.Remote && s.Download != "" {
		s.Download = "made with a login"
	}
	s.Remote = stored
	return s
}

// Moved reports whether the source now is another tree of a registered repository, or no longer one.
// It opens no branch, and so cannot tell whether one that is not at hand has another tip: see BranchMoved.
func (s Source) Moved(repo Repo) bool {
	peer, registered := repo.Resolve(s.Remote)
	mount, isAtHand := peer.atHand(s.Remote)
	switch {
	case !registered:
		return s.Download == ""
	case peer.Tree == nil:
		return s.Download == "" && s.Branch == ""
	case !isAtHand && s.Download != "": // Still a download, but nothing is promoted while another branch is under check.
		return s.Promoted && peer.Target != ""
	case !isAtHand && s.Branch == "": // It was the tree at hand, and no longer is.
		return true
	case peer.Name == repo.Name:
		return false
	case !isAtHand && s.Promoted != (peer.Target == ""): // as when the branch was read before the default one could be
		return true
	}
	return s.Peer != peer.Name || s.Private != peer.Private || isAtHand && s.Tree != mount.Tree.ID()
}

// Follows reports whether the source is a certain branch, other than the default one, of a registered repository.
func (s Source) Follows(repo Repo, name, branch string) bool {
	peer, registered := repo.Resolve(s.Remote)
	followed, _ := peer.BranchOf(s.Remote)
	return registered && peer.Name == name && followed == branch && branch != ""
}

// BranchMoved reports whether the source names a branch that has since been pushed to, made or deleted.
func (s Source) BranchMoved(ctx context.Context, repo Repo) bool {
	peer, registered := repo.Resolve(s.Remote)
	if !registered {
		return false
	}
	mount, err := peer.open(ctx, s.Remote)
	if errors.Is(err, git.ErrNoRef) || errors.Is(err, git.ErrNotFetched) {
		return s.Branch != ""
	}
	return err != nil || mount.Branch != s.Branch || mount.Branch != "" && mount.Tree.ID() != s.Tree
}
