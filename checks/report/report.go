// Package report holds the outcome of a check as one reader may see it, and writes it in each format.
// Every text in it is plain and may come from a repository: a format must escape it.
package report

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	v1 "github.com/go-json-experiment/json/v1"
)

// Version is the version of the JSON format.
const Version = 1

// Severity is how much a finding matters.
type Severity string

// The severities. Only a new error fails a check.
const (
	Notice  Severity = "notice"
	Warning Severity = "warning"
	Error   Severity = "error"
)

// Status tells how a finding relates to the target branch.
type Status string

// The statuses.
const (
	New      Status = "new"
	Existing Status = "existing"
	Fixed    Status = "fixed"
)

// Report is the outcome of a check. No slice in it is nil.
type Report struct {
	Version int    `json:"version"`
	Repo    string `json:"repo"`
	// Compared is set when there was a target to compare with.
	Compared bool `json:"compared"`
	// Observe is set when the target branch asks never to fail.
	Observe bool `json:"observe"`
	// Findings come most important first.
	Findings []Finding `json:"findings"`
	Changes  []Change  `json:"changes"`
	Coverage Coverage  `json:"coverage"`
	// Rules describes the rules that have findings.
	Rules []Rule `json:"-"`
}

// Finding is one rule's verdict on one subject in one cluster.
type Finding struct {
	Rule        string   `json:"rule"`
	Severity    Severity `json:"severity"`
	Status      Status   `json:"status"`
	Fingerprint string   `json:"fingerprint"`
	Subject     string   `json:"subject"`
	// Cluster is empty if it is unknown.
	Cluster string `json:"cluster"`
	// Title names the subject for a headline, as in "Service shop/redis".
	Title string `json:"title"`
	// Collision is set when several claimants want the subject.
	Collision bool `json:"collision"`
	// Gap is set when the finding tells of something that could not be checked. [Coverage.Gaps] has it by the same subject.
	Gap bool `json:"-"`
	// Message says what will happen and who is involved. Help says how to fix it. Code is set in backticks.
	Message string `json:"message"`
	Help    string `json:"help"`
	// Who is the start of Message that names a collision's claimants, for a page that shows them apart. It may be empty.
	Who string `json:"-"`
	// Diff is a fix that was tried, as a unified diff of the repository's files. "dibs fix" applies it.
	Diff string `json:"diff,omitempty"`
	// Silenced says how the change's own edit of the configuration lowers the finding.
	Silenced string `json:"silenced,omitempty"`
	// SilencedFrom is the severity with which the finding would be new without that edit.
	SilencedFrom Severity `json:"silencedFrom,omitempty"`
	// Locations start with those in the repository under check, changed files first.
	Locations []Location `json:"locations"`
}

// Location is a claim, or a line that caused one.
type Location struct {
	// Repo, Owner, Path and Line are zero if Hidden is set: the reader may not see that repository.
	Repo   string `json:"repo"`
	Owner  string `json:"owner"`
	Path   string `json:"path"`
	Line   int    `json:"line"`
	Hidden bool   `json:"hidden,omitempty"`
	// Cause is set for a line that is no claim itself, such as a value or a patch.
	Cause bool `json:"cause,omitempty"`
	// Changed is set when the change under check touches the file.
	Changed bool `json:"changed,omitempty"`
	// Edited is set when it adds or rewrites this very line.
	Edited bool `json:"edited,omitempty"`
	// HeadPath and HeadLine place the line in the head commit, which may differ from the merge result.
	// They are zero if the head commit does not have the file.
	HeadPath string `json:"headPath,omitempty"`
	HeadLine int    `json:"headLine,omitempty"`
	// Source is the text of the line, less any secret value. It is set in the repository under check.
	Source string `json:"source,omitempty"`
	// Chain tells how a controller comes to make the object.
	Chain []string `json:"chain,omitempty"`
	// Pull and Link name the open pull request that makes the claim.
	Pull int    `json:"pull,omitempty"`
	Link string `json:"link,omitempty"`
	// Claimant is zero if the reader may not see the owner's repository.
	Claimant Claimant `json:"-"`
}

// Claimant tells more of the owner behind a Location.
type Claimant struct {
	// Repo is the owner's, which may render the files of another.
	Repo, Tool string
	// Name is the owner as people speak of it, with code in backticks.
	Name string
	// Object is the id of the object that makes the claim. It is empty for a claim on a key.
	Object string
	// Objects counts all that the owner has. Prunes is set if its tool deletes what it no longer renders.
	Objects int
	Prunes  bool
}

// ChangeKind says what a change does to a claim.
type ChangeKind string

// The kinds of change. Moved is to another owner; ClusterChanged is about a whole owner, which is its subject.
const (
	Added          ChangeKind = "added"
	Removed        ChangeKind = "removed"
	Moved          ChangeKind = "moved"
	ClusterChanged ChangeKind = "cluster"
)

// Change is a claim that the change under check adds, removes or moves.
type Change struct {
	Kind ChangeKind `json:"change"`
	// Subject is an object id or a key.
	Subject string `json:"subject"`
	Cluster string `json:"cluster"`
	Owner   string `json:"owner"`
	// From is the former owner of a moved claim, or the former cluster.
	From string `json:"from,omitempty"`
	Path string `json:"path"`
	Line int    `json:"line"`
	// OwnerName and FromName are the owners as people speak of them, with code in backticks. They may be empty.
	OwnerName string `json:"-"`
	FromName  string `json:"-"`
}

// Coverage tells what the check looked at, and what it could not.
type Coverage struct {
	// Owners and Objects count the repository's own. Rendered counts the owners that rendered in full.
	Owners   int `json:"owners"`
	Rendered int `json:"rendered"`
	Objects  int `json:"objects"`
	// Guarded counts the objects on which a second claim would be an error. Some stored reports have no such count.
	Guarded int `json:"guarded,omitempty"`
	// UnknownCluster counts the owners in use whose cluster is unknown.
	UnknownCluster int `json:"unknownCluster"`
	// UnknownNamespace counts the objects that are compared only within their owner.
	UnknownNamespace int `json:"unknownNamespace"`
	// Peers counts the other repositories that were compared.
	Peers int `json:"peers"`
	// DeployedBy counts those of them that deploy files of this one.
	DeployedBy int `json:"deployedBy,omitempty"`
	// Allowed counts the findings that allow entries accept. They are left out of the report.
	Allowed int `json:"allowed"`
	// Gaps lists what could not be looked at.
	Gaps []Gap `json:"gaps"`
	// Skipped lists the folders that were skipped, such as examples.
	Skipped []Skip `json:"skipped"`
	// Conflicts lists the files that do not merge. They were read as the pull request has them.
	Conflicts []string `json:"conflicts"`
}

// Gap is an owner, a file or a whole peer that could not be checked.
type Gap struct {
	// Repo and Subject are empty if the reader may not see that repository. Subject is empty for a whole peer.
	Repo    string `json:"repo"`
	Subject string `json:"subject"`
	Reason  string `json:"reason"`
	// Remedy says how to close the gap, if dibs knows.
	Remedy string `json:"remedy,omitempty"`
	// Touched is set when the change under check touches it.
	Touched bool `json:"touched"`
	// Title is the subject as people know it. Noted is set if a render tells of the gap, whatever the change is.
	Title string `json:"-"`
	Noted bool   `json:"-"`
}

// Skip is a folder that dibs does not treat as an owner.
type Skip struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Rule describes a rule.
type Rule struct {
	Name string
	// Severity is the default.
	Severity Severity
	// Summary is one sentence, and Help the rule's whole page in Markdown.
	Summary, Help string
	URL           string
}

// JSON returns the whole report in the stable format that Version numbers.
func (r *Report) JSON() ([]byte, error) { return indented(r) }

func indented(value any) ([]byte, error) {
	text, err := json.Marshal(value, v1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.WithIndent("  "))
	return append(text, '\n'), err
}
