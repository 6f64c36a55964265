package webhook

// Event holds the fields of a delivery that dibs uses. No other field is decoded, so no other can make it fail.
type Event struct {
	// Name and Delivery come from the headers.
	Name     string `json:"-"`
	Delivery string `json:"-"`

	Action       string   `json:"action"`
	Installation Identity `json:"installation"`
	Repository   struct {
		ID            int64  `json:"id"`
		Name          string `json:"name"`
		DefaultBranch string `json:"default_branch"`
	} `json:"repository"`

	PullRequest struct {
		Number    int    `json:"number"`
		UpdatedAt string `json:"updated_at"`
		Head      struct {
			SHA string `json:"sha"`
		} `json:"head"`
	} `json:"pull_request"`
	Changes struct {
		// Base is set when a pull request got another target.
		Base *struct{} `json:"base"`
	} `json:"changes"`

	// Ref and Deleted belong to a push.
	Ref     string `json:"ref"`
	Deleted bool   `json:"deleted"`

	CheckRun        Check `json:"check_run"`
	CheckSuite      Check `json:"check_suite"`
	RequestedAction struct {
		Identifier string `json:"identifier"`
	} `json:"requested_action"`

	MergeGroup MergeGroup `json:"merge_group"`
	// Reason says why a merge group was destroyed.
	Reason string `json:"reason"`
}

// Identity is something that is known by its id.
type Identity struct {
	ID int64 `json:"id"`
}

// Check is a check run or a check suite.
type Check struct {
	HeadSHA string `json:"head_sha"`
}

// MergeGroup is a merge queue's candidate: HeadSHA holds a pull request, and all that are ahead of it on the way to BaseRef.
type MergeGroup struct {
	HeadSHA string `json:"head_sha"`
	HeadRef string `json:"head_ref"`
	BaseRef string `json:"base_ref"`
}
