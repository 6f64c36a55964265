// Package jobs runs tasks on River.
//
// A task says what to bring up to date, and lives in a row of its own; a River job is a turn to work on it. That gives
// what River's unique jobs cannot: requests for one thing merge, never run at once, and are not lost if they arrive
// during the work; and the tasks of a replica that died are taken over in seconds.
package jobs

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/internal/seq"
)

// MaxAttempts is how often a failing task is tried, unless it asks to Persist.
const MaxAttempts = 6

const (
	// Checks have workers of their own, so that indexing a new organisation holds none up.
	checksQueue, upkeepQueue = "checks", "upkeep"

	jobRetention  = time.Hour
	jobsPerInsert = 100
	// jobAttempts is so high that River never gives up on a job; release decides that.
	jobAttempts = 10_000
)

// Options configures a Queue. A zero duration stands for its default.
type Options struct {
	Store *store.Store
	Log   *slog.Logger
	// Work does a task. It returns nil, the error of Wait or Persist, or a failure that may be tried again.
	Work func(context.Context, Attempt) error
	// Workers is the number of tasks with a Ref (checks) that run at once, and also the number of others.
	Workers int
	// Periodic is requested every Interval.
	Periodic store.Task
	Interval time.Duration
	// RetryDelay follows the first failure, and grows with each.
	RetryDelay time.Duration
	// Patience is how long a task may Persist. By default that is an Interval, so that the timer takes over.
	Patience time.Duration
	// Lease is how long a silent replica keeps its tasks.
	Lease time.Duration
	// Timeout bounds an attempt.
	Timeout time.Duration
	// Grace is how long running tasks may go on after a stop is asked for.
	Grace time.Duration
}

// Queue stores tasks and works on them.
type Queue struct {
	options Options
	store   *store.Store
	client  *river.Client[*sql.Tx]

	mu      sync.Mutex
	running map[int64]int // checks, by repository
}

// Open prepares a queue. Tasks can be added at once; Run works on them.
func Open(ctx context.Context, options Options) (*Queue, error) {
	options.RetryDelay = cmp.Or(options.RetryDelay, time.Second)
	options.Lease = cmp.Or(options.Lease, 20*time.Second)
	options.Grace = cmp.Or(options.Grace, 20*time.Second)
	options.Timeout = cmp.Or(options.Timeout, time.Hour)
	options.Interval = cmp.Or(options.Interval, time.Hour)
	options.Patience = cmp.Or(options.Patience, options.Interval)
	q := &Queue{options: options, store: options.Store, running: map[int64]int{}}
	log := slog.New(warningsOnly{options.Log.Handler()})
	driver := driverFor(options.Store)
	err := q.store.Exclusively(ctx, func(ctx context.Context) error {
		migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: log})
		if err == nil {
			_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("migrate the job queue: %w", err)
	}
	if q.client, err = river.NewClient(driver, q.riverConfig(log)); err != nil {
		return nil, fmt.Errorf("open the job queue: %w", err)
	}
	return q, nil
}

func driverFor(s *store.Store) riverdriver.Driver[*sql.Tx] {
	db, listener := s.Pools()
	if listener == nil {
		return riversqlite.New(db)
	}
	return riverdatabasesql.NewWithPgxListener(db, listener)
}

// River works on lower numbers first. The timer comes last. Otherwise, on a busy server, it would request new tasks
// before its earlier ones were done, and those would never run.
const (
	requestPriority = 1 + iota
	backgroundPriority
	timerPriority
)

// tick is the timer's job. River runs the timer on one replica only.
type tick struct{}

func (tick) Kind() string { return "tick" }

func (q *Queue) riverConfig(log *slog.Logger) *river.Config {
	workers := river.NewWorkers()
	river.AddWorker(workers, &worker{queue: q})
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[tick]) error {
		return q.Add(ctx, q.options.Periodic)
	}))
	timer := river.NewPeriodicJob(river.PeriodicInterval(q.options.Interval),
		func() (river.JobArgs, *river.InsertOpts) {
			return tick{}, &river.InsertOpts{Queue: upkeepQueue, Priority: timerPriority}
		}, nil)
	size := river.QueueConfig{MaxWorkers: q.options.Workers}
	return &river.Config{
		Logger: log, Workers: workers, PeriodicJobs: []*river.PeriodicJob{timer},
		Queues:        map[string]river.QueueConfig{checksQueue: size, upkeepQueue: size},
		FetchCooldown: 5 * time.Millisecond, FetchPollInterval: 200 * time.Millisecond,
		MaxAttempts: MaxAttempts, JobTimeout: q.options.Timeout, RescueStuckJobsAfter: q.options.Timeout + time.Minute,
		SoftStopTimeout:             q.options.Grace,
		CompletedJobRetentionPeriod: jobRetention, CancelledJobRetentionPeriod: jobRetention, DiscardedJobRetentionPeriod: jobRetention,
	}
}

// Add stores requests.
func (q *Queue) Add(ctx context.Context, tasks ...store.Task) error {
	if len(tasks) == 0 {
		return nil
	}
	return q.store.InTx(ctx, func(tx *store.Tx) error { return q.AddTx(ctx, tx, tasks...) })
}

// AddTx stores requests as part of a transaction.
func (q *Queue) AddTx(ctx context.Context, tx *store.Tx, tasks ...store.Task) error {
	var free []store.Task
	for _, task := range tasks {
		held, err := tx.RequestTask(ctx, task, time.Now())
		if err != nil {
			return fmt.Errorf("store the task %s: %w", task.Key(), err)
		}
		if !held { // a holder schedules the next turn itself
			free = append(free, task)
		}
	}
	return q.schedule(ctx, tx, free...)
}

// schedule inserts in batches: on SQLite, webhooks wait while a whole organisation's tasks are stored.
func (q *Queue) schedule(ctx context.Context, tx *store.Tx, tasks ...store.Task) error {
	for batch := range slices.Chunk(tasks, jobsPerInsert) {
		inserted, err := q.client.InsertManyTx(ctx, tx.SQL, seq.Map(batch, turnOf))
		if err != nil {
			return fmt.Errorf("schedule the task %s: %w", batch[0].Key(), err)
		}
		for _, result := range inserted {
			var args turn
			if err := json.Unmarshal(result.Job.EncodedArgs, &args); err != nil {
				return err
			}
			if err := tx.SetTaskJob(ctx, args.Key, result.Job.ID, time.Now()); err != nil {
				return err
			}
		}
	}
	return nil
}

func turnOf(task store.Task) river.InsertManyParams {
	args := turn{Key: task.Key()}
	options := &river.InsertOpts{Queue: upkeepQueue, Priority: requestPriority, MaxAttempts: jobAttempts}
	if task.Ref != "" {
		args.Share, options.Queue = task.Repo, checksQueue
	}
	if task.Background {
		options.Priority = backgroundPriority
	}
	return river.InsertManyParams{Args: args, InsertOpts: options}
}

// Run works until ctx ends, and then until the running tasks have finished or been handed back.
func (q *Queue) Run(ctx context.Context) error {
	if err := q.start(ctx); err != nil {
		if ctx.Err() != nil {
			return nil //nolint:nilerr // told to stop while starting, which is no failure
		}
		return fmt.Errorf("start the job queue: %w", err)
	}
	every(ctx, q.options.Lease/4, func() {
		if err := q.takeOver(ctx, q.options.Lease); err != nil && ctx.Err() == nil {
			q.options.Log.Error("could not look for abandoned tasks", "error", err)
		}
	})
	<-q.client.Stopped()
	return nil
}

// every works at the end of each interval, until ctx ends.
func every(ctx context.Context, interval time.Duration, work func()) {
	_ = wait.PollUntilContextCancel(ctx, interval, false, func(context.Context) (bool, error) {
		work()
		return false, nil
	})
}

func (q *Queue) start(ctx context.Context) error {
	if !q.store.Shared() { // whoever held a task was this server's predecessor
		if err := q.takeOver(ctx, -time.Hour); err != nil {
			return err
		}
	}
	return q.client.Start(ctx)
}

// takeOver schedules the tasks that were left for longer than silence.
func (q *Queue) takeOver(ctx context.Context, silence time.Duration) error {
	return q.store.InTx(ctx, func(tx *store.Tx) error {
		tasks, err := tx.FreeAbandonedTasks(ctx, time.Now().Add(-silence))
		if err != nil {
			return err
		}
		for _, task := range tasks {
			q.options.Log.Warn("resuming an abandoned task", "task", task.Key(), "delivery", task.Delivery)
		}
		return q.schedule(ctx, tx, tasks...)
	})
}

// warningsOnly keeps River's routine reports out of the log.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
