package main

import "testing"

// enqueue puts a harmless entry behind the scene's colliding one, and checks it out.
func (s scene) enqueue(method string) {
	s.shop.git("checkout", "-q", "-b", "harmless", s.fork)
	s.shop.commit(map[string]string{"README.md": "Harmless.\n"})
	s.shop.git("checkout", "-q", "-b", "gh-readonly-queue/main/pr-2", s.merge)
	s.shop.git("merge", "-q", method, "--no-commit", "harmless")
	last := s.shop.commit(nil)
	s.shop.git("checkout", "-q", "main")
	s.eventName, s.event["merge_group"] = "merge_group", object{"base_ref": "refs/heads/main", "base_sha": s.merge, "head_sha": last}
	s.checkout(s.shop, last)
}

func TestActionHoldsTheLastQueueEntryToTheTargetBranch(t *testing.T) {
	for _, method := range []string{"--no-ff", "--squash"} {
		t.Run(method, func(t *testing.T) {
			s := newScene(t, "")
			s.enqueue(method)
			result := s.run(map[string]string{"peers": "billing"})
			result.expect(t, 1, "1")
			contains(t, "the log", result.log, annotation(17))

			// Once the entry ahead has landed, its collision is the branch's.
			s.shop.git("merge", "-q", "--ff-only", s.merge)
			result = s.run(map[string]string{"peers": "billing"})
			result.expect(t, 0, "0")
			contains(t, "the summary", result.summary, "2 existing")
		})
	}
}
