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
	all, err := v.installed(ctx, r.Installation)
	if err != nil {
		return "", err
	}
	for _, other := range all {
		if !v.sees(other.ID) && strings.Contains(strings.ToLower(problem), strings.ToLower(other.Name)) {
			return "the details may involve " + PrivateRepo, nil
		}
	}
	return problem, nil
}
