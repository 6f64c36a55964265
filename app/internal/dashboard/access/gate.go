// Package access tells who sent a request and which repositories GitHub lets them see.
package access

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/dibs/dibs/app/internal/github"
	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/internal/lazy"
)

// Options configures a Gate.
type Options struct {
	GitHub *github.App
	Host   github.Host
	Store  *store.Store
	// Nobody is let in without all of these three.
	PublicURL, ClientID, ClientSecret string
	// Guest, if set, takes the place of sign-in: it lists the repositories that anyone on loopback may see.
	Guest func(context.Context) ([]int64, error)
	Now   func() time.Time
}

// Gate is safe for concurrent use. Replicas share its sessions through the store.
type Gate struct {
	Options
	verdicts, links *cache.LRUExpireCache
	slots           *semaphore.Weighted
	flights         singleflight.Group
}

// New returns a gate.
func New(options Options) *Gate {
	verdicts := cache.NewLRUExpireCacheWithClock(maxTokens, clock(options.Now))
	links := cache.NewLRUExpireCacheWithClock(1, clock(options.Now))
	return &Gate{Options: options, verdicts: verdicts, links: links, slots: semaphore.NewWeighted(maxLookUps)}
}

// Person is who sent a request.
type Person struct {
	github.User
	// Guest is set if they did not have to sign in.
	Guest bool
}

// Refusal says why a request is not let in, in words for whoever sent it.
type Refusal struct {
	Status        int
	Title, Advice string
	// Cause is for the log alone. It may be nil.
	Cause error
}

func (r *Refusal) Error() string { return r.Advice }

func unknownPerson(advice string) *Refusal {
	return &Refusal{Status: http.StatusUnauthorized, Title: "Sign in", Advice: advice}
}

func noAnswer(cause error) *Refusal {
	const advice = "dibs could not ask GitHub what you may see, so it shows nothing. Try again in a moment"
	return &Refusal{http.StatusBadGateway, "GitHub did not answer", advice, cause}
}

// ready refuses unless sign-in is set up.
func (g *Gate) ready() error {
	missing := "`DIBS_CLIENT_ID`, `DIBS_CLIENT_SECRET` and `DIBS_PUBLIC_URL`"
	switch {
	case g.ClientID != "" && g.PublicURL != "":
		return nil
	case g.ClientID != "":
		missing = "`DIBS_PUBLIC_URL`"
	case g.PublicURL != "":
		missing = "`DIBS_CLIENT_ID` and `DIBS_CLIENT_SECRET`"
	}
	advice := "this server shows no data until its operator sets " + missing + ", and gives the GitHub App the callback URL `" +
		CallbackPath + "` under that address. Pull requests are checked all the same"
	return &Refusal{Status: http.StatusForbidden, Title: "Sign-in is not set up", Advice: advice}
}

// Usable reports whether anyone can be let in.
func (g *Gate) Usable() bool { return g.Guest != nil || g.ready() == nil }

// Identify goes by a bearer token if there is one, else by the session's cookie.
func (g *Gate) Identify(r *http.Request) (Person, error) {
	if g.Guest != nil {
		return g.admitGuest(r)
	}
	if err := g.ready(); err != nil {
		return Person{}, err
	}
	token, err := g.tokenOf(r)
	if err != nil {
		return Person{}, err
	}
	v := g.lookUp(r.Context(), token)
	if errors.Is(v.err, github.ErrBadToken) {
		return Person{}, unknownPerson("GitHub does not accept this as a user token: it may have expired or been revoked")
	} else if v.err != nil {
		return Person{}, noAnswer(v.err)
	}
	return Person{User: v.user}, nil
}

func (g *Gate) tokenOf(r *http.Request) (string, error) {
	// Another scheme may be that of a proxy in front.
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "bearer") {
		return strings.TrimSpace(token), nil
	}
	token, err := g.sessionToken(r)
	if errors.Is(err, store.ErrNotFound) {
		return "", unknownPerson("sign in, or send a GitHub user token as `Authorization: Bearer TOKEN`")
	}
	return token, err
}

// admitGuest looks at the Host too, since a stranger's web page can have its own name resolve to loopback.
func (g *Gate) admitGuest(r *http.Request) (Person, error) {
	if !IsLoopback(r.Host) || !IsLoopback(r.RemoteAddr) {
		const advice = "the demo has no sign-in, so it answers only at a loopback address"
		return Person{}, &Refusal{Status: http.StatusForbidden, Title: "Only on this machine", Advice: advice}
	}
	repos, err := g.Guest(r.Context())
	return Person{User: github.User{Repos: repos}, Guest: true}, err
}

// IsLoopback reports whether a host, with or without a port, is this machine.
func IsLoopback(address string) bool {
	if host, _, err := net.SplitHostPort(address); err == nil {
		address = host
	}
	return strings.EqualFold(address, "localhost") || net.ParseIP(strings.Trim(address, "[]")).IsLoopback()
}

const (
	// Trust is how long GitHub's answer about a token is cached, and so how long someone who lost access keeps it here.
	Trust = time.Minute
	// maxTokens bounds the memory, and maxLookUps the requests to GitHub, that a flood of made-up tokens can cost.
	maxTokens, maxLookUps = 10_000, 8
	maxTokenLength        = 1000
	lookUpTimeout         = 25 * time.Second
)

var tokenShape = lazy.Regexp(`^[\w.-]+$`)

// verdict is what GitHub said of a token.
type verdict struct {
	user github.User
	err  error
}

type clock func() time.Time

func (c clock) Now() time.Time { return c() }

// lookUp remembers each verdict by its token's digest.
func (g *Gate) lookUp(ctx context.Context, token string) verdict {
	if len(token) > maxTokenLength || !tokenShape().MatchString(token) {
		return verdict{err: github.ErrBadToken}
	}
	key := secret(token).id()
	if known, found := g.verdicts.Get(key); found {
		return known.(verdict)
	}
	fresh, _, _ := g.flights.Do(key, func() (any, error) { return g.askGitHub(ctx, key, token), nil })
	return fresh.(verdict)
}

func (g *Gate) askGitHub(ctx context.Context, key, token string) (v verdict) {
	// Others may be waiting for the same answer, so go on even if the first caller has gone.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookUpTimeout)
	defer cancel()
	if err := g.slots.Acquire(ctx, 1); err != nil {
		return verdict{err: err}
	}
	defer g.slots.Release(1)
	until := g.Now().Add(Trust)
	v.user, v.err = g.GitHub.User(ctx, token)
	if v.err == nil || errors.Is(v.err, github.ErrBadToken) {
		g.verdicts.Add(key, v, until.Sub(g.Now()))
	}
	return v
}
