package check_test

import (
	"archive/zip"
	"encoding/json"
	"io/fs"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/check"
	"github.com/dibs/dibs/internal/index"
	"github.com/dibs/dibs/internal/world"
)

// withFormat1 runs a test on the example of each rule, as the last program that wrote format 1 stored and reported it.
// The archive must never be made again.
func withFormat1(t *testing.T, test func(t *testing.T, read func(name string) []byte)) {
	frozen := must(zip.OpenReader("testdata/format-1.zip"))
	defer frozen.Close()
	for _, rule := range must(fs.ReadDir(frozen, ".")) {
		t.Run(rule.Name(), func(t *testing.T) {
			test(t, func(name string) []byte { return must(fs.ReadFile(frozen, rule.Name()+"/"+name)) })
		})
	}
}

func wantSame(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s has\n%s\nwant\n%s", what, fromDifference(got, want), fromDifference(want, got))
	}
}

func TestAResultOfFormat1ReadsAsItDid(t *testing.T) {
	// A result holds facts, so it is told in today's words.
	reworded := strings.NewReplacer(
		", with the same class and path type", ", in one class",
		"move that, annotation and all", "move that with the annotation",
		", and this check fails as soon as the other has", ". This check will fail as soon as the other merges",
		"out of there and all below", "out of there and the namespaces below",
		"is what stands there now", "is the current name",
		"Helm takes each for an", "Helm treats each as an",
	)
	withFormat1(t, func(t *testing.T, read func(string) []byte) {
		var result check.Result
		must(0, json.Unmarshal(read("result.json"), &result))
		for file, reader := range map[string]check.Reader{"report.json": {}, "public.json": check.Public()} {
			var then report.Report
			must(0, json.Unmarshal(read(file), &then))
			now := result.Report(reader)
			for i := range now.Coverage.Gaps {
				now.Coverage.Gaps[i].Remedy = "" // Only its finding had that then.
			}
			wantSame(t, file, asJSON(now), reworded.Replace(asJSON(then)))
		}
	})
}

func TestAnIndexOfFormat1GivesTheFindingsOfANewOne(t *testing.T) {
	findings := func(org world.Org) string {
		found := check.Survey(must(shared.LoadOrg(t.Context(), org)), time.Now()).Report(check.Reader{}).Findings
		for i := range found {
			found[i].Message = "" // Format 1 lacks the lines that show a cluster.
		}
		return asJSON(found)
	}
	withFormat1(t, func(t *testing.T, read func(string) []byte) {
		var s scenario
		must(0, json.Unmarshal(read("files.json"), &s.peers))
		org := s.org(t)
		fresh := findings(org)
		for i, peer := range org.Peers {
			org.Peers[i].Index = must(index.Decode(read(peer.Name+".index.json"), new(atomic.Int64)))
		}
		wantSame(t, "the survey", findings(org), fresh)
	})
}
