package github

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// Client speaks to GitHub as one installation.
type Client struct {
	app *App
	id  int64
	api api

	mu    sync.Mutex
	token token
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

// Repo is a repository.
type Repo struct {
	ID                         int64
	Owner, Name, DefaultBranch string
	// Private is also set for an internal one, and unless GitHub plainly says otherwise.
	Private, Archived, Fork bool
}

func repoOf(r gjson.Result) Repo {
	return Repo{
		ID: idOf(r), Owner: r.Get("owner.login").Str, Name: r.Get("name").Str, DefaultBranch: r.Get("default_branch").Str,
		Private:  r.Get("private").Type != gjson.False || r.Get("visibility").Str == "internal",
		Archived: r.Get("archived").Bool(), Fork: r.Get("fork").Bool(),
	}
}

// Repos lists the repositories that the installation can reach.
func (c *Client) Repos(ctx context.Context) ([]Repo, error) {
	return list(ctx, c.api, "installation/repositories", "repositories", repoOf)
}

// Repo returns a repository, whatever it is called by now.
func (c *Client) Repo(ctx context.Context, id int64) (Repo, error) {
	found, err := c.api.get(ctx, "repositories/"+decimal(id))
	return repoOf(found), err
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
	Head, Base   string
	Repo         Repo
	Open, Merged bool
	// AutoMerge is set if it merges as soon as it may. GitHub clears that when it enters a merge queue.
	AutoMerge            bool
	CreatedAt, UpdatedAt time.Time
}

func pullOf(r gjson.Result) Pull {
	return Pull{
		ID: idOf(r), Number: int(r.Get("number").Int()), Title: r.Get("title").Str, Author: r.Get("user.login").Str,
		Head: r.Get("head.sha").Str, Base: r.Get("base.ref").Str, Repo: repoOf(r.Get("base.repo")),
		Open: r.Get("state").Str == "open", Merged: r.Get("merged").Bool(), AutoMerge: r.Get("auto_merge").Type != gjson.Null,
		CreatedAt: r.Get("created_at").Time(), UpdatedAt: r.Get("updated_at").Time(),
	}
}

// Pull returns a pull request as it is now.
func (c *Client) Pull(ctx context.Context, owner, name string, number int) (Pull, error) {
	found, err := c.api.get(ctx, repoPath(owner, name, "pulls", strconv.Itoa(number)))
	return pullOf(found), err
}

// OpenPulls lists a repository's open pull requests, oldest first. One that is left out may still be open.
func (c *Client) OpenPulls(ctx context.Context, owner, name string) ([]Pull, error) {
	listed, err := list(ctx, c.api, repoPath(owner, name, "pulls")+"?state=open&sort=created&direction=asc", "", pullOf)
	if IsNotFound(err) { // the repository has pull requests switched off
		return nil, nil
	}
	return listed, err
}

// Tip returns the commit of a branch, or "" if there is no such branch.
func (c *Client) Tip(ctx context.Context, owner, name, branch string) (string, error) {
	found, err := c.api.get(ctx, repoPath(owner, name, strings.Split("git/ref/heads/"+branch, "/")...))
	if IsNotFound(err) || status(err) == http.StatusConflict { // the latter in an empty repository
		return "", nil
	}
	return found.Get("object.sha").Str, err
}

// ErrBadToken is the error for a token that GitHub does not accept as a user's.
var ErrBadToken = errors.New("GitHub does not accept the token as a user's")

// User is a person, and what they may see.
type User struct {
	Login string
	// Repos holds ids, in order.
	Repos []int64
}

// User asks GitHub whose a token is, and which repositories it reaches.
func (a *App) User(ctx context.Context, token string) (User, error) {
	asUser := newAPI(a.options.Host, a.options.UserAgent, &transport{delay: a.options.RetryDelay, next: roundTripper(
		func(request *http.Request) (*http.Response, error) {
			request.Header.Set("Authorization", "Bearer "+token) // the request is transport's copy
			return a.network.RoundTrip(request)
		})})
	person, err := asUser.get(ctx, "user")
	if IsUnauthorized(err) || status(err) == http.StatusForbidden {
		return User{}, ErrBadToken
	} else if err != nil {
		return User{}, err
	}
	repos, err := installedRepos(ctx, asUser)
	if IsUnauthorized(err) {
		return User{}, ErrBadToken
	}
	slices.Sort(repos)
	return User{Login: person.Get("login").Str, Repos: slices.Compact(repos)}, err
}

// installedRepos lists what both the person and the App reach.
func installedRepos(ctx context.Context, asUser api) ([]int64, error) {
	installations, err := list(ctx, asUser, "user/installations", "installations", idOf)
	if status(err) == http.StatusForbidden { // a personal token belongs to no App
		return list(ctx, asUser, "user/repos", "", idOf)
	} else if err != nil {
		return nil, err
	}
	var repos []int64
	for _, installation := range installations {
		listed, err := list(ctx, asUser, "user/installations/"+decimal(installation)+"/repositories", "repositories", idOf)
		// An installation that is suspended, or that asks for single sign-on, must not hide the others.
		if err != nil && status(err) != http.StatusForbidden && !IsNotFound(err) {
			return nil, err
		}
		repos = append(repos, listed...)
	}
	return repos, nil
}

// HTTPClient returns a client for GitHub's web root that adds no credentials and follows no redirect.
func (a *App) HTTPClient() *http.Client {
	return &http.Client{Transport: a.network, Timeout: answerTimeout, CheckRedirect: func(*http.Request, []*http.Request) error {
		return http.ErrUseLastResponse
	}}
}
