package demo

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/dibs/dibs/app/internal/fakegithub"
)

const width = 100

// printer writes check runs for a terminal, and keeps the first error.
type printer struct {
	to  io.Writer
	err error
}

func (p *printer) line(text string) {
	if p.err == nil {
		_, p.err = fmt.Fprintln(p.to, text)
	}
}

func (p *printer) paragraph(indent, text string) {
	line := indent
	for word := range strings.FieldsSeq(text) {
		if line != indent && utf8.RuneCountInString(line+word) > width {
			p.line(strings.TrimRight(line, " "))
			line = indent
		}
		line += word + " "
	}
	p.line(strings.TrimRight(line, " "))
}

func (p *printer) run(heading string, run fakegithub.Run, brief bool) {
	mark := map[string]string{"success": "✓", "neutral": "!", "failure": "✗"}[run.Conclusion]
	p.line("\n" + heading)
	p.line(fmt.Sprintf("  %s %s: %s", mark, run.Conclusion, run.Title))
	told := map[string]bool{}
	for _, annotation := range run.Annotations {
		if told[annotation.Title] { // one finding, on another line
			continue
		}
		told[annotation.Title] = true
		rule, _, _ := strings.Cut(annotation.Title, ":")
		p.line(fmt.Sprintf("    %s:%d  [%s]", annotation.Path, annotation.Line, rule))
		if !brief {
			for text := range strings.SplitSeq(annotation.Message, "\n\n") {
				p.paragraph("    ", text)
			}
		}
	}
}
