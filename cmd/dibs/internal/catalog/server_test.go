package catalog

import "testing"

func TestTokenNeedsHTTPSOrLoopback(t *testing.T) {
	for address, allowed := range map[string]bool{
		"https://dibs.example.com/": true, "http://localhost:8080": true, "http://[::1]:8080": true,
		"http://dibs.example.com": false, "https://me@dibs.example.com": false, "dibs.example.com": false,
	} {
		if _, err := (Server{URL: address, Token: "token"}).searchURL(); (err == nil) != allowed {
			t.Errorf("%s: %v", address, err)
		}
	}
}
