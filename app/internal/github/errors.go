package github

import (
	"errors"
	"net/http"

	gh "github.com/google/go-github/v60/github"
)

// OutageError is a failure on GitHub's side or on the way there, which waiting may mend.
type OutageError struct{ Err error }

func (e *OutageError) Error() string { return e.Err.Error() }
func (e *OutageError) Unwrap() error { return e.Err }

// IsOutage reports whether an OutageError is behind an error.
func IsOutage(err error) bool {
	_, outage := errors.AsType[*OutageError](err)
	return outage
}

// IsNotFound reports whether GitHub said that it has no such thing, or none that the caller may see.
func IsNotFound(err error) bool {
	_, noToken := errors.AsType[*tokenError](err)
	return !noToken && status(err) == http.StatusNotFound
}

// IsUnauthorized reports whether GitHub refused the credentials.
func IsUnauthorized(err error) bool { return status(err) == http.StatusUnauthorized }

// IsInvalid reports whether GitHub refused a request for what was in it.
func IsInvalid(err error) bool { return status(err) == http.StatusUnprocessableEntity }

// status returns the HTTP status behind an error, or 0 if there was no answer.
func status(err error) int {
	if failure, ok := errors.AsType[*gh.ErrorResponse](err); ok && failure.Response != nil {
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
