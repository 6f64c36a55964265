package github

import (
	"context"
	"errors"
	"net/http"
	"slices"

	gh "github.com/google/go-github/v60/github"
)

// ErrBadToken is the error for a token that GitHub does not take for a person's.
var ErrBadToken = errors.New("GitHub does not accept the token as a user's")

// User is a person, and what they may see.
type User struct {
	Login string
	// Repos holds ids, in order.
	Repos []int64
}

// User asks GitHub whose a token is, and which repositories it reaches.
func (a *App) User(ctx context.Context, token string) (User, error) {
	api := newAPI(a.options.Host, a.options.UserAgent, &transport{delay: a.options.RetryDelay, next: roundTripper(
		func(request *http.Request) (*http.Response, error) {
			request.Header.Set("Authorization", "Bearer "+token) // the request is transport's copy
			return a.network.RoundTrip(request)
		})})
	person, _, err := api.Users.Get(ctx, "")
	if IsUnauthorized(err) || status(err) == http.StatusForbidden {
		return User{}, ErrBadToken
	} else if err != nil {
		return User{}, err
	}
	repos, err := installedRepos(ctx, api)
	if IsUnauthorized(err) {
		return User{}, ErrBadToken
	}
	slices.Sort(repos)
	return User{Login: person.GetLogin(), Repos: slices.Compact(repos)}, err
}

// installedRepos lists what both the person and the App reach.
func installedRepos(ctx context.Context, api *gh.Client) ([]int64, error) {
	installations, err := pages(func(options gh.ListOptions) ([]*gh.Installation, *gh.Response, error) {
		return api.Apps.ListUserInstallations(ctx, &options)
	})
	if status(err) == http.StatusForbidden { // a personal token belongs to no App
		return pages(func(options gh.ListOptions) ([]int64, *gh.Response, error) {
			page, response, err := api.Repositories.ListByAuthenticatedUser(ctx, &gh.RepositoryListByAuthenticatedUserOptions{ListOptions: options})
			return convert(page, (*gh.Repository).GetID), response, err
		})
	} else if err != nil {
		return nil, err
	}
	var repos []int64
	for _, installation := range installations {
		ids, err := pages(func(options gh.ListOptions) ([]int64, *gh.Response, error) {
			page, response, err := api.Apps.ListUserRepos(ctx, installation.GetID(), &options)
			if err != nil {
				return nil, nil, err
			}
			return convert(page.Repositories, (*gh.Repository).GetID), response, nil
		})
		// An installation that is suspended, or that asks for single sign-on, must not hide the others.
		if err != nil && status(err) != http.StatusForbidden && !IsNotFound(err) {
			return nil, err
		}
		repos = append(repos, ids...)
	}
	return repos, nil
}

// HTTPClient returns a client for GitHub's web root that adds no credentials and follows no redirect.
func (a *App) HTTPClient() *http.Client {
	return &http.Client{Transport: a.network, Timeout: answerTimeout, CheckRedirect: func(*http.Request, []*http.Request) error {
		return http.ErrUseLastResponse
	}}
}
