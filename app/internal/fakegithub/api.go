package fakegithub

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const apiRoot = "/api/v3"

// call is a request to the API, with whom and what it concerns.
type call struct {
	*http.Request
	github       *GitHub
	header       http.Header
	body         []byte
	installation *Installation
	repo         *Repo
}

// endpoint returns a status and a JSON body. It runs under the lock.
type endpoint func(*call) (int, any)

func (g *GitHub) routes() http.Handler {
	api := http.NewServeMux()
	for pattern, serve := range map[string]endpoint{
		"POST /app-manifests/{code}/conversions":     g.convertManifest,
		"GET /app/installations":                     g.asApp(g.listInstallations),
		"GET /app/installations/{id}":                g.asApp(g.getInstallation),
		"POST /app/installations/{id}/access_tokens": g.asApp(g.issueToken),
		"GET /repos/{owner}/{repo}/installation":     g.asApp(g.getRepoInstallation),
		"GET /app/hook/deliveries":                   g.asApp(g.listDeliveries),
		"POST /app/hook/deliveries/{id}/attempts":    g.asApp(g.redeliver),

		"GET /installation/repositories":                      g.asInstallation(listRepos),
		"GET /repositories/{id}":                              g.asInstallation(getRepo),
		"GET /repos/{owner}/{repo}/pulls":                     g.inRepo(listPulls),
		"GET /repos/{owner}/{repo}/pulls/{number}":            g.inRepo(getPull),
		"GET /repos/{owner}/{repo}/git/ref/{ref...}":          g.inRepo(getRef),
		"GET /repos/{owner}/{repo}/commits/{head}/check-runs": g.inRepo(listRuns),
		"POST /repos/{owner}/{repo}/check-runs":               g.inRepo(createRun),
		"GET /repos/{owner}/{repo}/check-runs/{id}":           g.inRepo(getRun),
		"PATCH /repos/{owner}/{repo}/check-runs/{id}":         g.inRepo(updateRun),

		"/": func(*call) (int, any) { return refuse("the stand-in has no such route") },
	} {
		api.Handle(pattern, g.handler(serve))
	}
	web := http.NewServeMux()
	web.HandleFunc("GET /{owner}/{repo}/info/refs", g.serveGit)
	web.HandleFunc("POST /{owner}/{repo}/git-upload-pack", g.serveGit)
	web.HandleFunc("POST /settings/apps/new", g.registerApp)
	web.HandleFunc("POST /organizations/{org}/settings/apps/new", g.registerApp)

	g.mountUsers(api, web)

	root := http.NewServeMux()
	root.Handle(apiRoot+"/", http.StripPrefix(apiRoot, api))
	root.Handle("/", web)
	return g.withFaults(root)
}

func (g *GitHub) handler(serve endpoint) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the client is gone
		}
		var status int
		var answer any
		g.locked(func() {
			if status, answer = serve(&call{Request: r, github: g, header: w.Header(), body: body}); status == http.StatusUnprocessableEntity {
				g.complain("%s %s: %v", r.Method, r.URL.Path, answer)
			}
		})
		reply(w, status, answer)
	})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func notFound() (int, any) { return http.StatusNotFound, object{"message": "Not Found"} }

func refuse(reason string) (int, any) {
	return http.StatusUnprocessableEntity, object{"message": reason}
}

func (c *call) number(name string) int64 {
	number, _ := strconv.ParseInt(c.PathValue(name), 10, 64)
	return number
}

func (c *call) linkNext(parameter string, value int64) {
	query := c.URL.Query()
	query.Set(parameter, strconv.FormatInt(value, 10))
	c.header.Set("Link", fmt.Sprintf(`<%s%s%s?%s>; rel="next"`, c.github.URL, apiRoot, c.URL.Path, query.Encode()))
}

// page returns the part of a list that the call asks for.
func (c *call) page(items []object) []object {
	number, _ := strconv.Atoi(c.URL.Query().Get("page"))
	size, _ := strconv.Atoi(c.URL.Query().Get("per_page"))
	number, size = max(number, 1), min(choose(size > 0, size, 30), c.github.pageSize)
	if number*size < len(items) {
		c.linkNext("page", int64(number+1))
	}
	return items[min((number-1)*size, len(items)):min(number*size, len(items))]
}

func each[T any](items []T, encode func(T) object) []object {
	objects := make([]object, len(items))
	for i, item := range items {
		objects[i] = encode(item)
	}
	return objects
}

func (g *GitHub) listInstallations(c *call) (int, any) {
	return http.StatusOK, c.page(each(g.installations, (*Installation).json))
}

func (g *GitHub) installation(id int64) *Installation {
	return find(g.installations, func(i *Installation) bool { return i.ID == id })
}

func (g *GitHub) getInstallation(c *call) (int, any) {
	if installation := g.installation(c.number("id")); installation != nil {
		return http.StatusOK, installation.json()
	}
	return notFound()
}

func (g *GitHub) getRepoInstallation(c *call) (int, any) {
	for _, installation := range g.installations {
		if installation.repoNamed(c.PathValue("owner"), c.PathValue("repo")) != nil {
			return http.StatusOK, installation.json()
		}
	}
	return notFound()
}

func listRepos(c *call) (int, any) {
	repos := each(c.installation.repos(), (*Repo).json)
	return http.StatusOK, object{"total_count": len(repos), "repositories": c.page(repos)}
}

// getRepo shows a public repository to any installation, as GitHub does.
func getRepo(c *call) (int, any) {
	repo := find(c.github.repos, func(r *Repo) bool { return r.ID == c.number("id") && !r.deleted })
	if repo != nil && (!repo.private || slices.Contains(c.installation.repos(), repo)) {
		return http.StatusOK, repo.json()
	}
	return notFound()
}

func listPulls(c *call) (int, any) {
	if c.repo.pullsOff {
		return notFound()
	}
	open := slices.DeleteFunc(slices.Clone(c.repo.pulls), func(p *Pull) bool { return p.closed })
	return http.StatusOK, c.page(each(open, (*Pull).json))
}

func getPull(c *call) (int, any) {
	pull := find(c.repo.pulls, func(p *Pull) bool { return int64(p.Number) == c.number("number") })
	if pull != nil && !c.repo.pullsOff {
		if pull.staleReads > 0 {
			pull.staleReads--
			return http.StatusOK, pull.stale
		}
		return http.StatusOK, pull.json()
	}
	return notFound()
}

func getRef(c *call) (int, any) {
	ref := "refs/" + c.PathValue("ref")
	if commit := c.repo.refs[ref]; commit != "" {
		return http.StatusOK, object{"ref": ref, "object": object{"type": "commit", "sha": commit}}
	}
	return notFound()
}

func (i *Installation) repoNamed(owner, name string) *Repo {
	return find(i.repos(), func(r *Repo) bool { return strings.EqualFold(r.fullName(), owner+"/"+name) })
}

func find[T any](items []*T, matches func(*T) bool) *T {
	if index := slices.IndexFunc(items, matches); index >= 0 {
		return items[index]
	}
	return nil
}
