package github

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestParseHost(t *testing.T) {
	public := Host{"https://github.com", "https://api.github.com"}
	cloud := Host{"https://acme.ghe.com", "https://api.acme.ghe.com"}
	server := Host{"https://git.example.com:8443", "https://git.example.com:8443/api/v3"}
	for address, want := range map[string]Host{
		"https://github.com": public, "https://GitHub.com/": public, "https://api.github.com": public, "http://www.github.com": public,
		"https://acme.ghe.com": cloud, "https://api.acme.ghe.com/": cloud,
		"https://git.example.com:8443/": server, "https://git.example.com:8443/api/v3": server,
		"https://github.com.example.com": {"https://github.com.example.com", "https://github.com.example.com/api/v3"},

		"github.com": {}, "ssh://github.com": {}, "https://me:hunter2@github.com": {}, "https://github.com/acme": {},
	} {
		got, err := ParseHost(address)
		if got != want || (err != nil) != (want == Host{}) || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %+v, %v", address, got, err)
		}
	}
}

func TestFileURLEscapesThePath(t *testing.T) {
	got := Host{Web: "https://github.com"}.FileURL("acme", "shop", "abc", "a b/c)#?.yaml", 4)
	if want := "https://github.com/acme/shop/blob/abc/a%20b/c%29%23%3F.yaml#L4"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestScrub(t *testing.T) {
	got := Scrub("x-access-token:ghs_42_a-b.c.d@host, Bearer eyJhb.eyJp.c2ln and ghu_abc in laughs_a_lot")
	if want := "x-access-token:[token]@host, Bearer [token] and [token] in laughs_a_lot"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestClipCountsBytesAndKeepsCharactersWhole(t *testing.T) {
	text := "a\xff" + strings.Repeat("é𝄞", 5)
	for limit := 4; limit < len(text); limit++ {
		if got := Clip(text, limit); len(got) > limit || !utf8.ValidString(got) || !strings.HasSuffix(got, "…") {
			t.Errorf("to %d: %q", limit, got)
		}
	}
}
