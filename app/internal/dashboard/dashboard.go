// Package dashboard serves the catalog to people as pages, and to programs as JSON.
package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/dibs/dibs/app/internal/dashboard/access"
	"github.com/dibs/dibs/app/internal/dashboard/catalog/view"
)

// answerTimeout bounds one request, with the questions that it puts to GitHub.
const answerTimeout = 30 * time.Second

// contentPolicy allows no script at all, and nothing from another site.
const contentPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Options holds the parts of a dashboard.
type Options struct {
	Catalog *view.Reader
	Gate    *access.Gate
	Log     *slog.Logger
	Version string
	// Now is the clock for ages and expiry dates.
	Now func() time.Time
}

type dashboard struct {
	Options
	templates map[string]*template.Template
	stamp     string
}

// route is one question, which has a page and an answer in JSON.
type route struct {
	// page is the page's pattern, and api the one under /api/v1.
	page, api string
	// template names the page's file, and section the entry of the menu that it belongs to.
	template, section string
	// parameters lists those that it takes besides "org".
	parameters []string
	answer     func(context.Context, question) (any, error)
}

// New returns the handler of every page, of signing in, and of /api/v1.
func New(options Options) http.Handler {
	d := &dashboard{Options: options, templates: parseTemplates(), stamp: staticStamp()}
	router := chi.NewRouter()
	router.Use(secure)
	for _, route := range routes() {
		router.Get(route.page, d.serve(route))
		router.Get(apiRoot+route.api, d.serve(route))
	}
	router.Get("/static/{file}", d.serveStatic)
	router.Get(access.StartPath, d.step(d.Gate.Start))
	router.Get(access.CallbackPath, d.step(d.Gate.Finish))
	router.Method(http.MethodPost, access.EndPath, http.NewCrossOriginProtection().Handler(d.step(d.Gate.End)))
	router.NotFound(func(w http.ResponseWriter, r *http.Request) { d.refuse(w, question{request: r}, errNoRoute) })
	return router
}

func secure(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cache-Control", "no-store")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		ctx, cancel := context.WithTimeout(r.Context(), answerTimeout)
		defer cancel()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

// step serves a step of signing in or out.
func (d *dashboard) step(take func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := take(w, r); err != nil {
			d.refuse(w, question{request: r}, err)
		}
	}
}

// serve answers a route's question, with a page or with JSON.
func (d *dashboard) serve(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		q, answer, err := d.ask(r, route)
		switch {
		case err != nil:
			d.refuse(w, q, err)
		case isAPI(r):
			if list, paged := answer.(interface{ HasMore() bool }); paged && list.HasMore() {
				q.values.Set("page", strconv.Itoa(q.paging.Page+1))
				w.Header().Set("Link", "<"+r.URL.EscapedPath()+"?"+q.values.Encode()+`>; rel="next"`)
			}
			writeJSON(w, http.StatusOK, answer)
		case q.View.Empty():
			d.show(w, http.StatusOK, "empty", q, answer)
		default:
			d.show(w, http.StatusOK, route.template, q, answer)
		}
	}
}

// ask answers a request as its person may see it. No route reaches the catalog in any other way.
func (d *dashboard) ask(r *http.Request, route route) (q question, answer any, err error) {
	q = question{request: r, values: r.URL.Query(), Section: route.section}
	if q.Person, err = d.Gate.Identify(r); err != nil {
		return q, nil, err
	}
	if err = q.readPaging(); err != nil {
		return q, nil, err
	}
	if q.View, err = d.Catalog.View(r.Context(), q.Person.Repos, q.Get("org"), d.Now()); err != nil {
		return q, nil, err
	}
	if isAPI(r) {
		if err = q.checkParameters(route.parameters); err != nil {
			return q, nil, err
		}
	}
	answer, err = route.answer(r.Context(), q)
	return q, answer, err
}

var errNoRoute = &access.Refusal{Status: http.StatusNotFound, Title: "Not found", Advice: "nothing is served at this address"}

// explain words a failure for whoever asked. It logs those that are dibs's own, whose text may tell of any repository.
func (d *dashboard) explain(r *http.Request, err error) *access.Refusal {
	if refusal, ok := errors.AsType[*access.Refusal](err); ok {
		if refusal.Cause != nil {
			d.Log.Warn("could not sign someone in", "error", refusal.Cause)
		}
		return refusal
	}
	if bad, ok := errors.AsType[*view.RequestError](err); ok {
		return &access.Refusal{Status: http.StatusBadRequest, Title: "That request is not valid", Advice: bad.Cause}
	}
	switch {
	case errors.Is(err, view.ErrNotFound):
		const advice = "it does not exist, it has been fixed or removed, or it is in a repository that you cannot see"
		return &access.Refusal{Status: http.StatusNotFound, Title: "Not found", Advice: advice}
	case errors.Is(r.Context().Err(), context.DeadlineExceeded):
		return &access.Refusal{Status: http.StatusServiceUnavailable, Title: "That took too long", Advice: "try again, or ask for less"}
	case r.Context().Err() == nil:
		d.Log.Error("could not answer a request", "path", r.URL.Path, "error", err)
	}
	const advice = "try again in a moment. If it goes on, the server's log has the cause"
	return &access.Refusal{Status: http.StatusInternalServerError, Title: "Something went wrong", Advice: advice}
}

func (d *dashboard) refuse(w http.ResponseWriter, q question, err error) {
	refusal := d.explain(q.request, err)
	if refusal.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="dibs"`)
	}
	if isAPI(q.request) {
		writeJSON(w, refusal.Status, map[string]string{"error": refusal.Advice})
	} else {
		d.show(w, refusal.Status, "problem", q, refusal)
	}
}

const apiRoot = "/api/v1"

func isAPI(r *http.Request) bool { return strings.HasPrefix(r.URL.Path+"/", "/api/") }

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // it fails only if the client has gone
}

const (
	defaultLimit, maxLimit = 50, 500
	cardLimit, ownerLimit  = 15, 25
	maxPage                = 1_000_000
)

func routes() []route {
	paged := func(names ...string) []string { return append(names, "page", "limit") }
	filters := view.FilterNames()
	owners := paged("name", "tool", "cluster", "state", "sort")
	return []route{
		{"/", "/overview", "overview", "overview", nil, func(ctx context.Context, q question) (any, error) {
			return q.View.Overview(ctx)
		}},
		{"/findings", "/findings", "findings", "findings", paged(filters...), func(ctx context.Context, q question) (any, error) {
			return q.View.Findings(ctx, q.Filter(), q.paging)
		}},
		{"/findings/{id}", "/findings/{id}", "finding", "findings", nil, func(ctx context.Context, q question) (any, error) {
			return q.View.Finding(ctx, q.segment("id"))
		}},
		{"/search", "/search", "search", "search", paged("q", "cluster"), func(ctx context.Context, q question) (any, error) {
			if q.Get("q") == "" && !isAPI(q.request) {
				return nil, nil
			}
			return q.View.Search(ctx, q.Get("q"), q.Get("cluster"), q.paging)
		}},
		{"/pulls", "/pulls", "pulls", "pulls", paged(), func(ctx context.Context, q question) (any, error) {
			return q.View.Pulls(ctx, q.paging)
		}},
		{"/runs/{id}", "/runs/{id}", "run", "pulls", nil, func(ctx context.Context, q question) (any, error) {
			return q.View.Run(ctx, q.segment("id"))
		}},
		{"/repos", "/repos", "repos", "repos", paged("name", "incomplete"), func(ctx context.Context, q question) (any, error) {
			if !slices.Contains([]string{"", "true", "false"}, q.Get("incomplete")) {
				return nil, &view.RequestError{Cause: "incomplete must be true or false"}
			}
			return q.View.Repos(ctx, q.Get("name"), q.Get("incomplete") == "true", q.paging)
		}},
		{"/repos/{org}/{name}", "/repos/{org}/{name}", "repo", "repos", owners, func(ctx context.Context, q question) (any, error) {
			return q.View.Repo(ctx, q.segment("org")+"/"+q.segment("name"), q.OwnerQuery(), q.paging)
		}},
		{"/clusters", "/clusters", "clusters", "clusters", paged("name", "named"), func(_ context.Context, q question) (any, error) {
			return q.View.ClusterList(q.Get("name"), q.Get("named"), q.paging)
		}},
		{"/clusters/{id}", "/clusters/{id}", "cluster", "clusters", paged(), func(_ context.Context, q question) (any, error) {
			return q.View.Cluster(q.segment("id"), q.paging)
		}},
		{"/coverage", "/coverage", "coverage", "coverage", paged("cause"), func(ctx context.Context, q question) (any, error) {
			return q.View.CoverageDetail(ctx, q.Get("cause"), q.paging)
		}},
		{"/exceptions", "/exceptions", "exceptions", "exceptions", paged("state"), func(ctx context.Context, q question) (any, error) {
			return q.View.Exceptions(ctx, q.Get("state"), q.paging)
		}},
	}
}

// question is a request, as far as it could be read.
type question struct {
	// Person is zero before they are known, and View nil after a problem with the person or the organisation.
	Person  access.Person
	View    *view.View
	Section string

	request *http.Request
	values  url.Values
	paging  view.Paging
}

// Get returns a parameter of the address.
func (q question) Get(name string) string { return strings.TrimSpace(q.values.Get(name)) }

// Filter returns the parameters that pick findings.
func (q question) Filter() view.Filter {
	filter := view.Filter{}
	for _, name := range view.FilterNames() {
		if q.Get(name) != "" {
			filter[name] = q.Get(name)
		}
	}
	return filter
}

// OwnerQuery returns the parameters that pick and sort a repository's owners.
func (q question) OwnerQuery() view.OwnerQuery {
	return view.OwnerQuery{Name: q.Get("name"), Tool: q.Get("tool"), Cluster: q.Get("cluster"), State: q.Get("state"), Sort: q.Get("sort")}
}

func (q question) segment(name string) string { return chi.URLParam(q.request, name) }

func (q *question) readPaging() (err error) {
	if _, err := url.ParseQuery(q.request.URL.RawQuery); err != nil {
		return &view.RequestError{Cause: "the query string is not valid: " + err.Error()}
	}
	if q.paging.Page, err = q.count("page", 1, maxPage); err != nil {
		return err
	}
	q.paging.Limit, err = q.count("limit", q.usualLimit(), maxLimit)
	return err
}

// usualLimit is lower for a page whose items are tall on a phone.
func (q question) usualLimit() int {
	switch {
	case isAPI(q.request):
		return defaultLimit
	case q.Section == "clusters", q.Section == "coverage":
		return cardLimit
	case q.Section == "repos" && q.segment("name") != "":
		return ownerLimit
	}
	return defaultLimit
}

func (q question) count(name string, fallback, most int) (int, error) {
	if q.Get(name) == "" {
		return fallback, nil
	}
	count, err := strconv.Atoi(q.Get(name))
	if err != nil || count < 1 || count > most {
		return 0, &view.RequestError{Cause: fmt.Sprintf("%s must be a whole number from 1 to %d", name, most)}
	}
	return count, nil
}

// checkParameters refuses a misspelt or repeated filter, which a program would take to have been applied.
func (q question) checkParameters(known []string) error {
	known = append(slices.Clip(known), "org")
	for _, name := range slices.Sorted(maps.Keys(q.values)) {
		if !slices.Contains(known, name) {
			cause := fmt.Sprintf("there is no parameter %q here; this route takes %s", name, strings.Join(known, ", "))
			return &view.RequestError{Cause: cause}
		}
		if len(q.values[name]) > 1 {
			return &view.RequestError{Cause: name + " may be given only once"}
		}
	}
	return nil
}
