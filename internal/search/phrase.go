package search

import (
	"regexp"
	"strings"
)

const quotes = "\"'`‘’“”"

// phrase is a query without what surrounds a name in a report, a manifest or a kubectl command.
type phrase struct {
	// text is the rest, with one space between its words.
	text, namespace, cluster string
	// command is set if it was a kubectl command.
	command bool
}

var (
	// leadIn matches "kubectl get", and a label such as "name:" or "1 new collision:".
	leadIn = regexp.MustCompile(`^(kubectl\s+\w+|.*:)\s+`)
	// trailer matches what follows a finding's title in a text report.
	trailer       = regexp.MustCompile(`(?:\s+on\s+(\S+))?(?:\s+\[[a-z-]+\])?$`)
	namespaceFlag = regexp.MustCompile(`(?:^|\s)(?:--namespace[=\s]+(\S+)|-n[=\s]*(\S+)|-a\b|--all-namespaces\b)`)
)

// splitPhrase takes a text in lower case.
func splitPhrase(text string) phrase {
	var p phrase
	text = strings.Trim(text, quotes)
	if flag := namespaceFlag.FindStringSubmatch(text); flag != nil {
		p.namespace = strings.Trim(flag[1]+flag[2], quotes)
		text = strings.TrimSpace(strings.Replace(text, flag[0], "", 1))
	}
	ending := trailer.FindStringSubmatch(text)
	p.cluster = strings.Trim(ending[1], quotes)
	p.command = strings.HasPrefix(text, "kubectl ")
	words := strings.Fields(leadIn.ReplaceAllLiteralString(strings.TrimSuffix(text, ending[0]), ""))
	for i, word := range words {
		words[i] = strings.Trim(word, quotes+",;")
	}
	p.text = strings.Join(words, " ")
	return p
}

const (
	labelledHash  = `(?:tanka\.dev/environment|(?:tanka )?(?:environment )?hash)[=: "]+([0-9a-f]+)[….]*`
	shortenedHash = `([0-9a-f]+)(?:…|\.\.\.)`
)

var (
	markedHash = regexp.MustCompile(`^(?:` + labelledHash + `|` + shortenedHash + `)$`)
	portPhrase = regexp.MustCompile(`^(?:node ?)?port[=: ](\d+)$`)
	webAddress = regexp.MustCompile(`^https?://([^/:]+)(?::\d+)?(.*)$`)
	hostPort   = regexp.MustCompile(`^([\w*-]+(?:\.[\w-]+)+):\d+(/.*)?$`)
	serviceDNS = regexp.MustCompile(`^([\w-]+)\.([\w-]+)\.svc(?:\.cluster\.local)?$`)
)

func (q *Query) readPhrase(p phrase) {
	q.Cluster = p.cluster
	text := p.text
	if p.command && !strings.ContainsAny(text, "/ ") {
		q.doubt("the command names no object")
	}
	if found := markedHash.FindStringSubmatch(text); found != nil {
		q.add(reading{class: classHash, name: found[1] + found[2] + "*"})
		q.Meaning = "a Tanka hash that starts with " + code(found[1]+found[2])
		return
	}
	text = portPhrase.ReplaceAllString(text, "nodeport:$1")
	text = webAddress.ReplaceAllString(text, "route:$1$2")
	text = hostPort.ReplaceAllString(text, "$1$2")
	if found := serviceDNS.FindStringSubmatch(text); found != nil {
		q.readObject(classObject, []string{"service", found[2], found[1]})
		q.add(reading{class: classNamed, name: text})
		return
	}
	// A title has a space where an id has a slash, and so has a kubectl command.
	if kind, rest, spaced := strings.Cut(text, " "); spaced {
		q.readKindAndName(kind, rest, p.namespace)
		return
	}
	prefix, rest, found := strings.Cut(text, ":")
	read := found && q.readPrefixed(class(prefix), rest)
	if !read {
		q.readPath(text, p.namespace)
	}
}

func (q *Query) readKindAndName(kind, name, namespace string) {
	if strings.Contains(name, " ") || strings.Contains(kind, "/") {
		q.doubt("it is not one name")
		return
	}
	// "route" is also one of OpenShift's kinds.
	understood := q.readPrefixed(class(kind), name) && q.Doubt == ""
	meaning := q.Meaning
	q.readObject(classObject, inNamespace(strings.Split(kind+"/"+name, "/"), namespace))
	if understood {
		q.Meaning, q.Doubt = meaning, ""
	}
}
