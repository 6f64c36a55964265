package demo

import (
	"embed"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/dibs/dibs/app/internal/fakegithub"
)

// archives holds org.txtar, one past-*.txtar for each day on which its default branches changed, and one numbered
// archive for each pull request. The comment of those has lines of the form "key: value". A pull request's files are
// under pull/ and, for a second commit, then/. An empty file is a deletion.
//
//go:embed samples/*.txtar
var archives embed.FS

// sample is a pull request to open.
type sample struct {
	repo, title string
	files       fakegithub.Files
	// then describes a second commit, if there is one.
	then      string
	thenFiles fakegithub.Files
	// brief leaves the messages out of what is printed.
	brief bool
}

// readArchive returns an archive's comment, and its files by their first folder.
func readArchive(name string) (string, map[string]fakegithub.Files, error) {
	content, err := archives.ReadFile(name)
	if err != nil {
		return "", nil, err
	}
	archive := txtar.Parse([]byte(strings.ReplaceAll(string(content), "\r\n", "\n")))
	folders := map[string]fakegithub.Files{}
	for _, file := range archive.Files {
		folder, path, _ := strings.Cut(file.Name, "/")
		if folders[folder] == nil {
			folders[folder] = fakegithub.Files{}
		}
		if folders[folder][path] = string(file.Data); len(file.Data) == 0 {
			folders[folder][path] = fakegithub.Deleted
		}
	}
	return string(archive.Comment), folders, nil
}

func readSamples() ([]sample, error) {
	names, err := fs.Glob(archives, "samples/[0-9]*.txtar")
	if err != nil {
		return nil, err
	}
	var samples []sample
	for _, name := range names {
		comment, folders, err := readArchive(name)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
		header := headerOf(comment)
		samples = append(samples, sample{
			repo: header["repo"], title: header["title"], files: folders["pull"],
			then: header["then"], thenFiles: folders["then"], brief: header["brief"] != "",
		})
	}
	return samples, nil
}

func headerOf(comment string) map[string]string {
	header := map[string]string{}
	for line := range strings.Lines(comment) {
		key, value, _ := strings.Cut(line, ":")
		header[key] = strings.TrimSpace(value)
	}
	return header
}

// pastDay is what was pushed to the default branches some days ago, by repository.
type pastDay struct {
	daysAgo int
	pushes  map[string]fakegithub.Files
}

func readPast() ([]pastDay, error) {
	names, err := fs.Glob(archives, "samples/past-*.txtar")
	if err != nil {
		return nil, err
	}
	days := make([]pastDay, len(names))
	for i, name := range names {
		var comment string
		if comment, days[i].pushes, err = readArchive(name); err == nil {
			days[i].daysAgo, err = strconv.Atoi(headerOf(comment)["days ago"])
		}
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
	}
	return days, nil
}
