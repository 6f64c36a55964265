package github

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	gh "github.com/google/go-github/v60/github"
)

const (
	pageSize       = 100
	requestTimeout = 3 * time.Minute // with every retry
)

// api makes requests with one credential. It decodes replies into the caller's types and never into go-github's, which
// fail on any field that GitHub has reshaped, however useless to dibs.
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

// do sends body, and decodes the answer into reply. Either may be nil.
func (a api) do(ctx context.Context, method, path string, body, reply any) (*gh.Response, error) {
	request, err := a.client.NewRequest(method, path, body)
	if err != nil {
		return nil, err
	}
	var content json.RawMessage
	response, err := a.client.Do(ctx, request, &content)
	if err == nil && reply != nil {
		err = json.Unmarshal(content, reply) // go-github would let an empty body pass for an empty list
	}
	if err != nil && transient(err) {
		err = &OutageError{err}
	}
	return response, err
}

func get[T any](ctx context.Context, a api, path string) (reply T, err error) {
	_, err = a.do(ctx, http.MethodGet, path, nil, &reply)
	return reply, err
}

// list gathers every page of a list. If GitHub wraps each page in an object, field names the list within it.
func list[T any](ctx context.Context, a api, path, field string) ([]T, error) {
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	var items []T
	for number := 1; number != 0; {
		var content json.RawMessage
		address := fmt.Sprintf("%s%sper_page=%d&page=%d", path, separator, pageSize, number)
		response, err := a.do(ctx, http.MethodGet, address, nil, &content)
		if err != nil {
			return nil, err
		}
		page, err := decodePage[T](content, field)
		if err != nil {
			return nil, fmt.Errorf("read GitHub's answer to %s: %w", address, err)
		}
		items, number = append(items, page...), response.NextPage
	}
	return items, nil
}

func decodePage[T any](content json.RawMessage, field string) (page []T, err error) {
	if field != "" {
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(content, &fields); err != nil {
			return nil, err
		}
		content = fields[field]
	}
	err = json.Unmarshal(content, &page)
	return page, err
}

// repoPath returns the path of something in a repository.
func repoPath(owner, name string, segments ...string) string {
	path := "repos"
	for _, segment := range append([]string{owner, name}, segments...) {
		path += "/" + url.PathEscape(segment)
	}
	return path
}

func decimal(id int64) string { return strconv.FormatInt(id, 10) }

// identity is anything of which only the id matters.
type identity struct {
	ID int64 `json:"id"`
}

func idsOf(items []identity) []int64 {
	return convert(items, func(item identity) int64 { return item.ID })
}

// account is a person or an organisation.
type account struct {
	Login string `json:"login"`
}

func convert[From, To any](items []From, one func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = one(item)
	}
	return converted
}
