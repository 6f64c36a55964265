package github

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// answer is a scripted response. Status 0 is a broken connection, and resetIn uses the hourly limit up.
type answer struct {
	status           int
	retryAfter, body string
	resetIn          time.Duration
}

// scripted is a transport on a clock that only waiting moves. Its last answer repeats.
type scripted struct {
	transport
	start time.Time
	sent  []string
}

func script(answers ...answer) *scripted {
	s := &scripted{start: time.Now()}
	s.delay = time.Second
	s.next = roundTripper(func(request *http.Request) (*http.Response, error) {
		a := answers[min(len(s.sent), len(answers)-1)]
		s.sent = append(s.sent, time.Since(s.start).String())
		if body, _ := io.ReadAll(request.Body); string(body) != "body" {
			return nil, errors.New("the body was not sent again")
		}
		if a.status == 0 {
			return nil, io.ErrUnexpectedEOF
		}
		header := http.Header{"Retry-After": {a.retryAfter}}
		if a.resetIn > 0 {
			header.Set("X-RateLimit-Remaining", "0")
			header.Set("X-RateLimit-Reset", strconv.FormatInt(time.Now().Add(a.resetIn).Unix(), 10))
		}
		return &http.Response{StatusCode: a.status, Header: header, Body: io.NopCloser(strings.NewReader(a.body))}, nil
	})
	return s
}

func (s *scripted) do(t *testing.T, method string) string {
	request, _ := http.NewRequestWithContext(t.Context(), method, "/", strings.NewReader("body"))
	response, err := s.RoundTrip(request)
	if limit, ok := errors.AsType[*LimitError](err); ok {
		return "limited until " + limit.Until.Sub(s.start).String()
	} else if err != nil {
		return err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", string(body)))
}

func TestRetriesAndRateLimits(t *testing.T) {
	ok := answer{status: 200}
	for name, test := range map[string]struct {
		method        string
		answers       []answer
		sent, outcome string
	}{
		"a read is repeated":     {"GET", []answer{{status: 502}, {}, ok}, "[0s 1s 3s]", "200"},
		"but not for ever":       {"GET", []answer{{status: 500}}, "[0s 1s 3s 7s]", "500"},
		"a write may have taken": {"POST", []answer{{status: 502}, ok}, "[0s]", "502"},
		"a refusal is no limit":  {"GET", []answer{{status: 403, body: "suspended"}, ok}, "[0s]", "403 suspended"},
		"a short limit":          {"POST", []answer{{status: 403, retryAfter: "2"}, ok}, "[0s 2s]", "200"},
		"endless short limits":   {"GET", []answer{{status: 429, retryAfter: "1"}}, "[0s 1s 2s 3s]", "limited until 4s"},
		"a long limit":           {"GET", []answer{{status: 429, retryAfter: "90"}}, "[0s]", "limited until 1m30s"},
		"the hour's limit":       {"GET", []answer{{status: 403, resetIn: 20 * time.Minute}}, "[0s]", "limited until 20m1s"},
		"a limit with no time":   {"GET", []answer{{status: 403, body: "a secondary rate limit"}}, "[0s]", "limited until 1m0s"},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := script(test.answers...)
			if outcome := s.do(t, test.method); outcome != test.outcome || fmt.Sprint(s.sent) != test.sent {
				t.Errorf("%s: %s, sent at %s", name, outcome, s.sent)
			}
		})
	}
}

func TestNothingIsSentWhileALimitLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := script(answer{status: 200, resetIn: time.Minute}, answer{status: 200})
		got := []string{s.do(t, "GET"), s.do(t, "GET")}
		time.Sleep(time.Minute)
		if got := fmt.Sprint(append(got, s.do(t, "GET")), s.sent); got != "[200 limited until 1m1s 200] [0s 1m1s]" {
			t.Error(got)
		}
	})
}

func TestLimitWithNoTimeGrows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := script(answer{status: 429})
		s.do(t, "GET")
		time.Sleep(time.Minute)
		if got := s.do(t, "GET"); got != "limited until 3m0s" {
			t.Error(got)
		}
	})
}
