package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	_ "embed"
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"sync"

	"github.com/dibs/dibs/app/internal/dashboard/access"
	"github.com/dibs/dibs/app/internal/github"
	"github.com/dibs/dibs/internal/lazy"
)

const maxSetupForm = 16 << 10

var (
	//go:embed setup.html
	setupHTML   string
	setupPage   = template.Must(template.New("setup").Parse(setupHTML))
	accountName = lazy.Regexp(`^[A-Za-z0-9][\w-]{0,38}$`)
)

// setup registers a new App through GitHub's manifest flow, for whoever holds the link that the server printed.
type setup struct {
	*Server
	token, state string
	done         chan registration

	mu        sync.Mutex
	publicURL string
	// registered is kept if it could not be saved, since GitHub gives it only once.
	registered *registration
	installURL string
	used       bool
}

// setupView fills the page: first a form, and then, with Action set, the button that leads to GitHub.
// Without a Token, it has only the Problem.
type setupView struct {
	Token, Org, PublicURL, GitHub, Problem string
	Action, Manifest                       string
}

func (s *Server) startSetup() *setup {
	u := &setup{Server: s, token: rand.Text(), state: rand.Text(), done: make(chan registration, 1)}
	router := s.newRouter()
	router.Get("/setup", u.guard("token", u.token, u.ask))
	router.Post("/setup", u.guard("token", u.token, u.confirm))
	router.Get("/setup/callback", u.guard("state", u.state, u.finish))
	router.NotFound(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "dibs is not set up yet: open the link that the server printed", http.StatusServiceUnavailable)
	})
	s.handler.Store(new(http.Handler(router)))
	_, _ = fmt.Fprintf(s.Stdout, "dibs has no GitHub App yet. To register one on %s, open this link, which works once:\n\n    %s/setup?token=%s\n\n",
		s.Host.Web, cmp.Or(s.PublicURL, s.URL()), u.token)
	return u
}

func (u *setup) guard(parameter, secret string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxSetupForm)
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Referrer-Policy", "same-origin") // with none at all, a form's Origin is "null"
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
		if subtle.ConstantTimeCompare([]byte(r.FormValue(parameter)), []byte(secret)) != 1 {
			refuseSetup(w, http.StatusForbidden, "This link is not valid. Open the one that the server printed when it last started.")
			return
		}
		u.mu.Lock()
		defer u.mu.Unlock()
		if u.used {
			refuseSetup(w, http.StatusGone, "This link has been used.")
			return
		}
		next(w, r)
	}
}

func (u *setup) show(w http.ResponseWriter, status int, view setupView) {
	view.Token, view.GitHub = u.token, u.Host.Web
	view.write(w, status)
}

// refuseSetup shows a problem alone. Its page lacks the token, so anyone may get it.
func refuseSetup(w http.ResponseWriter, status int, problem string) {
	setupView{Problem: problem}.write(w, status)
}

func (view setupView) write(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = setupPage.Execute(w, view) // it fails only if the browser has gone
}

func (u *setup) ask(w http.ResponseWriter, _ *http.Request) {
	u.show(w, http.StatusOK, setupView{PublicURL: cmp.Or(u.publicURL, u.PublicURL)})
}

func (u *setup) confirm(w http.ResponseWriter, r *http.Request) {
	view := setupView{Org: strings.TrimSpace(r.FormValue("org")), PublicURL: strings.TrimSpace(r.FormValue("url"))}
	publicURL, err := parsePublicURL(view.PublicURL)
	_, host, _ := strings.Cut(publicURL, "://")
	switch {
	case view.Org != "" && !accountName().MatchString(view.Org):
		view.Problem = "Give the organisation as it appears in its address, such as acme."
	case err != nil:
		view.Problem = "The server's address is not valid: " + err.Error() + "."
	case access.IsLoopback(host):
		view.Problem = "GitHub cannot reach a loopback address. Give the server's public address, or a tunnel's."
	}
	if view.Problem != "" {
		u.show(w, http.StatusBadRequest, view)
		return
	}
	u.publicURL, view.PublicURL = publicURL, publicURL
	view.Action = u.Host.Web + "/settings/apps/new?state=" + u.state
	if view.Org != "" {
		view.Action = u.Host.Web + "/organizations/" + view.Org + "/settings/apps/new?state=" + u.state
	}
	// The browser returns the way it came, which may be a forwarded port: until it is ready, no proxy routes to the server.
	// Origin tells the way, whereas a proxy may have rewritten Host.
	back, err := parsePublicURL(r.Header.Get("Origin"))
	if err != nil {
		if back = publicURL; !strings.HasSuffix(publicURL, "//"+r.Host) {
			back = "http://" + r.Host
		}
	}
	view.Manifest = manifest(view.Org, publicURL, back+"/setup/callback")
	u.show(w, http.StatusOK, view)
}

// manifest asks for the least that dibs can work with.
func manifest(org, publicURL, redirect string) string {
	const maxName = 34
	name := strings.TrimSuffix("dibs-"+org, "-")
	content, _ := json.Marshal(map[string]any{ // plain values cannot fail
		"name": name[:min(len(name), maxName)], "url": publicURL, "public": false,
		"description":     "Catches Kubernetes ownership collisions in pull requests.",
		"hook_attributes": map[string]string{"url": publicURL + "/webhook"},
		"setup_url":       publicURL + "/", "setup_on_update": true, // GitHub leads there once the repositories are chosen
		"redirect_url": redirect, "callback_urls": []string{publicURL + access.CallbackPath},
		"default_permissions": map[string]string{
			"checks": "write", "contents": "read", "merge_queues": "read", "metadata": "read", "pull_requests": "read",
		},
		"default_events": []string{"check_run", "check_suite", "merge_group", "pull_request", "push", "repository"},
	})
	return string(content)
}

func (u *setup) finish(w http.ResponseWriter, r *http.Request) {
	if u.registered == nil {
		credentials, installURL, err := github.ConvertManifest(context.WithoutCancel(r.Context()), u.Host, r.FormValue("code"))
		if err != nil {
			u.Log.Error("could not register the App", "error", err)
			refuseSetup(w, http.StatusBadGateway,
				"The App is not ready: "+err.Error()+". Reload this page, or open the set-up link again.")
			return
		}
		u.registered, u.installURL = &registration{Credentials: credentials, GitHubURL: u.Host.Web, PublicURL: u.publicURL}, installURL
		if u.publicURL != u.PublicURL {
			u.registered.CorrectedURL = u.PublicURL
		}
	}
	if err := u.registered.save(u.DataDir); err != nil {
		u.Log.Error("could not store the App's credentials", "error", err)
		refuseSetup(w, http.StatusInternalServerError, "The App is registered, but its credentials could not be stored: "+err.Error()+
			". Leave the server running, fix the data folder, and reload this page.")
		return
	}
	u.used = true
	_, _ = fmt.Fprintf(u.Stdout, "The App is registered, and its credentials are in %s/%s. Install it at\n\n    %s\n\n",
		u.DataDir, credentialsFile, u.installURL)
	_, _ = fmt.Fprintf(u.Stdout, "The dashboard is at\n\n    %s/\n\n", u.registered.PublicURL)
	u.done <- *u.registered
	http.Redirect(w, r, u.installURL, http.StatusSeeOther)
}
