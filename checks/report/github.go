package report

import (
	"fmt"
	"strings"
)

// The runner cuts a message at 4096 characters. These limits leave room for the fix.
const (
	maxCommandMessageBytes = 2500
	maxCommandHelpBytes    = 1000
	maxCommandTitleBytes   = 255
)

// GitHub returns the new findings as GitHub Actions workflow commands, and then the text report for the log.
// GitHub shows ten annotations of a level, so every finding's first annotation comes before any second one.
func (r *Report) GitHub() string {
	var first, further strings.Builder
	for _, f := range r.Findings {
		if f.Status != New {
			continue
		}
		places := f.annotated()
		if len(places) == 0 {
			places = []Location{{}}
		}
		first.WriteString(command(f, places[0]))
		for _, at := range places[1:] {
			further.WriteString(command(f, at))
		}
	}
	return first.String() + further.String() + r.Text(TextOptions{})
}

func command(f Finding, at Location) string {
	message := clip(strings.Join(printableLines(f.Message), "\n"), maxCommandMessageBytes)
	if f.Help != "" {
		message += "\n\nFix: " + clip(strings.Join(printableLines(f.Help), "\n"), maxCommandHelpBytes)
	}
	properties := "title=" + escapeProperty(clip(Printable(f.Rule+": "+f.heading()), maxCommandTitleBytes))
	switch path := at.HeadPath; {
	case path == "":
	case Printable("/"+path) != "/"+path:
		// Commands have no escape for this path.
		message = clip(Printable(pathAndLine(path, at.HeadLine)), maxCodeBytes) + ": " + message
	default:
		line := max(at.HeadLine, 1)
		properties = fmt.Sprintf("file=%s,line=%d,endLine=%d,%s", escapeProperty(path), line, line, properties)
	}
	return fmt.Sprintf("::%s %s::%s\n", f.Severity, properties, escapeData(message))
}

func escapeData(text string) string {
	return strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A").Replace(text)
}

func escapeProperty(text string) string {
	return strings.NewReplacer(":", "%3A", ",", "%2C").Replace(escapeData(text))
}
