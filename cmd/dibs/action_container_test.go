package main

import (
	"path/filepath"
	"testing"
)

// inContainer has git take every repository for another user's, as it does the workspace of a container job.
func (r *runner) inContainer() { r.wrap("git", "export GIT_TEST_ASSUME_DIFFERENT_OWNER=1") }

func TestActionInAContainerJob(t *testing.T) {
	s := newScene(t, "")
	s.pullRequest("acme/shop", s.merge)
	s.inContainer()
	// The job's own settings must outlast those that dibs adds: the origin cannot be reached without this one.
	moved := s.server.url + "/moved"
	git(t, s.workspace, "remote", "set-url", "origin", moved)
	s.env = []string{"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url." + s.shop.url + ".insteadOf", "GIT_CONFIG_VALUE_0=" + moved}

	for _, inputs := range []map[string]string{
		{"peers": "billing"},
		{"peers": filepath.Join(s.server.root, "acme/billing.git"), "path": "k8s"},
	} {
		result := s.run(inputs)
		result.expect(t, 1, "1")
		contains(t, "the log", result.log, annotation(15))
	}
}

func TestActionTrustsNoRepositoryThatWasNotNamed(t *testing.T) {
	s := newScene(t, "")
	s.pullRequest("acme/shop", s.merge)
	s.inContainer()
	for _, input := range []string{"path", "peers"} {
		result := s.run(map[string]string{input: filepath.Join(s.server.root, "acme/billing.git/ledger")})
		result.expect(t, 2, "")
		contains(t, "the log for "+input, result.log, "another user", "dubious ownership")
	}
}
