package demo

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/dibs/dibs/app/internal/fakegithub"
)

// asMarkdown lays a check run out as the README does. It drops the links, which lead to the stand-in for GitHub.
func asMarkdown(run fakegithub.Run) string {
	mark := map[string]string{"failure": "❌"}
	text := fmt.Sprintf("%s **%s** — %s\n\n%s", mark[run.Conclusion], run.Name, run.Title, run.Summary)
	for _, a := range run.Annotations {
		text += fmt.Sprintf("\n\n%s `%s`, line %d: **%s**\n\n%s", mark[a.Level], a.Path, a.Line, a.Title, a.Message)
	}
	return regexp.MustCompile(`\[([^\]]*)\]\([^)]*\)`).ReplaceAllString(text, "$1")
}

func TestTheREADMEQuotesWhatTheDemoPosts(t *testing.T) {
	var posted string
	err := run(t.Context(), Options{Stdout: t.Output(), Stderr: t.Output()}, func(s *show, ctx context.Context) error {
		if err := s.playPast(ctx); err != nil {
			return err
		}
		sample := readSamples("02-collision")[0]
		pull := s.repos[sample.header["repo"]].Open(fakegithub.PullOptions{Files: sample.folders["pull"]})
		err := s.settle(ctx)
		for _, run := range pull.Runs() {
			posted = asMarkdown(run)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	readme, err := os.ReadFile("../../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	quoted := ""
	for line := range strings.Lines(string(readme)) {
		if rest, ok := strings.CutPrefix(line, ">"); ok {
			quoted += rest
		}
	}
	// The README may wrap lines, and put […] for what it leaves out.
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	pattern := strings.ReplaceAll(regexp.QuoteMeta(oneLine(quoted)), regexp.QuoteMeta("[…]"), ".*")
	if !regexp.MustCompile("^" + pattern + "$").MatchString(oneLine(posted)) {
		t.Errorf("README.md is out of date. It quotes\n%s\nbut the demo posts\n%s", quoted, posted)
	}
}
