package github

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	gh "github.com/google/go-github/v60/github"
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
	// Private is also set for an internal one.
	Private, Archived, Fork bool
}

type repoReply struct {
	ID            int64   `json:"id"`
	Owner         account `json:"owner"`
	Name          string  `json:"name"`
	DefaultBranch string  `json:"default_branch"`
	Visibility    string  `json:"visibility"`
	Private       bool    `json:"private"`
	Archived      bool    `json:"archived"`
	Fork          bool    `json:"fork"`
}

func (r repoReply) repo() Repo {
	return Repo{
		ID: r.ID, Owner: r.Owner.Login, Name: r.Name, DefaultBranch: r.DefaultBranch,
		Private: r.Private || r.Visibility == "internal", Archived: r.Archived, Fork: r.Fork,
	}
}

// Repos lists the repositories that the installation can reach.
func (c *Client) Repos(ctx context.Context) ([]Repo, error) {
	listed, err := list[repoReply](ctx, c.api, "installation/repositories", "repositories")
	return convert(listed, repoReply.repo), err
}

// Repo returns a repository, whatever it is called by now.
func (c *Client) Repo(ctx context.Context, id int64) (Repo, error) {
	found, err := get[repoReply](ctx, c.api, "repositories/"+decimal(id))
	return found.repo(), err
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

type pullReply struct {
	ID     int64   `json:"id"`
	Number int     `json:"number"`
	Title  string  `json:"title"`
	User   account `json:"user"`
	Head   struct {
		SHA string `json:"sha"`
	} `json:"head"`
	Base struct {
		Ref  string    `json:"ref"`
		Repo repoReply `json:"repo"`
	} `json:"base"`
	State     string       `json:"state"`
	Merged    bool         `json:"merged"`
	AutoMerge any          `json:"auto_merge"`
	CreatedAt gh.Timestamp `json:"created_at"`
	UpdatedAt gh.Timestamp `json:"updated_at"`
}

func (r pullReply) pull() Pull {
	return Pull{
		ID: r.ID, Number: r.Number, Title: r.Title, Author: r.User.Login,
		Head: r.Head.SHA, Base: r.Base.Ref, Repo: r.Base.Repo.repo(),
		Open: r.State == "open", Merged: r.Merged, AutoMerge: r.AutoMerge != nil,
		CreatedAt: r.CreatedAt.Time, UpdatedAt: r.UpdatedAt.Time,
	}
}

// Pull returns a pull request as it is now.
func (c *Client) Pull(ctx context.Context, owner, name string, number int) (Pull, error) {
	found, err := get[pullReply](ctx, c.api, repoPath(owner, name, "pulls", strconv.Itoa(number)))
	return found.pull(), err
}

// OpenPulls lists a repository's open pull requests, oldest first. One that is left out may still be open.
func (c *Client) OpenPulls(ctx context.Context, owner, name string) ([]Pull, error) {
	listed, err := list[pullReply](ctx, c.api, repoPath(owner, name, "pulls")+"?state=open&sort=created&direction=asc", "")
	if IsNotFound(err) { // the repository has pull requests switched off
		return nil, nil
	}
	return convert(listed, pullReply.pull), err
}

// Tip returns the commit of a branch, or "" if there is no such branch.
func (c *Client) Tip(ctx context.Context, owner, name, branch string) (string, error) {
	var found struct {
		Object struct {
			SHA string `json:"sha"`
		} `json:"object"`
	}
	path := repoPath(owner, name, strings.Split("git/ref/heads/"+branch, "/")...)
	_, err := c.api.do(ctx, http.MethodGet, path, nil, &found)
	if IsNotFound(err) || status(err) == http.StatusConflict { // the latter in an empty repository
		return "", nil
	}
	return found.Object.SHA, err
}
