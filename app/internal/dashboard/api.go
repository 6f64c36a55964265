package dashboard

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
)

const apiRoot = "/api/v1"

func isAPI(r *http.Request) bool { return strings.HasPrefix(r.URL.Path+"/", "/api/") }

func (d *dashboard) serveJSON(w http.ResponseWriter, r *http.Request, route route) {
	q, answer, err := d.ask(r, route)
	if err != nil {
		d.refuse(w, r, err)
		return
	}
	if list, paged := answer.(interface{ HasMore() bool }); paged && list.HasMore() {
		q.values.Set("page", strconv.Itoa(q.paging.Page+1))
		w.Header().Set("Link", "<"+r.URL.EscapedPath()+"?"+q.values.Encode()+`>; rel="next"`)
	}
	writeJSON(w, http.StatusOK, answer)
}

func writeProblem(w http.ResponseWriter, p problem) {
	if p.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="dibs"`)
	}
	writeJSON(w, p.Status, map[string]string{"error": p.Advice})
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // it fails only if the client has gone
}
