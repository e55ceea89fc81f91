// Package docs checks that every mention of a page leads somewhere.
package docs

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

var (
	code    = regexp.MustCompile("(?s)```.*?```")
	link    = regexp.MustCompile(`\]\(([^):\s]+)\)|(?:src|href)="([^":\s]+)"`)
	heading = regexp.MustCompile(`(?m)^#+ +(.*)$`)
	// inCode finds a page that a comment or an error message names.
	inCode      = regexp.MustCompile(`(?:^|[^\w/])(docs/[\w/-]+\.md(?:#[\w-]+)?)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	sources     = []string{".go", ".py", ".js", ".yaml", ".mk", ".tmpl", ".toml", ".html"}
)

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	tree, count := os.DirFS(needs.Root()), 0
	follow := func(from, target string) {
		count++
		name, anchor, _ := strings.Cut(target, "#")
		if _, err := fs.Stat(tree, name); err != nil {
			t.Errorf("%s points to %s, which does not exist", from, name)
		} else if anchor != "" && !slices.Contains(anchorsOf(read(t, tree, name)), anchor) {
			t.Errorf("%s points to %s, and that page has no such heading", from, target)
		}
	}
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (slices.Contains([]string{"build", "dist", "node_modules"}, entry.Name()) || name != "." && name != ".ci" && entry.Name()[0] == '.'):
			return fs.SkipDir
		case path.Ext(name) == ".md":
			for _, found := range link.FindAllStringSubmatch(code.ReplaceAllString(read(t, tree, name), ""), -1) {
				if target := found[1] + found[2]; target[0] == '#' {
					follow(name, name+target)
				} else {
					follow(name, path.Join(path.Dir(name), target))
				}
			}
		case slices.Contains(sources, path.Ext(name)):
			for _, found := range inCode.FindAllStringSubmatch(read(t, tree, name), -1) {
				follow(name, found[1])
			}
		}
		return nil
	})
	if err != nil || count < 50 {
		t.Errorf("followed %d links, with error %v", count, err)
	}
}

func read(t *testing.T, tree fs.FS, name string) string {
	text, err := fs.ReadFile(tree, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// anchorsOf names a page's headings as GitHub does.
func anchorsOf(page string) (anchors []string) {
	for _, found := range heading.FindAllStringSubmatch(code.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return anchors
}
