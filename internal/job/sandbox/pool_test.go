package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
)

func TestMain(m *testing.M) {
	if IsWorker() {
		Serve(func(fs *vfs.FS, job []byte) []byte {
			verb, argument, _ := strings.Cut(string(job), " ")
			return fmt.Append(nil, act(fs, verb, argument))
		})
	}
	os.Exit(m.Run())
}

func act(fs *vfs.FS, verb, argument string) any {
	switch verb {
	case "pid":
		return os.Getpid()
	case "remote":
		remote, err := fs.Remote(vfs.Remote{URL: argument}, model.Location{})
		if err != nil {
			return err
		}
		content, _ := remote.ReadFile("file")
		return string(content)
	case "read":
		content, _ := fs.ReadFile(argument)
		return string(content)
	case "frugal":
		return fs.Frugal()
	case "speculate":
		if fs.MaySpeculate() {
			return act(fs, argument, "")
		}
		return "did without"
	case "environment":
		return os.Environ()
	case "get":
		response, err := http.Get(argument)
		return err == nil && response.Body.Close() == nil
	case "dial":
		_, err := net.Dial("tcp", argument)
		return err == nil
	case "open":
		_, err := os.ReadFile(argument)
		return err == nil
	case "exit":
		lookTwice(fs)
		fmt.Fprintln(os.Stderr, "a secret value")
		os.Exit(1)
	case "hang":
		fs.Stat("cause")
		time.Sleep(time.Hour)
	case "spin":
		lookTwice(fs)
		for cpuTime() < time.Hour {
			runtime.Gosched()
		}
	case "work":
		for until := cpuTime() + 400*time.Millisecond; cpuTime() < until; {
			runtime.Gosched()
		}
	case "wait":
		time.Sleep(1500 * time.Millisecond)
	case "die":
		die(argument)
	}
	return nil
}

// lookTwice makes a second read that needs no call to the parent, and so has none to travel with.
func lookTwice(fs *vfs.FS) {
	fs.Stat("other")
	fs.Stat("cause")
}

func newTestPool(t *testing.T, seconds int64) *Pool {
	bounds := limits.Default()
	bounds.RenderTime.Max = seconds
	pool := NewPool(1, bounds)
	pool.wallLimit = time.Hour // The machine may be busy.
	t.Cleanup(pool.Close)
	return pool
}

func run(t *testing.T, pool *Pool, job string, resolve vfs.Resolver) Outcome {
	t.Helper()
	outcome, err := pool.Run(t.Context(), []byte(job), vfs.Memory(map[string]string{}), resolve)
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func TestAWorkerIsReusedUntilItDies(t *testing.T) {
	pool := newTestPool(t, 60)
	first := string(run(t, pool, "pid", nil).Result)
	if first == strconv.Itoa(os.Getpid()) || string(run(t, pool, "pid", nil).Result) != first {
		t.Fatal("two jobs did not run in one other process")
	}
	if crash := run(t, pool, "exit", nil).Runaway; crash == nil || strings.Contains(crash.Error(), "secret") {
		t.Errorf("a crash gave %v", crash)
	}
	second := string(run(t, pool, "pid", nil).Result)
	pool.idle[0].kill()
	if third := run(t, pool, "pid", nil); third.Runaway != nil || string(third.Result) == second {
		t.Errorf("after an idle worker was killed, a job gave %+v", third)
	}
}

func TestOnlyAJobWhoseDeathWouldCountIsFrugal(t *testing.T) {
	pool := newTestPool(t, 60)
	fresh, reused := run(t, pool, "frugal", nil), run(t, pool, "frugal", nil)
	if string(fresh.Result) != "true" || string(reused.Result) != "false" {
		t.Errorf("frugal in a fresh worker: %s; in a reused one: %s", fresh.Result, reused.Result)
	}
}

func TestWorkThatAJobCanDoWithoutNeverFailsIt(t *testing.T) {
	pool := newTestPool(t, 1)
	for work, want := range map[string]string{"environment": "[]", "spin": "did without", "exit": "did without"} {
		if outcome := run(t, pool, "speculate "+work, nil); string(outcome.Result) != want {
			t.Errorf("after %s, the outcome is %+v", work, outcome)
		}
	}
}

// quickTree has all of its folders and blobs at little cost, and counts those that are asked for one by one.
type quickTree struct {
	vfs.Tree
	asked *atomic.Int64
}

func (t quickTree) Blob(ctx context.Context, id string, limit int64) ([]byte, error) {
	t.asked.Add(1)
	return t.Tree.Blob(ctx, id, limit)
}

func (t quickTree) Dir(ctx context.Context, dir string) ([]vfs.Entry, error) {
	t.asked.Add(1)
	return t.Tree.Dir(ctx, dir)
}

func (t quickTree) QuickDir(dir string) ([]vfs.Entry, bool) {
	entries, err := t.Tree.Dir(context.Background(), dir)
	return entries, err == nil
}

func (t quickTree) QuickBlob(id string, limit int64) ([]byte, bool) {
	content, err := t.Tree.Blob(context.Background(), id, limit)
	return content, err == nil
}

func TestSmallFilesAndFoldersComeWithTheFolderAbove(t *testing.T) {
	files := map[string]string{"small": "a", "large": strings.Repeat("a", 1<<20), "few/a/small": "b"}
	for i := range mostFolders + 1 {
		files[fmt.Sprintf("many/%d/small", i)] = fmt.Sprint(i)
	}
	for name, wantAsked := range map[string]int64{"small": 1, "large": 2, "few/a/small": 2, "many/1/small": 3} {
		tree := quickTree{vfs.Memory(files), new(atomic.Int64)}
		outcome, err := newTestPool(t, 60).Run(t.Context(), []byte("read "+name), tree, nil)
		if err != nil || string(outcome.Result) != files[name] || tree.asked.Load() != wantAsked || len(outcome.Reads) != 1 {
			t.Errorf("%s took %d questions, with the reads %v: %v", name, tree.asked.Load(), outcome.Reads, err)
		}
	}
}

func TestADeadlineKeepsWhatWasRead(t *testing.T) {
	pool := newTestPool(t, 1)
	for _, worker := range []string{"fresh", "reused"} {
		outcome := run(t, pool, "spin", nil)
		if !outOfTime(pool, outcome) || outcome.Stalled || len(outcome.Reads) != 2 || outcome.Reads[1].Path != "cause" {
			t.Errorf("in a %s worker, the outcome is %+v", worker, outcome)
		}
		run(t, pool, "pid", nil)
	}
}

func TestACrashKeepsWhatWasRead(t *testing.T) {
	pool := newTestPool(t, 60)
	run(t, pool, "pid", nil)
	if outcome := run(t, pool, "exit", nil); len(outcome.Reads) != 2 || outcome.Reads[1].Path != "cause" {
		t.Errorf("the outcome is %+v", outcome)
	}
}

func TestOnlyAJobsOwnCPUTimeCounts(t *testing.T) {
	pool := newTestPool(t, 1)
	for _, job := range []string{"wait", "work", "work", "work"} {
		outcome := run(t, pool, job, nil)
		if outcome.Runaway != nil {
			t.Fatalf("%s gave %v", job, outcome.Runaway)
		}
	}
}

func TestAStallIsNotTheJobsFault(t *testing.T) {
	pool := newTestPool(t, 1)
	pool.wallLimit = time.Second
	outcome := run(t, pool, "hang", nil)
	if !outcome.Stalled || outcome.Runaway == nil || outOfTime(pool, outcome) {
		t.Errorf("the outcome is %+v", outcome)
	}
}

func TestADownloadDoesNotCountTowardsTheDeadline(t *testing.T) {
	pool := newTestPool(t, 3)
	run(t, pool, "pid", nil)
	pool.wallLimit = 3 * time.Second
	outcome := run(t, pool, "remote slow", func(context.Context, vfs.Remote) (vfs.Mount, error) {
		time.Sleep(4 * time.Second)
		return vfs.Mount{Tree: vfs.Memory(map[string]string{"file": "content"})}, nil
	})
	if string(outcome.Result) != "content" {
		t.Errorf("the outcome is %+v", outcome)
	}
}

func TestARunawayHoldsUpNoOtherJob(t *testing.T) {
	pool := newTestPool(t, 3600)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := pool.Run(ctx, []byte("hang"), vfs.Memory(map[string]string{}), nil)
		ended <- err
	}()
	for len(pool.quick)+len(pool.slow) == 0 {
		time.Sleep(time.Millisecond)
	}
	run(t, pool, "pid", nil)
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled job gave %v", err)
	}
}

func TestAWorkerIsConfined(t *testing.T) {
	t.Setenv("DIBS_WEBHOOK_SECRET", "a secret value")
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	wanted := map[string]string{"environment": "[]", "get " + server.URL: "false"}
	if version, err := ll.LandlockGetABIVersion(); runtime.GOOS == "linux" && err == nil && version >= 4 {
		file := t.TempDir() + "/file"
		if err := os.WriteFile(file, nil, 0o644); err != nil {
			t.Fatal(err)
		}
		wanted["open "+file], wanted["dial "+server.Listener.Addr().String()] = "false", "false"
	}
	pool := newTestPool(t, 60)
	for job, want := range wanted {
		if got := string(run(t, pool, job, nil).Result); got != want || requests.Load() > 0 {
			t.Errorf("%s gave %s, want %s", job, got, want)
		}
	}
}

func outOfTime(pool *Pool, outcome Outcome) bool {
	past, ok := errors.AsType[*limits.Error](outcome.Runaway)
	return ok && past.Limit == pool.limits.RenderTime
}
