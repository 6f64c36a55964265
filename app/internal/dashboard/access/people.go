package access

import (
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"regexp"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/dibs/dibs/app/internal/github"
)

const (
	// Trust is how long GitHub's word on a token holds, and so how long someone who lost access keeps it here.
	Trust = time.Minute
	// maxTokens bounds the memory, and maxLookUps the requests to GitHub, that a flood of made-up tokens can cost.
	maxTokens, maxLookUps = 10_000, 8
	maxTokenLength        = 1000
	lookUpTimeout         = 25 * time.Second
)

var tokenShape = regexp.MustCompile(`^[\w.-]+$`)

// people remembers what GitHub said of each token, by its digest.
type people struct {
	ask     func(context.Context, string) (github.User, error)
	now     func() time.Time
	slots   *semaphore.Weighted
	flights singleflight.Group

	mu    sync.Mutex
	known map[string]verdict
}

type verdict struct {
	user  github.User
	err   error
	until time.Time
}

func newPeople(ask func(context.Context, string) (github.User, error), now func() time.Time) people {
	return people{ask: ask, now: now, slots: semaphore.NewWeighted(maxLookUps), known: map[string]verdict{}}
}

func (p *people) lookUp(ctx context.Context, token string) (github.User, error) {
	if len(token) > maxTokenLength || !tokenShape.MatchString(token) {
		return github.User{}, github.ErrBadToken
	}
	sum := sha256.Sum256([]byte(token))
	key := string(sum[:])
	p.mu.Lock()
	v := p.known[key]
	p.mu.Unlock()
	if p.now().Before(v.until) {
		return v.user, v.err
	}
	fresh, _, _ := p.flights.Do(key, func() (any, error) {
		// Others may be waiting for the answer when the first to ask has gone.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookUpTimeout)
		defer cancel()
		return p.askGitHub(ctx, key, token), nil
	})
	v = fresh.(verdict)
	return v.user, v.err
}

func (p *people) askGitHub(ctx context.Context, key, token string) (v verdict) {
	if v.err = p.slots.Acquire(ctx, 1); v.err != nil {
		return v
	}
	defer p.slots.Release(1)
	now := p.now()
	if v.user, v.err = p.ask(ctx, token); v.err != nil && !errors.Is(v.err, github.ErrBadToken) {
		return v
	}
	v.until = now.Add(Trust)
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.known, func(_ string, old verdict) bool { return !now.Before(old.until) })
	if len(p.known) < maxTokens {
		p.known[key] = v
	}
	return v
}
