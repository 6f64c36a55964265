package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dibs/dibs/internal/audience"
	"github.com/dibs/dibs/internal/job/cache"
	"github.com/dibs/dibs/internal/job/sandbox"
	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/render/config"
)

// lateFor is how long a missed deadline is believed. CPU time varies somewhat from run to run.
const lateFor = time.Hour

// Runner runs the jobs of one repository's tree, each at most once. It is safe for concurrent use.
type Runner struct {
	Repo    Repo
	Workers *Workers
	// Claims holds those of the repository's configuration. It is set before the first job runs.
	Claims []config.Claim
	// Unchanged holds the keys of the tasks whose files have not changed since an earlier run.
	// Their results are taken from the cache without a look at the tree.
	Unchanged map[string]Past

	session *Session
	secrets secrets

	mu      sync.Mutex
	results map[string]func() (*Result, error)
	sources map[vfs.Remote]Source
	expires int64
}

// NewRunner returns a runner for one repository.
func (s *Session) NewRunner(repo Repo) *Runner {
	return &Runner{
		Repo: repo, Workers: s.Workers, session: s,
		results: map[string]func() (*Result, error){}, sources: map[vfs.Remote]Source{},
	}
}

// Files returns a reader of the repository's tree. Record may be nil.
func (r *Runner) Files(ctx context.Context, record func(vfs.Read)) *vfs.FS {
	return vfs.New(ctx, r.Repo.Tree, vfs.Options{Limits: r.Workers.Limits, Record: record})
}

// Run implements tool.Runner.
func (r *Runner) Run(ctx context.Context, job tool.Job, data any) ([]model.Note, error) {
	result, err := r.Render(ctx, NewTask(job))
	if err != nil {
		return nil, err
	}
	return r.Answer(result, data)
}

// RunAfresh is Run for a job whose answer must not be cached.
func (r *Runner) RunAfresh(ctx context.Context, job tool.Job, data any) ([]model.Note, error) {
	result := &Result{}
	if _, err := r.execute(ctx, NewTask(job), vfs.Options{Limits: r.Workers.Limits}, result); err != nil {
		return nil, err
	}
	r.expireAt(result.Expires)
	return r.Answer(result, data)
}

// Answer decodes a result's Data into data, and returns its notes.
func (r *Runner) Answer(result *Result, data any) (notes []model.Note, err error) {
	if result.Data != nil {
		err = model.Decode(result.Data, data)
	}
	return r.Notes(result), err
}

// Notes returns a copy of a result's notes, less the text that a reader of this repository must not get.
func (r *Runner) Notes(result *Result) []model.Note {
	notes := slices.Clone(result.Notes)
	isPrivateSource := func(peer Repo) bool { return peer.Private && slices.Contains(result.Peers, peer.Name) }
	if len(result.Peers) == 0 || !slices.ContainsFunc(r.Repo.Peers, isPrivateSource) {
		return notes
	}
	return audience.WithoutCauses(notes)
}

// Render returns the result of a task.
func (r *Runner) Render(ctx context.Context, task Task) (*Result, error) {
	key := task.Key()
	r.mu.Lock()
	once, known := r.results[key]
	if !known {
		once = sync.OnceValues(func() (*Result, error) { return r.renderBranches(ctx, task, key) })
		r.results[key] = once
	}
	r.mu.Unlock()
	return once()
}

func (r *Runner) render(ctx context.Context, task Task, key string) (*Result, error) {
	if result, err := r.takeShortcut(ctx, task, key); result != nil || err != nil {
		return result, err
	}
	result := &Result{}
	render := cache.Render{
		Key: cache.Key("render", r.Workers.Version, r.Repo.Name, key), Tree: r.Repo.Tree,
		Options: vfs.Options{Limits: r.Workers.Limits, Resolve: r.resolverFor(task, result)},
	}
	if tool.HandlerOf(handlers(), task.Name).IsGlance {
		return result, r.glance(ctx, task, render, result)
	}
	entry, revision, err := r.cached(ctx, render, key)
	if err != nil {
		return nil, err
	}
	if result.decodeEntry(entry) && !Expired(result.Expires) && result.Claims == claimsDigest(r.Claims, result.Objects) {
		result.Past.Revision = revision
		r.expireAt(result.Expires)
		r.secrets.admit(entry, nil)
		return result, nil
	}

	*result = Result{}
	outcome, err := r.execute(ctx, task, render.Options, result)
	if err != nil {
		return nil, err
	}
	result.Repos = namedRepos(result.Past.Remotes)
	entry, err = result.encodeEntry(outcome.Result)
	if err != nil {
		return nil, err
	}
	r.expireAt(result.Expires)
	// A chart's failure may quote all that it got from a Secret, and stand-ins leave the keys of its maps as they are.
	mayQuoteSecret := len(result.Notes) > 0 && r.secrets.vault.HoldsStandIn(string(task.Job))
	if Expired(result.Expires) || task.Reveal.Kind == "Secret" || mayQuoteSecret || !r.secrets.admit(entry, outcome.Reads) {
		entry = nil
	}
	result.Past.Revision, err = r.Workers.Store.Remember(ctx, render, outcome.Reads, entry)
	return result, err
}

// namedRepos returns the remotes that name a Git repository by its URL, without credentials.
func namedRepos(remotes []vfs.Remote) []vfs.Remote {
	named := seq.Filter(remotes, func(remote vfs.Remote) bool { return remote.Kind == vfs.Git && remote.URL != "" })
	return seq.Map(named, vfs.Remote.WithoutLogin)
}

// cached returns the stored result of an earlier run that read the same, if there is one.
func (r *Runner) cached(ctx context.Context, render cache.Render, key string) (entry []byte, revision string, err error) {
	past, isUnchanged := r.Unchanged[key]
	if isUnchanged {
		entry, _ = r.Workers.Store.Get(past.Revision)
	}
	if entry == nil {
		return r.Workers.Store.Lookup(ctx, render)
	}
	for _, remote := range past.Remotes {
		_, _ = render.Options.Resolve(ctx, remote) // This only lists it among the sources.
	}
	return entry, past.Revision, nil
}

// execute fills result from a run in a worker. The outcome's Result is then the text of result.Rendered, also after a runaway.
func (r *Runner) execute(ctx context.Context, task Task, options vfs.Options, result *Result) (sandbox.Outcome, error) {
	first, err := r.send(ctx, request{Task: task, Claims: r.Claims}, options)
	if err != nil {
		return first, err
	}
	past, isPastLimit := errors.AsType[*limits.Error](first.Runaway)
	isLate := isPastLimit && past.Limit == options.Limits.RenderTime
	outcome, err := r.retryWithoutClaims(ctx, task, options, first)
	if err != nil {
		return outcome, err
	}
	switch {
	case outcome.Stalled:
		result.Expires, result.Transient = alreadyExpired, true
		outcome.Result, err = model.Encode(failed(&vfs.UnavailableError{Reason: outcome.Runaway.Error(), Remedy: "Run the check again"}))
	case outcome.Runaway != nil:
		outcome.Result, err = model.Encode(failed(outcome.Runaway))
	}
	if err != nil {
		return outcome, err
	}
	if err := model.Decode(outcome.Result, &result.Rendered); err != nil {
		return outcome, fmt.Errorf("decode a worker's result: %w", err)
	}
	if isLate && !outcome.Stalled {
		result.Expires = time.Now().Add(lateFor).Unix()
	}
	result.Claims, outcome.Reads = claimsDigest(r.Claims, result.Objects), vfs.WithoutImplied(outcome.Reads)
	result.noteReads(vfs.New(ctx, r.Repo.Tree, options), outcome.Reads)
	return outcome, nil
}

// retryWithoutClaims runs a task again if it used up its worker while expressions ran, and else returns the first outcome.
// CEL counts a call's cost only after the call, so one expression can do that, and it is not the owner's fault.
func (r *Runner) retryWithoutClaims(ctx context.Context, task Task, options vfs.Options, first sandbox.Outcome) (sandbox.Outcome, error) {
	if first.Runaway == nil || first.Stalled || len(r.Claims) == 0 {
		return first, nil
	}
	return r.send(ctx, request{Task: task, Claims: r.Claims, ClaimsRanAway: true}, options)
}

func (r *Runner) send(ctx context.Context, asked request, options vfs.Options) (sandbox.Outcome, error) {
	text, err := asked.encode()
	if err != nil {
		return sandbox.Outcome{}, err
	}
	r.Workers.progress(1, 0)
	defer r.Workers.progress(0, 1)
	release := awaitTurn(ctx)
	defer release()
	return r.Workers.pool.Run(ctx, text, r.Repo.Tree, options.Resolve)
}

// resolverFor returns a task's resolver, which notes in a result what was asked of it.
func (r *Runner) resolverFor(task Task, result *Result) vfs.Resolver {
	return func(ctx context.Context, remote vfs.Remote) (vfs.Mount, error) {
		remote, err := r.withoutSecrets(remote)
		if err != nil {
			return vfs.Mount{}, err
		}
		mount, err := r.resolve(ctx, remote, result)
		if task.Promoted && r.Repo.promotesTo(ctx, remote) {
			remote.Ref = ""
			return r.resolve(ctx, remote, result)
		}
		return mount, err
	}
}

// resolve opens a remote, and records it in the result and among the runner's sources.
func (r *Runner) resolve(ctx context.Context, remote vfs.Remote, result *Result) (vfs.Mount, error) {
	mount, err := r.session.Resolve(ctx, r.Repo, remote)
	if unavailable, ok := errors.AsType[*vfs.UnavailableError](err); ok && unavailable.Transient {
		result.Transient = true
		r.expireAt(alreadyExpired)
	}
	if !slices.Contains(result.Past.Remotes, remote) {
		result.Past.Remotes = append(result.Past.Remotes, remote)
	}
	source := r.Repo.SourceOf(ctx, remote, mount, err)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sources[remote] = source
	return mount, err
}

// Sources returns the remote content that the jobs asked for so far, in a stable order and without credentials.
func (r *Runner) Sources() (sources []Source) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, source := range r.sources {
		sources = append(sources, source.WithoutLogin())
	}
	slices.SortFunc(sources, func(a, b Source) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return sources
}

// Expires returns the earliest time at which a result so far may no longer hold, in Unix seconds, or 0.
func (r *Runner) Expires() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.expires
}

func (r *Runner) expireAt(at int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if at != 0 && (r.expires == 0 || at < r.expires) {
		r.expires = at
	}
}
