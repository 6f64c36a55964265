package catalog

import (
	"context"
	"strings"
)

// screen withholds the text of a failure that names a repository which the person may not see.
// Such a text is an error's and not a finding's, so it cannot be composed for its reader.
func (v *View) screen(ctx context.Context, r *repo, problem string) (string, error) {
	if problem == "" || !r.Private { // a public repository's is worded for anyone
		return problem, nil
	}
	hidden, known := v.hidden[r.Installation]
	if !known {
		all, err := v.catalog.Store.Repos(ctx, r.Installation)
		if err != nil {
			return "", err
		}
		for _, other := range all {
			if !v.sees(other.ID) {
				hidden = append(hidden, strings.ToLower(other.Name))
			}
		}
		v.hidden[r.Installation] = hidden
	}
	for _, name := range hidden {
		if strings.Contains(strings.ToLower(problem), name) {
			return "the details may involve " + PrivateRepo, nil
		}
	}
	return problem, nil
}
