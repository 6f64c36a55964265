package server_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibs/dibs/app/internal/fakegithub"
	"github.com/dibs/dibs/app/internal/server"
	"github.com/dibs/dibs/app/internal/server/servertest"
	"github.com/dibs/dibs/app/internal/store/storetest"
	"github.com/dibs/dibs/internal/job"
)

func TestMain(m *testing.M) {
	job.Work()
	serveIfAsked()
	servertest.Main(m)
}

// propose opens a pull request, and returns it with its webhook, which has not been sent.
func propose(r *servertest.Rig, repo *fakegithub.Repo) (pull *fakegithub.Pull, opened fakegithub.Delivery) {
	r.GitHub.SetHook(func(delivery fakegithub.Delivery) int { opened = delivery; return 0 })
	defer r.Listen()
	return servertest.Propose(repo, "free"), opened
}

func send(r *servertest.Rig, delivery fakegithub.Delivery) int {
	return r.GitHub.Post(r.Server.URL()+"/webhook", delivery)
}

// logged returns the log's lines about a delivery.
func logged(t *testing.T, r *servertest.Rig, delivery fakegithub.Delivery) (lines string) {
	for line := range strings.Lines(r.Output.String()) {
		var entry struct{ Level, Msg, Delivery, Error string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Errorf("%q is not JSON", line)
		}
		if entry.Delivery == delivery.GUID {
			lines += fmt.Sprintln(entry.Level, entry.Msg, entry.Error)
		}
	}
	return lines
}

func TestCheckCanBeFollowedInTheLogAndTheMetrics(t *testing.T) {
	t.Parallel()
	r := servertest.New(t)
	shop := r.Private("skunkworks", nil)
	r.Start()
	pull, opened := propose(r, shop)
	send(r, opened)
	r.Want(pull, "success")
	if lines := logged(t, r, opened); !strings.Contains(lines, "received a delivery") || !strings.Contains(lines, "finished a check run") {
		t.Errorf("the log has: %s", lines)
	}
	for _, name := range []string{`dibs_deliveries_total{outcome="accepted"}`, `dibs_check_runs_total{conclusion="success"}`, "dibs_check_seconds_count", "dibs_database_up"} {
		if got := r.Metric(name); got != 1 {
			t.Errorf("%s is %v", name, got)
		}
	}
	if _, page := r.Get("/metrics"); strings.Contains(page, "skunkworks") {
		t.Error("the metrics name a repository")
	}
}

func TestFullDiskGivesNo2xx(t *testing.T) {
	t.Parallel()
	r := servertest.New(t)
	shop := r.Public("shop", nil)
	r.Start()
	pull, opened := propose(r, shop)
	db, _ := r.Server.Store.Pools()
	for _, statement := range []string{
		// A trigger makes the task need new pages, and the cap has SQLite fail as it does on a full disk.
		`CREATE TABLE ballast (content BLOB)`,
		`CREATE TRIGGER weigh AFTER INSERT ON tasks BEGIN INSERT INTO ballast VALUES (zeroblob(1000000)); END`,
		`PRAGMA max_page_count = 1`,
	} {
		if _, err := db.Exec(statement); err != nil {
			t.Fatal(err)
		}
	}
	if status, lines := send(r, opened), logged(t, r, opened); status != http.StatusServiceUnavailable || !strings.Contains(lines, "disk is full") {
		t.Fatalf("got %d, and the log has: %s", status, lines)
	}
	if _, err := db.Exec(`PRAGMA max_page_count = 1000000`); err != nil {
		t.Fatal(err)
	}
	send(r, opened) // it is not taken for a repeat
	r.Want(pull, "success")
}

// cable relays connections to a database, unless it is unplugged.
type cable struct {
	mu        sync.Mutex
	unplugged bool
	open      []net.Conn
}

func (c *cable) lay(t *testing.T, database string) string {
	address, _ := url.Parse(database)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func(target string) {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			c.relay(near, target)
		}
	}(address.Host)
	address.Host = listener.Addr().String()
	return address.String()
}

func (c *cable) relay(near net.Conn, target string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.unplugged {
		if far, err := net.Dial("tcp", target); err == nil {
			c.open = append(c.open, near)
			go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
			go func() { _, _ = io.Copy(near, far); _ = near.Close() }()
			return
		}
	}
	_ = near.Close()
}

func (c *cable) unplug(unplugged bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, connection := range c.open {
		_ = connection.Close()
	}
	c.unplugged, c.open = unplugged, nil
}

func TestUnreachableDatabaseGivesNo2xx(t *testing.T) {
	t.Parallel()
	var wire cable
	database := wire.lay(t, storetest.PostgresURL(t))
	r := servertest.New(t)
	r.Env["DIBS_DATABASE_URL"] = database
	shop := r.Public("shop", nil)
	r.Start()
	pull, opened := propose(r, shop)
	wire.unplug(true)
	alive, _ := r.Get("/healthz")
	ready, _ := r.Get("/readyz")
	if got := fmt.Sprint(send(r, opened), alive, ready, r.Metric("dibs_database_up")); got != "503 200 503 0" {
		t.Errorf("the webhook, /healthz, /readyz and dibs_database_up gave %s", got)
	}
	if lines := logged(t, r, opened); !strings.Contains(lines, "ERROR could not store a delivery") {
		t.Errorf("the log has: %s", lines)
	}
	wire.unplug(false)
	r.Await("the delivery to be taken", func() bool { return send(r, opened) == http.StatusAccepted })
	// The pool may still hold cut connections, and finds each out only by using it.
	r.Await("a sound connection", func() bool { return r.Server.Service.AwaitIdle(t.Context()) == nil })
	r.Want(pull, "success")
}

func TestStopFinishesTheCheckUnderWay(t *testing.T) {
	t.Parallel()
	r := servertest.New(t)
	r.Adjust = func(options *server.Options) { options.Queue.Grace = time.Minute }
	shop := r.Public("shop", nil)
	r.Start()
	release := r.Hold(servertest.Fetches(shop))
	pull := servertest.Propose(shop, "free")
	r.AwaitRun(pull)
	var stopped atomic.Bool
	go func() { r.Server.Stop(); stopped.Store(true) }()
	r.Await("the stop to begin", func() bool { return strings.Contains(r.Output.String(), "stopping") })
	release()
	r.Await("the stop to end", stopped.Load)
	if runs := pull.Runs(); len(runs) != 1 || runs[0].Conclusion != "success" {
		t.Errorf("the runs are %+v", runs)
	}
}

func TestDataFolderServesOneServer(t *testing.T) {
	t.Parallel()
	r := servertest.New(t)
	r.Launch()
	if _, err := r.Open(); err == nil || !strings.Contains(err.Error(), "another dibs is using") {
		t.Error(err)
	}
}

func TestServerNeedsGit(t *testing.T) {
	r := servertest.New(t)
	t.Setenv("PATH", t.TempDir())
	if _, err := r.Open(); err == nil || !strings.Contains(err.Error(), "git 2.38") {
		t.Error(err)
	}
}
