package github

import (
	"errors"
	"net/http"

	"github.com/bradleyfalzon/ghinstallation/v2"
	gh "github.com/google/go-github/v60/github"
)

// IsNotFound reports whether GitHub said that it has no such thing, or none that the caller may see.
func IsNotFound(err error) bool { return status(err) == http.StatusNotFound }

// IsUnauthorized reports whether GitHub refused the credentials.
func IsUnauthorized(err error) bool { return status(err) == http.StatusUnauthorized }

// IsInvalid reports whether GitHub refused a request for what was in it.
func IsInvalid(err error) bool { return status(err) == http.StatusUnprocessableEntity }

// status returns the HTTP status behind an error, or 0 if there was no answer.
func status(err error) int {
	if failure, ok := errors.AsType[*gh.ErrorResponse](err); ok && failure.Response != nil {
		return failure.Response.StatusCode
	}
	if failure, ok := errors.AsType[*ghinstallation.HTTPError](err); ok && failure.Response != nil {
		return failure.Response.StatusCode
	}
	return 0
}

// transient reports whether the same request might succeed in a moment.
func transient(err error) bool {
	if _, limited := errors.AsType[*LimitError](err); limited {
		return false
	}
	code := status(err)
	return code == 0 || code >= http.StatusInternalServerError
}
