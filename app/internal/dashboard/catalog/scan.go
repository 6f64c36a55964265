package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/checks"
	"github.com/dibs/dibs/render/inventory"
)

// maxScan bounds the rows of one statement.
const maxScan = 2048

// scansFor returns stretches of the index, in order, that together hold all that a query matches.
func scansFor(query inventory.Query) []store.Scan {
	text := strings.ToLower(query.String())
	parts := strings.SplitN(text, "/", 3)
	name := parts[len(parts)-1]
	start, _, glob := strings.Cut(name, "*")
	var prefixes []string
	switch {
	case !strings.Contains(text, "*") && len(parts) == 3:
		prefixes = []string{name + "/" + parts[1] + "/"}
	case !strings.Contains(text, "*") && len(parts) == 2:
		prefixes = []string{name + "/", text + "/"}
	case !strings.Contains(text, "*"):
		// An Argo CD key has no slash, so its term starts with the tool.
		prefixes = []string{name + "/", "argocd:" + name + "/"}
	case !glob || start == "" || strings.Contains(text, ":") || len(parts) == 2 || strings.Contains(strings.TrimSuffix(text, name), "*"):
		// The star may stand for slashes, so that it is not known where the name starts.
		return []store.Scan{{Holding: longestPiece(text)}}
	case len(parts) == 1:
		prefixes = []string{start, "argocd:" + start}
	default:
		prefixes = []string{start}
	}
	if query.Hash() != "" {
		prefixes = append(prefixes, query.Hash())
	}
	slices.Sort(prefixes)
	var scans []store.Scan
	for _, prefix := range prefixes {
		if len(scans) == 0 || !strings.HasPrefix(prefix, scans[len(scans)-1].Prefix) {
			scans = append(scans, store.Scan{Prefix: prefix})
		}
	}
	return scans
}

func longestPiece(glob string) (longest string) {
	for piece := range strings.FieldsFuncSeq(glob, func(r rune) bool { return r == '*' || r == '/' }) {
		if len(piece) > len(longest) {
			longest = piece
		}
	}
	return longest
}

// stretch returns the matches among some rows, and the last row's key if there may be more.
type stretch func(context.Context, inventory.Query, store.Scan) (matches []Match, last *store.ClaimKey, err error)

// find returns the first matches that accept takes. It may mark them.
func (v *View) find(ctx context.Context, query inventory.Query, count int, accept func(*Match) bool) (found []Match, err error) {
	for _, read := range []stretch{v.onBranches, v.inPulls} {
		for _, scan := range scansFor(query) {
			scan.Repos, scan.Limit = v.ids, min(count, maxScan)
			for len(found) < count {
				matches, last, err := read(ctx, query, scan)
				if err != nil {
					return nil, err
				}
				for _, m := range matches {
					if len(found) < count && accept(&m) {
						found = append(found, m)
					}
				}
				if last == nil {
					break
				}
				scan.After, scan.Limit = *last, min(4*scan.Limit, maxScan)
			}
		}
	}
	return found, nil
}

func (v *View) onBranches(ctx context.Context, query inventory.Query, scan store.Scan) (matches []Match, last *store.ClaimKey, err error) {
	rows, err := v.catalog.Store.ScanClaims(ctx, scan)
	for _, row := range rows {
		if !query.Matches(row.Subject) {
			continue
		}
		var content claim
		if err := json.Unmarshal(row.Content, &content); err != nil {
			return nil, nil, fmt.Errorf("read a claim of repository %d: %w", row.Repo, err)
		}
		if content.Tool != inventory.HNC || v.seesAll(content.Needs) {
			matches = append(matches, v.matchOf(row, content))
		}
	}
	if len(rows) == scan.Limit {
		last = &rows[len(rows)-1].ClaimKey
	}
	return matches, last, err
}

func (v *View) matchOf(row store.CatalogClaim, content claim) Match {
	if !v.sees(content.At.Repo) {
		content.At = content.Instead
	}
	m := Match{Subject: row.Subject, At: v.place(content.At, ""), named: row.Named}
	r := v.seen[row.Repo]
	if r != nil || row.Named {
		m.Cluster = row.Cluster
	}
	if r == nil {
		return m
	}
	if m.Repo, m.Owner, m.Tool = r.FullName(), content.Owner, string(content.Tool); v.seesAll(content.Needs) {
		m.Chain = content.Chain
	}
	if content.Driver != "" {
		m.Chain = append(m.Chain, content.Driver)
	}
	return m
}

func (v *View) inPulls(ctx context.Context, query inventory.Query, scan store.Scan) (matches []Match, last *store.ClaimKey, err error) {
	rows, err := v.catalog.Store.ScanPullClaims(ctx, scan)
	for _, row := range rows {
		if !query.Matches(row.Subject) {
			continue
		}
		var claims []checks.Claim
		if err := json.Unmarshal(row.Content, &claims); err != nil {
			return nil, nil, fmt.Errorf("read the claims of a pull request: %w", err)
		}
		for _, c := range claims {
			if m, shown := v.pullMatchOf(row, c); shown {
				matches = append(matches, m)
			}
		}
	}
	if len(rows) == scan.Limit {
		last = &rows[len(rows)-1].ClaimKey
	}
	return matches, last, err
}

// pullMatchOf shows a claim to those who will see it once it is merged.
func (v *View) pullMatchOf(row store.PullClaim, c checks.Claim) (m Match, shown bool) {
	r, at := v.seen[row.Repo], c.Location()
	file, owner := v.named(r.Installation, at.Repo), v.named(r.Installation, at.Claimant.Repo)
	switch inventory.Tool(at.Claimant.Tool) {
	case inventory.Cartographer:
		shown = owner != nil
	case inventory.HNC:
		shown = owner != nil && file != nil
	default:
		shown = file != nil
	}
	m = Match{
		Subject: row.Subject, named: c.Cluster().Name != "", Repo: r.FullName(), At: Place{Hidden: true},
		Pull: row.Number, PullURL: v.catalog.Host.PullURL(r.Owner, r.Name, row.Number),
	}
	if owner != nil || m.named {
		m.Cluster = c.Cluster().String()
	}
	if owner != nil {
		m.Owner, m.Tool = at.Owner, at.Claimant.Tool
	}
	if file == r {
		m.At = v.place(line{r.ID, at.Path, at.Line}, row.Head)
	} else if file != nil {
		m.At = v.place(line{file.ID, at.Path, at.Line}, "")
	}
	return m, shown
}
