package fetch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"

	"github.com/dibs/dibs/internal/manifest"
)

// maxParsed bounds the YAML that is decoded at once, which takes some twenty times its size in memory.
const maxParsed = 16 << 20

// release is a chart version in a repository's index.yaml.
type release struct {
	Version string
	Digest  string
	URLs    []string
}

// releases lists the versions of one chart. An index can be a hundred megabytes, so only that chart's part is decoded.
func releases(index []byte, chart string) ([]release, error) {
	unreadable := invalid("its index.yaml is not a chart repository's index")
	index, err := manifest.Text(index)
	if err != nil {
		return nil, unreadable
	}
	var whole struct{ Entries map[string][]release }
	if bytes.HasPrefix(bytes.TrimSpace(index), []byte("{")) && json.Unmarshal(index, &whole) == nil && whole.Entries != nil {
		return whole.Entries[chart], nil
	}
	if part := chartPart(index, chart); part != nil && len(part) <= maxParsed && yaml.Unmarshal(part, &whole.Entries) == nil {
		if found, ok := whole.Entries[chart]; ok {
			return found, nil
		}
	}
	// Anchors and flow style defeat cutting by indentation.
	switch whole.Entries = nil; {
	case len(index) > maxParsed && !bytes.Contains(index, []byte(" "+chart+":")):
		return nil, nil
	case len(index) > maxParsed:
		return nil, invalid("its index.yaml is very large, and is not laid out as `helm repo index` writes it")
	case yaml.Unmarshal(index, &whole) != nil || whole.Entries == nil:
		return nil, unreadable
	}
	return whole.Entries[chart], nil
}

// chartPart cuts a chart's key and versions out of the top-level entries, or returns nil.
func chartPart(index []byte, chart string) []byte {
	inEntries, column, start, offset := false, 0, -1, 0
	for line := range bytes.Lines(index) {
		at := offset
		offset += len(line)
		text := bytes.TrimLeft(line, " ")
		indent := len(line) - len(text)
		if column > 0 && indent > column {
			continue
		}
		if text = bytes.TrimSpace(text); len(text) == 0 || text[0] == '#' || text[0] == '-' && (len(text) == 1 || text[1] == ' ') {
			continue
		}
		switch {
		case start >= 0:
			return index[start:at]
		case indent == 0:
			inEntries, column = string(text) == "entries:", 0
		case inEntries:
			column = indent
			if key, ok := bytes.CutSuffix(text, []byte(":")); ok && string(bytes.Trim(key, `"'`)) == chart {
				start = at
			}
		}
	}
	if start < 0 {
		return nil
	}
	return index[start:]
}

// isExact reports whether text names one release, such as 1.2.3 or v1.2.3-rc.1.
func isExact(text string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(text, "v"))
	return err == nil
}

// highest returns the highest version in a range. An empty range holds every stable version.
func highest(versions []string, within string) (string, error) {
	constraint, err := semver.NewConstraint(cmp.Or(within, "*"))
	if err != nil {
		return "", invalid(fmt.Sprintf("%q is neither a published version nor a range", within))
	}
	var best *semver.Version
	for _, text := range slices.Sorted(slices.Values(versions)) {
		if version, err := semver.NewVersion(text); err == nil && constraint.Check(version) && (best == nil || !version.LessThan(best)) {
			best = version
		}
	}
	if best == nil {
		return "", invalid("no published version matches")
	}
	return best.Original(), nil
}
