// Package workflow knows what a GitHub Actions job is about, and fetches the history that its checkout lacks.
package workflow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"strings"
)

// Job is what the runner tells of the running job.
type Job struct {
	// ServerURL is GitHub's web root, and Repository is "owner/name".
	ServerURL, Repository string
	// Token is the job's own.
	Token     string
	eventName string
	sha       string
	actor     string
	workspace string
	event     event
}

type event struct {
	Before     string `json:"before"`
	Ref        string `json:"ref"`
	Repository struct {
		Private       bool   `json:"private"`
		DefaultBranch string `json:"default_branch"`
	} `json:"repository"`
	PullRequest *struct {
		Base, Head branch
	} `json:"pull_request"`
	MergeGroup *struct {
		BaseRef string `json:"base_ref"`
	} `json:"merge_group"`
}

type branch struct {
	Ref, SHA string
	// Repo is null if a fork was deleted.
	Repo struct {
		FullName string `json:"full_name"`
	}
}

// ReadJob reads the runner's variables and the event that started the job.
func ReadJob(getenv func(string) string, token string) (*Job, error) {
	job := &Job{
		ServerURL:  strings.TrimRight(cmp.Or(getenv("GITHUB_SERVER_URL"), "https://github.com"), "/"),
		Repository: getenv("GITHUB_REPOSITORY"),
		Token:      token,
		eventName:  getenv("GITHUB_EVENT_NAME"),
		sha:        getenv("GITHUB_SHA"),
		actor:      getenv("GITHUB_ACTOR"),
		workspace:  getenv("GITHUB_WORKSPACE"),
	}
	content, err := os.ReadFile(getenv("GITHUB_EVENT_PATH"))
	if err == nil {
		err = json.Unmarshal(content, &job.event)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the workflow's event from GITHUB_EVENT_PATH: %w", err)
	}
	return job, nil
}

// Private reports whether the job's logs are hidden from the public. An event that does not say counts as public.
func (j *Job) Private() bool { return j.event.Repository.Private }

// DefaultBranch returns the repository's default branch, or "".
func (j *Job) DefaultBranch() string { return j.event.Repository.DefaultBranch }

// LacksSecrets reports whether GitHub withholds the repository's secrets: from forks and from Dependabot.
func (j *Job) LacksSecrets() bool {
	if j.eventName == "pull_request_target" {
		return false
	}
	pull := j.event.PullRequest
	return j.actor == "dependabot[bot]" || pull != nil && !strings.EqualFold(pull.Head.Repo.FullName, j.Repository)
}

// LineURL returns the address of a line in a repository, whose own address is repoURL.
func LineURL(repoURL, commit, path string, line int) string {
	return fmt.Sprintf("%s/blob/%s/%s#L%d", strings.TrimSuffix(repoURL, ".git"), commit, (&url.URL{Path: path}).EscapedPath(), max(line, 1))
}
