package github

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	gh "github.com/google/go-github/v60/github"
)

// Client speaks to GitHub as one installation.
type Client struct {
	app *App
	id  int64
	api *gh.Client

	mu     sync.Mutex
	tokens *ghinstallation.Transport
}

// Client returns an installation's client.
func (a *App) Client(installation int64) *Client {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.clients[installation] == nil {
		c := &Client{app: a, id: installation}
		c.api = newAPI(a.options.Host, a.options.UserAgent, &transport{next: roundTripper(c.authorize), delay: a.options.RetryDelay})
		a.clients[installation] = c
	}
	return a.clients[installation]
}

// Token returns the installation's token, for Git.
func (c *Client) Token(ctx context.Context) (string, error) {
	c.mu.Lock()
	if c.tokens == nil {
		signer := *c.app.signer
		c.tokens = ghinstallation.NewFromAppsTransport(&signer, c.id)
	}
	tokens := c.tokens
	c.mu.Unlock()
	token, err := tokens.Token(ctx)
	if failure, ok := errors.AsType[*ghinstallation.HTTPError](err); ok {
		discard(failure.Response)
	}
	return token, err
}

// ForgetToken makes the next request use a new token. One can be revoked, or predate a repository.
func (c *Client) ForgetToken() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tokens = nil
}

func (c *Client) authorize(request *http.Request) (*http.Response, error) {
	for renewed := false; ; renewed = true {
		token, err := c.Token(request.Context())
		if err != nil {
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+token) // the request is transport's copy
		response, err := send(c.app.network, request)
		if err != nil || response.StatusCode != http.StatusUnauthorized || renewed {
			return response, err
		}
		discard(response)
		c.ForgetToken()
	}
}

// Repo is a repository.
type Repo struct {
	ID                         int64
	Owner, Name, DefaultBranch string
	// Private is also set for an internal one.
	Private, Archived, Fork bool
}

func repoFrom(r *gh.Repository) Repo {
	return Repo{
		ID: r.GetID(), Owner: r.GetOwner().GetLogin(), Name: r.GetName(), DefaultBranch: r.GetDefaultBranch(),
		Private: r.GetPrivate() || r.GetVisibility() == "internal", Archived: r.GetArchived(), Fork: r.GetFork(),
	}
}

// Repos lists the repositories that the installation can reach.
func (c *Client) Repos(ctx context.Context) ([]Repo, error) {
	return pages(func(options gh.ListOptions) ([]Repo, *gh.Response, error) {
		page, response, err := c.api.Apps.ListRepos(ctx, &options)
		if err != nil {
			return nil, nil, err
		}
		return convert(page.Repositories, repoFrom), response, nil
	})
}

// Repo returns a repository, whatever it is called by now.
func (c *Client) Repo(ctx context.Context, id int64) (Repo, error) {
	repo, _, err := c.api.Repositories.GetByID(ctx, id)
	return repoFrom(repo), err
}

// ArePublic reports whether these repositories, of the installation's total, are all there and public.
// It asks for each or lists them all, whichever takes fewer requests.
func (c *Client) ArePublic(ctx context.Context, ids []int64, total int) (bool, error) {
	if len(ids) > total/pageSize+1 {
		listed, err := c.Repos(ctx)
		public := map[int64]bool{}
		for _, repo := range listed {
			public[repo.ID] = !repo.Private
		}
		return !slices.ContainsFunc(ids, func(id int64) bool { return !public[id] }), err
	}
	for _, id := range ids {
		if repo, err := c.Repo(ctx, id); IsNotFound(err) {
			return false, nil
		} else if err != nil || repo.Private {
			return false, err
		}
	}
	return true, nil
}

// Pull is a pull request.
type Pull struct {
	ID            int64
	Number        int
	Title, Author string
	// Head is a commit, and Base the name of a branch of Repo.
	Head, Base           string
	Repo                 Repo
	Open, Merged         bool
	CreatedAt, UpdatedAt time.Time
}

func pullFrom(p *gh.PullRequest) Pull {
	return Pull{
		ID: p.GetID(), Number: p.GetNumber(), Title: p.GetTitle(), Author: p.GetUser().GetLogin(),
		Head: p.GetHead().GetSHA(), Base: p.GetBase().GetRef(), Repo: repoFrom(p.GetBase().GetRepo()),
		Open: p.GetState() == "open", Merged: p.GetMerged(), CreatedAt: p.GetCreatedAt().Time, UpdatedAt: p.GetUpdatedAt().Time,
	}
}

// Pull returns a pull request as it is now.
func (c *Client) Pull(ctx context.Context, owner, name string, number int) (Pull, error) {
	pull, _, err := c.api.PullRequests.Get(ctx, owner, name, number)
	return pullFrom(pull), err
}

// OpenPulls lists a repository's open pull requests, oldest first.
func (c *Client) OpenPulls(ctx context.Context, owner, name string) ([]Pull, error) {
	return pages(func(options gh.ListOptions) ([]Pull, *gh.Response, error) {
		page, response, err := c.api.PullRequests.List(ctx, owner, name,
			&gh.PullRequestListOptions{State: "open", Sort: "created", Direction: "asc", ListOptions: options})
		return convert(page, pullFrom), response, err
	})
}

// Tip returns the commit that a full ref name points to.
func (c *Client) Tip(ctx context.Context, owner, name, ref string) (string, error) {
	found, _, err := c.api.Git.GetRef(ctx, owner, name, ref)
	return found.GetObject().GetSHA(), err
}

func convert[From, To any](items []From, one func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = one(item)
	}
	return converted
}
