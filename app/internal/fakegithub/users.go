package fakegithub

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const (
	userTokenPrefix     = "ghu_"
	personalTokenPrefix = "ghp_"
)

// User is a person, who sees the public repositories and the private ones that were granted.
type User struct {
	Login string

	github  *GitHub
	granted []*Repo
}

// people is the state of sign-in.
type people struct {
	callback string
	atScreen *User
	codes    map[string]authorization
	tokens   map[string]*User
}

type authorization struct {
	user      *User
	challenge string
}

// AddUser makes a person.
func (g *GitHub) AddUser(login string, granted ...*Repo) *User {
	return &User{Login: login, github: g, granted: granted}
}

// SetCallback registers the one address to which people are sent after they sign in.
func (g *GitHub) SetCallback(address string) { g.locked(func() { g.people.callback = address }) }

// SetSignedIn says who accepts the next requests to sign in. Nil refuses them.
func (g *GitHub) SetSignedIn(user *User) { g.locked(func() { g.people.atScreen = user }) }

// Grant replaces the private repositories that the person sees.
func (u *User) Grant(repos ...*Repo) { u.github.locked(func() { u.granted = repos }) }

// Token returns a new token of the App's for the person.
func (u *User) Token() (token string) {
	u.github.locked(func() { token = u.issue(userTokenPrefix) })
	return token
}

// PersonalToken returns a new token that belongs to no App.
func (u *User) PersonalToken() (token string) {
	u.github.locked(func() { token = u.issue(personalTokenPrefix) })
	return token
}

// Revoke ends all of the person's tokens.
func (u *User) Revoke() {
	u.github.locked(func() {
		maps.DeleteFunc(u.github.people.tokens, func(_ string, holder *User) bool { return holder == u })
	})
}

func (u *User) issue(prefix string) string {
	people, token := &u.github.people, prefix+rand.Text()
	if people.tokens == nil {
		people.tokens = map[string]*User{}
	}
	people.tokens[token] = u
	return token
}

func (u *User) repos(installations ...*Installation) (repos []*Repo) {
	for _, installation := range installations {
		repos = append(repos, installation.repos()...)
	}
	return slices.DeleteFunc(repos, func(r *Repo) bool { return r.private && !slices.Contains(u.granted, r) })
}

func (g *GitHub) mountUsers(api, web *http.ServeMux) {
	api.Handle("GET /user", g.asUser(func(_ *call, u *User) (int, any) { return http.StatusOK, object{"login": u.Login} }))
	api.Handle("GET /user/installations", g.asUser(g.listUserInstallations))
	api.Handle("GET /user/installations/{id}/repositories", g.asUser(g.listInstalledRepos))
	api.Handle("GET /user/repos", g.asUser(func(c *call, u *User) (int, any) {
		return http.StatusOK, c.page(each(u.repos(g.installations...), (*Repo).json))
	}))
	web.HandleFunc("GET /login/oauth/authorize", g.authorize)
	web.Handle("POST /login/oauth/access_token", g.handler(g.exchangeCode))
	web.HandleFunc("GET /", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "This is a stand-in for GitHub, and has no pages. With a real App, this link opens the file, commit or pull request.", http.StatusNotFound)
	})
}

func (g *GitHub) asUser(next func(*call, *User) (int, any)) http.Handler {
	return g.handler(func(c *call) (int, any) {
		switch token := bearer(c.Request); {
		case g.tokens[token] != nil:
			return http.StatusForbidden, object{"message": "Resource not accessible by integration"}
		case g.people.tokens[token] == nil:
			return badCredentials()
		case strings.HasPrefix(token, personalTokenPrefix) && strings.HasPrefix(c.URL.Path, "/user/installations"):
			return http.StatusForbidden, object{"message": "This needs a token that is authorized to a GitHub App"}
		default:
			return next(c, g.people.tokens[token])
		}
	})
}

func (g *GitHub) listUserInstallations(c *call, u *User) (int, any) {
	reached := slices.DeleteFunc(slices.Clone(g.installations), func(i *Installation) bool { return len(u.repos(i)) == 0 })
	return http.StatusOK, object{"total_count": len(reached), "installations": c.page(each(reached, (*Installation).json))}
}

func (g *GitHub) listInstalledRepos(c *call, u *User) (int, any) {
	installation := g.installation(c.number("id"))
	switch {
	case installation == nil:
		return notFound()
	case installation.suspended:
		return suspended()
	}
	repos := each(u.repos(installation), (*Repo).json)
	return http.StatusOK, object{"total_count": len(repos), "repositories": c.page(repos)}
}

// authorize is the page where a person lets the App act for them. It insists on state and PKCE, which GitHub only advises.
func (g *GitHub) authorize(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	query, people := r.URL.Query(), &g.people
	if query.Get("client_id") != ClientID || query.Get("redirect_uri") != people.callback || query.Get("state") == "" ||
		query.Get("code_challenge_method") != "S256" || len(query.Get("code_challenge")) != 43 || query.Has("scope") {
		g.complain("a request to sign in is not valid: %s", r.URL.RawQuery)
		http.Error(w, "The request to sign in is not valid", http.StatusBadRequest)
		return
	}
	answer := url.Values{"state": {query.Get("state")}}
	if people.atScreen == nil {
		answer.Set("error", "access_denied")
	} else {
		if people.codes == nil {
			people.codes = map[string]authorization{}
		}
		answer.Set("code", rand.Text())
		people.codes[answer.Get("code")] = authorization{people.atScreen, query.Get("code_challenge")}
	}
	http.Redirect(w, r, people.callback+"?"+answer.Encode(), http.StatusFound)
}

// exchangeCode answers an error with status 200, as GitHub does.
func (g *GitHub) exchangeCode(c *call) (int, any) {
	form, _ := url.ParseQuery(string(c.body))
	granted, known := g.people.codes[form.Get("code")]
	delete(g.people.codes, form.Get("code"))
	proof := sha256.Sum256([]byte(form.Get("code_verifier")))
	switch {
	case form.Get("client_id") != ClientID || form.Get("client_secret") != ClientSecret:
		return http.StatusOK, object{"error": "incorrect_client_credentials"}
	case !known || base64.RawURLEncoding.EncodeToString(proof[:]) != granted.challenge:
		return http.StatusOK, object{"error": "bad_verification_code"}
	}
	return http.StatusOK, object{
		"access_token": granted.user.issue(userTokenPrefix), "token_type": "bearer", "expires_in": 8 * 60 * 60, "refresh_token": "ghr_" + rand.Text(),
	}
}
