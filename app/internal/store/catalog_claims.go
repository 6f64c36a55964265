package store

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/search"
)

// maxTerm keeps a term within what PostgreSQL can index.
const maxTerm = 600

// TermOf returns the text under which a subject is indexed.
func TermOf(subject string) []byte { return clipTerm(search.Term(subject)) }

func clipTerm(text string) []byte { return []byte(text[:min(len(text), maxTerm)]) }

// ClaimKey identifies a CatalogClaim. Less its Gate, it orders them.
type ClaimKey struct {
	Term string
	// Gate is the repository that one must see to know of the claim. Repo is the owner's.
	Gate, Repo int64
	// Owner is a CatalogOwner's Key. Ordinal counts that owner's claims under the term.
	Owner   string
	Ordinal int
}

// CatalogClaim is a claim on a default branch.
type CatalogClaim struct {
	ClaimKey
	Subject, Cluster string
	// Named is set if configuration names the cluster, so that it is surely not another.
	Named bool
	// Since is when dibs first saw the claim. Dated is set if it is known not to have been there before.
	Since   time.Time
	Dated   bool
	Content []byte
}

const catalogClaimColumns = `term, gate, repo, owner, ordinal, subject, cluster, named, since, dated, content`

func (k ClaimKey) values() []any { return []any{[]byte(k.Term), k.Gate, k.Repo, k.Owner, k.Ordinal} }

// OwnersClaims returns the claims of some of a repository's owners.
func (q Queries) OwnersClaims(ctx context.Context, repo int64, owners []string) ([]CatalogClaim, error) {
	return allIn[CatalogClaim](ctx, q.read,
		`SELECT `+catalogClaimColumns+` FROM catalog_claims WHERE repo = $1 AND owner IN`, []any{repo}, owners)
}

// SubjectClaims returns the claims under a subject's term whose Gate is one of some repositories.
func (q Queries) SubjectClaims(ctx context.Context, subject string, repos []int64) ([]CatalogClaim, error) {
	return all[CatalogClaim](ctx, q.read,
		`SELECT `+catalogClaimColumns+` FROM catalog_claims WHERE term = $1 AND gate IN `+idList(repos), TermOf(subject))
}

// ReplaceCatalogClaims removes some claims, and then adds others.
func (tx *Tx) ReplaceCatalogClaims(ctx context.Context, remove []ClaimKey, add []CatalogClaim) error {
	for _, key := range remove {
		err := tx.do(ctx, `DELETE FROM catalog_claims WHERE term = $1 AND gate = $2 AND repo = $3 AND owner = $4 AND ordinal = $5`, key.values()...)
		if err != nil {
			return err
		}
	}
	rows := make([][]any, len(add))
	for i, c := range add {
		rows[i] = append(c.values(), c.Subject, c.Cluster, c.Named, c.Since, c.Dated, c.Content)
	}
	return tx.insertAll(ctx, `INSERT INTO catalog_claims (`+catalogClaimColumns+`)`, rows)
}

// Scan asks for a stretch of an index of terms.
type Scan struct {
	search.Range
	// Repos are those that the reader may see.
	Repos []int64
	// After is the last row of the stretch before, or zero.
	After ClaimKey
	Limit int
}

// where returns the conditions on a scan's term. It seeks to the later of Prefix and After.
func (s *Store) where(scan Scan, args []any) (string, []any) {
	prefix := clipTerm(scan.Prefix)
	// No UTF-8 text holds the byte 0xFF.
	args = append(args, []byte(max(string(prefix), scan.After.Term)), append(slices.Clip(prefix), 0xFF))
	parameter := func(back int) string { return "$" + strconv.Itoa(len(args)-back) }
	condition := `term >= ` + parameter(1) + ` AND term < ` + parameter(0)
	if scan.Holding == "" {
		return condition, args
	}
	args = append(args, []byte(scan.Holding))
	place := `instr(term, ` + parameter(0) + `)`
	if s.Shared() {
		place = `position(` + parameter(0) + ` in term)`
	}
	return condition + ` AND (` + place + ` > 0 OR length(term) = ` + strconv.Itoa(maxTerm) + `)`, args
}

// ScanClaims returns claims on default branches, in the order of their keys.
func (s *Store) ScanClaims(ctx context.Context, scan Scan) (claims []CatalogClaim, err error) {
	condition, args := s.where(scan, []any{[]byte(scan.After.Term), scan.After.Repo, scan.After.Owner, scan.After.Ordinal})
	first := ` ORDER BY term, repo, owner, ordinal LIMIT ` + strconv.Itoa(scan.Limit)
	matching := `SELECT ` + catalogClaimColumns + ` FROM catalog_claims
		WHERE ` + condition + ` AND (term > $1 OR (repo, owner, ordinal) > ($2, $3, $4)) AND gate `
	// SQLite stops reading a gate's rows once they can no longer be within the limit. PostgreSQL needs a lateral join for that.
	if !s.Shared() {
		return all[CatalogClaim](ctx, s.read, matching+`IN `+idList(scan.Repos)+first, args...)
	}
	query := `SELECT c.* FROM repos r, LATERAL (` + matching + `= r.id` + first + `) c WHERE r.id IN ` + idList(scan.Repos) + first
	err = s.InTx(ctx, func(tx *Tx) (err error) {
		// While PostgreSQL's statistics are out of date, it would read and sort every row that a prefix matches.
		if err = tx.do(ctx, `SET LOCAL enable_bitmapscan = off`); err == nil {
			claims, err = all[CatalogClaim](ctx, tx.read, query, args...)
		}
		return err
	})
	return claims, err
}

// PullClaim is all that an open pull request adds on one subject. Its key's Owner is the pull's Ref and the claim's Key.
type PullClaim struct {
	ClaimKey
	Subject, Head string
	Number        int
	// Content is a JSON list of check.Claim.
	Content []byte
}

// ScanPullClaims returns claims of open pull requests, in the order of their keys.
func (s *Store) ScanPullClaims(ctx context.Context, scan Scan) ([]PullClaim, error) {
	ref, key, _ := strings.Cut(scan.After.Owner, " ")
	condition, args := s.where(scan, []any{[]byte(scan.After.Term), scan.After.Repo, ref, key})
	return all[PullClaim](ctx, s.read, `SELECT term, c.repo, c.ref || ' ' || c.key AS owner, c.subject, p.head, p.number, c.content
		FROM claims c CROSS JOIN pulls p WHERE p.repo = c.repo AND p.ref = c.ref AND p.open AND `+condition+`
		AND (term > $1 OR (c.repo, c.ref, c.key) > ($2, $3, $4)) AND c.repo + 0 IN `+idList(scan.Repos)+`
		ORDER BY term, c.repo, c.ref, c.key LIMIT `+strconv.Itoa(scan.Limit), args...)
}
