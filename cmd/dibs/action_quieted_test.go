package main

import "testing"

func TestActionSaysWhatTheChangeAcceptedForItself(t *testing.T) {
	s := newScene(t, "")
	s.shop.git("checkout", "-q", "change")
	s.head = s.shop.commit(map[string]string{
		".dibs.yaml": "cluster: prod\nallow:\n  - {subject: ConfigMap/shop/settings, reason: Moving}\n",
	})
	s.pullRequest("acme/shop", s.head)
	result := s.run(map[string]string{"peers": "billing"})
	result.expect(t, 0, "0")
	contains(t, "the summary", result.summary, "## dibs: Accepted by this change", "ConfigMap shop/settings")
	contains(t, "the log", result.log, "This change quiets the finding", ",line=15,")
}
