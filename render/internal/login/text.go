package login

import "regexp"

// urlInText matches a URL from the end of its scheme. It may have lost a slash on its way through a file system.
var urlInText = regexp.MustCompile(`\w:/[^\s"'` + "`" + `]+`)

// StripAll is Strip for each URL in a message.
func StripAll(text string) string { return urlInText.ReplaceAllStringFunc(text, Strip) }
