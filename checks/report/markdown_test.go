package report_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
	"pgregory.net/rapid"

	"github.com/dibs/dibs/checks/report"
)

func toHTML(t interface{ Fatal(...any) }, markdown string) string {
	var out strings.Builder
	converter := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	if err := converter.Convert([]byte(markdown), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestMarkdown(t *testing.T) {
	matchGolden(t, "sample.md", sample().Markdown(report.MarkdownOptions{
		Heading: true, DetailsURL: "https://dibs.example.com/r/1",
		Link: func(repo, path string, line int) string {
			return fmt.Sprintf("https://git.example.com/%s/%s#L%d", repo, path, line)
		},
	}))
}

func TestMessagesKeepTheirTextAndTheirCode(t *testing.T) {
	for message, want := range map[string]string{
		"Run `tk prune` now.":       "Run <code>tk prune</code> now.",
		"Ask @acme/team (see #12).": "Ask <code>@acme/team</code> (see <code>#12</code>).",
		"<img src=x> *a* [b](c)":    "&lt;img src=x&gt; *a* [b](c)",
		"See https://x.example/a.":  "See <code>https://x.example/a</code>.",
		"1. one ` tick":             "1. one <code>`</code> tick",
		"`a`@b :tada:":              "<code>a@b</code> <code>:tada:</code>",
	} {
		r := sample()
		r.Findings[0].Message = message
		if got := toHTML(t, r.Markdown(report.MarkdownOptions{})); !strings.Contains(got, "<p>"+want+"</p>") {
			t.Errorf("%q should show as %q in:\n%s", message, want, got)
		}
	}
}

func TestRepositoryTextAddsNoMarkup(t *testing.T) { rapid.Check(t, addsNoMarkup(t)) }

func FuzzMarkdownEscapes(f *testing.F) {
	f.Add([]byte(strings.Repeat("seed", 64)))
	f.Fuzz(rapid.MakeFuzz(addsNoMarkup(f)))
}

func addsNoMarkup(t testing.TB) func(*rapid.T) {
	code, tag := regexp.MustCompile(`<pre><code[^<]*</code></pre>|<code>[^<]*</code>`), regexp.MustCompile(`<[^>]*>`)
	live := regexp.MustCompile(`@\w|#\d`)
	options := report.MarkdownOptions{Heading: true}
	want := tag.FindAllString(code.ReplaceAllString(toHTML(t, saturated("xx").Markdown(options)), ""), -1)

	return func(t *rapid.T) {
		text := markup().Draw(t, "text") + "x" + markup().Draw(t, "more")
		markdown := saturated(text).Markdown(options)
		page := code.ReplaceAllString(toHTML(t, markdown), "")
		if got := tag.FindAllString(page, -1); strings.Join(got, "") != strings.Join(want, "") || live.MatchString(page) {
			t.Fatalf("the page's structure changed:\n%s\n%s", markdown, page)
		}
	}
}

func TestLinksCannotBreakOut(t *testing.T) {
	r := sample()
	page := toHTML(t, r.Markdown(report.MarkdownOptions{
		DetailsURL: "javascript:alert(1)",
		Link:       func(string, string, int) string { return "https://git.example.com/a b)|<i>" },
	}))
	if strings.Contains(page, "javascript") || strings.Contains(page, "<i>") || !strings.Contains(page, `href="https://git.example.com/a%20b%29%7C%3Ci%3E"`) {
		t.Error(page)
	}
}

func TestMarkdownFitsAnyLimit(t *testing.T) {
	r := crowded(30, 3)
	whole := r.Markdown(report.MarkdownOptions{})
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, len(whole)+10).Draw(t, "limit")
		got := r.Markdown(report.MarkdownOptions{Limit: limit})
		switch {
		case len(got) > limit, !utf8.ValidString(got), strings.Count(got, "<details") != strings.Count(got, "</details>"):
			t.Fatalf("%d bytes, or broken:\n%s", len(got), got)
		case limit >= len(whole) && got != whole:
			t.Fatal("a report that fits was cut")
		case limit < len(whole) && limit > 100 && !strings.Contains(got, "cut to fit"):
			t.Fatalf("the cut is not visible:\n%s", got)
		}
	})
}

func TestAFloodOfFindingsHidesNoOtherSection(t *testing.T) {
	got := crowded(2000, 2).Markdown(report.MarkdownOptions{Limit: 65535})
	shown := strings.Count(got, "### ❌")
	for _, want := range []string{"2000 new errors", fmt.Sprintf("and %d more", 2000-shown), "`helm:db`", "`web/app.yaml`", "`Secret/shop/key`"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing", want)
		}
	}
	if len(got) < 60000 {
		t.Errorf("only %d bytes of the limit were used", len(got))
	}
}
