package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	gh "github.com/google/go-github/v60/github"
	"github.com/tidwall/gjson"

	"github.com/dibs/dibs/internal/seq"
)

const (
	pageSize       = 100
	requestTimeout = 3 * time.Minute // with every retry
)

// api makes requests with one credential. It picks the fields that dibs uses from each reply, and never decodes one into
// go-github's types, which fail on any field that GitHub has reshaped, however useless to dibs.
type api struct{ client *gh.Client }

func newAPI(host Host, userAgent string, transport http.RoundTripper) api {
	client := gh.NewClient(&http.Client{Transport: transport, Timeout: requestTimeout, CheckRedirect: stayOnHost})
	client.BaseURL, _ = url.Parse(host.API + "/") // ParseHost made it
	client.UserAgent = cmp.Or(userAgent, "dibs")
	return api{client}
}

// stayOnHost follows a renamed repository's redirect, but takes no credential elsewhere.
func stayOnHost(request *http.Request, via []*http.Request) error {
	if first := via[0].URL; len(via) > 3 || request.URL.Host != first.Host || request.URL.Scheme != first.Scheme {
		return http.ErrUseLastResponse
	}
	return nil
}

// do sends a body, which may be nil, and returns the reply if that is JSON or empty.
func (a api) do(ctx context.Context, method, path string, body any) (gjson.Result, *gh.Response, error) {
	request, err := a.client.NewRequest(method, path, body)
	if err != nil {
		return gjson.Result{}, nil, err
	}
	var content json.RawMessage
	response, err := a.client.Do(ctx, request, &content)
	if err != nil && transient(err) {
		err = &OutageError{err}
	}
	return gjson.ParseBytes(content), response, err
}

// object is do for a reply that must be an object.
func (a api) object(ctx context.Context, method, path string, body any) (gjson.Result, error) {
	reply, _, err := a.do(ctx, method, path, body)
	if err == nil && !reply.IsObject() {
		err = &OutageError{errors.New("GitHub's answer is not a JSON object")}
	}
	return reply, err
}

func (a api) get(ctx context.Context, path string) (gjson.Result, error) {
	return a.object(ctx, http.MethodGet, path, nil)
}

// page returns one page of a list. If GitHub wraps that in an object, field names the list within it.
func (a api) page(ctx context.Context, path, field string) ([]gjson.Result, *gh.Response, error) {
	reply, response, err := a.do(ctx, http.MethodGet, path, nil)
	items := reply.Get(cmp.Or(field, "@this"))
	if err == nil && !items.IsArray() { // it must not pass for an empty list
		err = &OutageError{fmt.Errorf("GitHub's answer to %s holds no list", path)}
	}
	return items.Array(), response, err
}

// list reads the items of every page.
func list[T any](ctx context.Context, a api, path, field string, read func(gjson.Result) T) ([]T, error) {
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	var items []T
	for number := 1; number != 0; {
		page, response, err := a.page(ctx, fmt.Sprintf("%s%sper_page=%d&page=%d", path, separator, pageSize, number), field)
		if err != nil {
			return nil, err
		}
		items, number = append(items, seq.Map(page, read)...), response.NextPage
	}
	return items, nil
}

func idOf(item gjson.Result) int64 { return item.Get("id").Int() }

// repoPath returns the path of something in a repository.
func repoPath(owner, name string, segments ...string) string {
	path := "repos"
	for _, segment := range append([]string{owner, name}, segments...) {
		path += "/" + url.PathEscape(segment)
	}
	return path
}

func decimal(id int64) string { return strconv.FormatInt(id, 10) }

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
