package server_test

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dibs/dibs/app/internal/fakegithub"
	"github.com/dibs/dibs/app/internal/server/servertest"
	"github.com/dibs/dibs/app/internal/store/storetest"
)

const (
	loadDeliveries = 1000
	loadPace       = 50 * time.Millisecond
	// shuffled is how many deliveries wait at a time, to go out in any order.
	shuffled      = 25
	failingShare  = 0.05
	downtime      = 2 * time.Second
	drainPatience = 15 * time.Minute
)

// BenchmarkLoad fails unless every check ends right. Run it with -benchtime 1x.
func BenchmarkLoad(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { runLoad(b, "", 1) })
	b.Run("postgres", func(b *testing.B) { runLoad(b, storetest.PostgresURL(b), 3) })
}

func runLoad(b *testing.B, database string, replicas int) {
	r := servertest.New(b)
	r.Env["DIBS_DATABASE_URL"] = database
	r.GitHub.SetPageSize(100)
	day := newWorkday(r)
	c := &courier{rig: r, random: rand.New(rand.NewPCG(1, 2))}
	for range replicas {
		c.servers = append(c.servers, startProcess(b, r))
	}
	r.Await("the first indexes", c.servers[0].idle)

	r.GitHub.SetFaults(failAtRandom)
	r.GitHub.SetHook(c.take)
	b.ResetTimer()
	var killed time.Time
	for step, act := range day.actions {
		act()
		if step == len(day.actions)/2 {
			c.servers[0].kill()
			killed = time.Now()
		}
		if c.servers[0].command == nil && time.Since(killed) > downtime {
			c.servers[0].start(b)
		}
	}
	c.flush()
	lastSent := time.Now()
	for !c.servers[0].idle() {
		if time.Sleep(200 * time.Millisecond); time.Since(lastSent) > drainPatience {
			b.Fatal("the tasks do not end")
		}
	}
	b.StopTimer()

	b.ReportMetric(time.Since(lastSent).Seconds(), "drain-s")
	b.ReportMetric(float64(day.verify(b)), "runs")
	b.ReportMetric(float64(strings.Count(r.Output.String(), "resuming an abandoned task")), "resumed")
	c.report(b)
}

// failAtRandom fails calls to the API and to Git. Half of the failed writes take effect all the same.
func failAtRandom(request fakegithub.Request) (fault fakegithub.Fault) {
	if rand.Float64() < failingShare {
		fault = fakegithub.Fault{Status: http.StatusBadGateway, Applied: !request.Git && rand.IntN(2) == 0}
	}
	return fault
}

// courier delivers webhooks late, out of order, some of them twice, and to each server in turn.
type courier struct {
	rig     *servertest.Rig
	servers []*process
	random  *rand.Rand
	// waiting and the counts belong to the goroutine that acts on GitHub.
	waiting      []fakegithub.Delivery
	events, sent int
	underWay     sync.WaitGroup

	mu      sync.Mutex
	answers []time.Duration
	refused int
}

func (c *courier) take(delivery fakegithub.Delivery) int {
	for c.events++; c.sent+len(c.waiting) < c.events*loadDeliveries/workdayEvents; {
		c.waiting = append(c.waiting, delivery)
	}
	for len(c.waiting) > shuffled {
		c.sendOne()
	}
	return http.StatusAccepted
}

func (c *courier) flush() {
	for len(c.waiting) > 0 {
		c.sendOne()
	}
	c.underWay.Wait()
}

func (c *courier) sendOne() {
	time.Sleep(loadPace)
	i := c.random.IntN(len(c.waiting))
	delivery, address := c.waiting[i], c.servers[c.sent%len(c.servers)].url.Load()
	c.waiting, c.sent = slices.Delete(c.waiting, i, i+1), c.sent+1
	if address == nil {
		return // and GitHub does not send it again
	}
	c.underWay.Go(func() {
		start := time.Now()
		status := c.rig.GitHub.Post(*address+"/webhook", delivery)
		took := time.Since(start)
		c.mu.Lock()
		defer c.mu.Unlock()
		if status == http.StatusAccepted {
			c.answers = append(c.answers, took)
		} else if status != 0 || took > downtime { // else the kill cut it off
			c.refused++
		}
	})
}

func (c *courier) report(b *testing.B) {
	if c.sent != loadDeliveries || c.refused > 0 {
		b.Errorf("%d deliveries were sent; a running server failed %d", c.sent, c.refused)
	}
	b.ReportMetric(float64(c.sent-len(c.answers)), "lost")
	b.ReportMetric(percentile(c.answers, 50), "answer-p50-ms")
	b.ReportMetric(percentile(c.answers, 99), "answer-p99-ms")
	b.ReportMetric(percentile(c.answers, 100), "answer-max-ms")
}

// percentile returns milliseconds.
func percentile(times []time.Duration, percent int) float64 {
	return slices.Sorted(slices.Values(times))[(len(times)-1)*percent/100].Seconds() * 1000
}
