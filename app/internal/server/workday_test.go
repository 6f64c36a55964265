package server_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dibs/dibs/app/internal/fakegithub"
	"github.com/dibs/dibs/app/internal/server/servertest"
)

const (
	workdayRepos, workdayPulls = 10, 200
	workdayEvents              = 740
	// crowded is more collisions than one request can annotate.
	crowded = 60
)

// workday is a script of what people do on GitHub, and of what each commit's check must then say.
type workday struct {
	repos   []*fakegithub.Repo
	actions []func()
	pulls   []*story
	want    map[string]expectation // by commit
}

type expectation struct {
	conclusion  string
	annotations int
}

// story is one pull request.
type story struct {
	*fakegithub.Pull
	day    *workday
	name   string
	merged bool
}

func newWorkday(r *servertest.Rig) *workday {
	day := &workday{want: map[string]expectation{}}
	var taken []string
	for i := range crowded {
		taken = append(taken, fmt.Sprint("taken-", i))
	}
	r.Public("platform", servertest.Claims(taken...))
	for i := range workdayRepos {
		day.repos = append(day.repos, r.Public(fmt.Sprint("team-", i), servertest.Claims(fmt.Sprint("team-", i))))
	}
	var threads [][]func()
	for round := range workdayPulls / 10 {
		// Each number is how many collisions a pull request has after a push.
		for _, collisions := range [][]int{{0, 0, 0, 0}, {0, 0, 0, 0}, {0, 1, 0, 0}, {2, 1, 1, 0}, {1, 1, 1, 1}, {0, 0, 1, 2}, {0, 0, 0, crowded}} {
			threads = append(threads, day.newStory().pushes(collisions))
		}
		s := day.newStory()
		threads = append(threads, append(s.pushes([]int{0, 0, 0, 1}), func() { s.SetClosed(true) }, func() { s.SetClosed(false) }), day.race(round%2 == 0))
	}
	day.interleave(threads)
	return day
}

// interleave keeps each thread's order, with twenty threads under way at a time.
func (day *workday) interleave(threads [][]func()) {
	for random := rand.New(rand.NewPCG(3, 4)); len(threads) > 0; {
		i := random.IntN(min(20, len(threads)))
		day.actions = append(day.actions, threads[i][0])
		if threads[i] = threads[i][1:]; len(threads[i]) == 0 {
			threads = slices.Delete(threads, i, i+1)
		}
	}
}

func (day *workday) newStory() *story {
	s := &story{day: day, name: fmt.Sprint("pull-", len(day.pulls))}
	day.pulls = append(day.pulls, s)
	return s
}

// commit opens the pull request or pushes to it.
func (s *story) commit(files fakegithub.Files, want expectation) {
	if s.Pull == nil {
		i := slices.Index(s.day.pulls, s)
		s.Pull = s.day.repos[(i+i/10)%workdayRepos].Open(fakegithub.PullOptions{Files: files, Fork: i%7 == 0})
	} else {
		s.Push(files)
	}
	s.day.want[s.Head()] = want
}

func (s *story) pushes(collisions []int) (actions []func()) {
	for push, count := range collisions {
		files, want := fakegithub.Files{}, expectation{"success", count}
		for i := range crowded {
			files[fmt.Sprintf("deploy/taken-%d.yaml", i)] = fakegithub.Deleted
			if i < count {
				want.conclusion = "failure"
				maps.Copy(files, servertest.Claims(fmt.Sprint("taken-", i)))
			}
		}
		maps.Copy(files, servertest.Claims(fmt.Sprint(s.name, "-", push)))
		actions = append(actions, func() { s.commit(files, want) })
	}
	return actions
}

// race has two pull requests in two repositories make one claim.
func (day *workday) race(firstMerges bool) []func() {
	first, second := day.newStory(), day.newStory()
	actions := []func(){
		func() { first.commit(servertest.Claims(first.name), expectation{"success", 0}) },
		func() { second.commit(servertest.Claims(first.name), expectation{"neutral", 1}) },
	}
	if firstMerges {
		actions = append(actions, func() {
			first.Merge()
			first.merged, day.want[second.Head()] = true, expectation{"failure", 1}
		})
	}
	return actions
}

// verify returns the number of runs. Only a commit that is no open pull request's head may go without a verdict.
func (day *workday) verify(b *testing.B) (runs int) {
	newest, live := map[string]fakegithub.Run{}, map[string]bool{}
	for _, s := range day.pulls {
		live[s.Head()] = !s.merged
	}
	for _, repo := range day.repos {
		for _, run := range repo.Runs("") {
			distinct := map[fakegithub.Annotation]bool{}
			for _, annotation := range run.Annotations {
				distinct[annotation] = true
			}
			if run.Conclusion == "" || len(distinct) != len(run.Annotations) {
				b.Errorf("%s has a run in progress, or with a doubled annotation: %+v", repo.FullName(), run)
			}
			newest[run.Head], runs = run, runs+1
		}
	}
	for head, want := range day.want {
		run := newest[head]
		excused := !live[head] && (run.ID == 0 || run.Conclusion == "cancelled")
		if got := (expectation{run.Conclusion, len(run.Annotations)}); got != want && !excused {
			b.Errorf("%s ended with %v, want %v: %s\n%s", head, got, want, run.Title, run.Summary)
		}
	}
	return runs
}
