package demo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs/app/internal/fakegithub"
	"github.com/dibs/dibs/app/internal/server"
)

const (
	privateRepo = "payroll"
	// installedDaysAgo is when the story starts.
	installedDaysAgo = 60
	stepTimeout      = 3 * time.Minute
)

// show plays the made-up organisation's story.
type show struct {
	Options
	github *fakegithub.GitHub
	server *server.Server
	repos  map[string]*fakegithub.Repo
	// daysAgo sets the server's clock back while the past is played, so that findings have ages.
	daysAgo atomic.Int64
}

func (s *show) today() time.Time { return time.Now().AddDate(0, 0, -int(s.daysAgo.Load())) }

// visibleRepos keeps the private repository from the visitor, who so sees how one is hidden.
func (s *show) visibleRepos(context.Context) (ids []int64, _ error) {
	for name, repo := range s.repos {
		if name != privateRepo {
			ids = append(ids, repo.ID)
		}
	}
	return ids, nil
}

func (s *show) makeOrg() error {
	_, folders, err := readArchive("samples/org.txtar")
	if err != nil {
		return err
	}
	s.daysAgo.Store(installedDaysAgo)
	acme := s.github.Install("acme")
	for _, name := range slices.Sorted(maps.Keys(folders)) {
		s.repos[name] = acme.AddRepo(name, fakegithub.RepoOptions{Files: folders[name], Private: name == privateRepo})
	}
	s.github.SendTo(s.server.URL() + "/webhook")
	return s.github.Err()
}

func (s *show) play(ctx context.Context) error {
	samples, err := readSamples()
	if err != nil {
		return err
	}
	out := &printer{to: s.Stdout}
	out.paragraph("", fmt.Sprintf("dibs is serving a made-up organisation of %d repositories, on a stand-in for GitHub. "+
		"These are the check runs of %d pull requests.", len(s.repos), len(samples)))
	if s.Listen != "" {
		out.line("The dashboard is filling at " + s.server.URL() + "/")
	}
	if err := s.playPast(ctx); err != nil {
		return err
	}
	for _, sample := range samples {
		pull := s.repos[sample.repo].Open(fakegithub.PullOptions{Title: sample.title, Files: sample.files})
		if err := s.report(ctx, out, pull, sample.title, sample.brief); err != nil {
			return err
		}
		if sample.then != "" {
			pull.Push(sample.thenFiles)
			if err := s.report(ctx, out, pull, "new commit: "+sample.then, sample.brief); err != nil {
				return err
			}
		}
	}
	if s.Listen != "" {
		out.line("\nThe dashboard stays at " + s.server.URL() + "/ until you stop the demo.")
	} else {
		out.line("\nTo browse all this in the dashboard at http://127.0.0.1:8080/, run: dibs demo --listen 127.0.0.1:8080")
	}
	return errors.Join(out.err, s.github.Err())
}

func (s *show) playPast(ctx context.Context) error {
	days, err := readPast()
	if err != nil {
		return err
	}
	for _, day := range append(days, pastDay{}) {
		if err := s.settle(ctx); err != nil {
			return fmt.Errorf("wait for the repositories to be indexed: %w", err)
		}
		s.daysAgo.Store(int64(day.daysAgo))
		for _, name := range slices.Sorted(maps.Keys(day.pushes)) {
			s.repos[name].Push("main", day.pushes[name])
		}
	}
	return nil
}

func (s *show) settle(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return s.server.Service.AwaitIdle(ctx)
}

func (s *show) report(ctx context.Context, out *printer, pull *fakegithub.Pull, what string, brief bool) error {
	name := fmt.Sprintf("%s#%d", pull.Repo.FullName(), pull.Number)
	if err := s.settle(ctx); err != nil {
		return fmt.Errorf("wait for the check of %s: %w", name, err)
	}
	runs := pull.Runs()
	if len(runs) == 0 || runs[len(runs)-1].Conclusion == "" {
		return fmt.Errorf("%s got no check", name)
	}
	out.run(name+"  "+what, runs[len(runs)-1], brief)
	return out.err
}
