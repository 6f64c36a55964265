package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/dibs/dibs/internal/source/git"
	"github.com/dibs/dibs/internal/world"
)

const maxPeersAtOnce = 8

// peer is another repository, as the user wrote it.
type peer struct {
	// name is empty if the repository's own should be used.
	name, location string
	// label stands for the peer in messages.
	label string
	// listed is set if it comes from a file or a folder of peers, which may serve every repository of an organisation.
	listed bool
	// secret keeps the names of its clones out of messages.
	secret bool
	// problem says why it is not to be read.
	problem string
}

// parsePeer reads "NAME=LOCATION" or "LOCATION".
func parsePeer(text, label string) (peer, error) {
	p := peer{location: strings.TrimSpace(text), label: label}
	if name, location, found := strings.Cut(text, "="); found && !strings.Contains(name, ":") && !filepath.IsAbs(name) &&
		!strings.HasPrefix(name, "./") && !strings.HasPrefix(name, "../") {
		p.name, p.location = strings.TrimSpace(name), strings.TrimSpace(location)
		if p.name == "" || strings.ContainsFunc(p.name, func(r rune) bool { return r <= ' ' }) {
			return p, fmt.Errorf("%s: the name before = must be one word; write NAME=PATH or NAME=URL", label)
		}
	}
	if p.location == "" {
		return p, fmt.Errorf("%s: the path or URL is missing; write NAME=PATH or NAME=URL", label)
	}
	return p, nil
}

// withoutCredentials hides the user and password of a URL in text.
func withoutCredentials(text string) string {
	before, rest, found := strings.Cut(text, "://")
	if at := strings.LastIndexByte(rest, '@'); found && at >= 0 {
		return before + "://" + rest[at+1:]
	}
	return text
}

// sameServer reports whether two URLs have one scheme, host and port.
func sameServer(a, b string) bool {
	first, errFirst := url.Parse(a)
	second, errSecond := url.Parse(b)
	return errFirst == nil && errSecond == nil && first.Host != "" &&
		first.Scheme == second.Scheme && strings.EqualFold(first.Host, second.Host)
}

// openedPeer is the outcome of opening a peer. checkout is nil if repo.Problem says why it was not read.
type openedPeer struct {
	peer
	repo     world.Repo
	checkout *git.Checkout
	err      error
}

type peerOpener func(context.Context, peer) openedPeer

func (p peer) open(ctx context.Context, options git.PeerOptions) openedPeer {
	options.Location = p.location
	checkout, err := git.OpenPeer(ctx, options)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w; give the path of a clone, or a Git URL", err)
	}
	if err != nil {
		return openedPeer{peer: p, err: fmt.Errorf("%s: %w", p.label, err)}
	}
	repo := repoOf(checkout)
	if p.name != "" {
		repo.Name = p.name
	}
	return openedPeer{peer: p, repo: repo, checkout: checkout}
}

func repoOf(checkout *git.Checkout) world.Repo {
	return world.Repo{
		Name: checkout.Name, URL: checkout.URL, Branch: checkout.Branch, Snapshot: checkout.Snapshot,
		Branches: git.BranchesOf(checkout),
	}
}

// openPeers opens all peers, also when one fails, so that the error to report does not depend on timing.
func openPeers(ctx context.Context, peers []peer, open peerOpener) []openedPeer {
	opened := make([]openedPeer, len(peers))
	var group errgroup.Group
	group.SetLimit(maxPeersAtOnce)
	for i, p := range peers {
		if p.problem != "" {
			opened[i] = openedPeer{peer: p, repo: world.Repo{Name: p.name, Private: p.secret, Problem: p.problem}}
			continue
		}
		group.Go(func() error {
			opened[i] = open(ctx, p)
			return nil
		})
	}
	_ = group.Wait()
	return opened
}

// distinctPeers returns the peers' repositories, sorted by name. It leaves out the repository under check, so that one
// list can serve a whole organisation. A repository that is given twice would collide with itself, and is refused.
func distinctPeers(own *git.Checkout, opened []openedPeer) ([]world.Repo, error) {
	var kept []openedPeer
	var repos []world.Repo
	for _, p := range opened {
		switch {
		case p.err != nil:
			return nil, p.err
		case sameRepository(own, p.checkout) && (p.listed || strings.EqualFold(p.repo.Name, own.Name)):
			continue
		case strings.EqualFold(p.repo.Name, own.Name):
			return nil, fmt.Errorf("%s has the same name as the repository under check, %q; give it another with NAME=", p.label, own.Name)
		case sameFolder(own, p.checkout):
			return nil, fmt.Errorf("%s is the repository under check", p.label)
		}
		for _, earlier := range kept {
			if strings.EqualFold(earlier.repo.Name, p.repo.Name) {
				return nil, fmt.Errorf("%s and %s have the same name; give one of them another with NAME=", earlier.label, p.label)
			}
			if earlier.location == p.location || sameFolder(earlier.checkout, p.checkout) {
				return nil, fmt.Errorf("%s and %s are the same repository", earlier.label, p.label)
			}
		}
		kept, repos = append(kept, p), append(repos, p.repo)
	}
	slices.SortFunc(repos, func(a, b world.Repo) int { return strings.Compare(a.Name, b.Name) })
	return repos, nil
}

func sameFolder(a, b *git.Checkout) bool {
	return a != nil && b != nil && a.Root != "" && a.Root == b.Root
}

func sameRepository(a, b *git.Checkout) bool {
	// An origin may be a path on this machine, which has no address.
	origin := func(c *git.Checkout) string {
		return cmp.Or(git.Address(c.URL), strings.TrimSuffix(path.Clean(strings.TrimPrefix(c.URL, "file://")), ".git"))
	}
	return sameFolder(a, b) || b != nil && a.URL != "" && origin(a) == origin(b)
}
