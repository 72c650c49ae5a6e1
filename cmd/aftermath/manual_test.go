package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func readPages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("../../docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

func TestEveryCommandInTheManualParses(t *testing.T) {
	command := regexp.MustCompile("(?m)(?:^[ $-]*|`)aftermath ([a-z-][^`#|&\n\\\\]*)")
	placeholder := regexp.MustCompile(`^[A-Z]+$|\$`)
	seen := 0
	for path, text := range readPages(t) {
		for _, match := range command.FindAllStringSubmatch(text, -1) {
			args := strings.Fields(match[1])
			root := newRootCommand()
			root.InitDefaultCompletionCmd()
			cmd, rest, err := root.Find(args)
			if err != nil {
				t.Errorf("%s: aftermath %s: %v", path, match[1], err)
				continue
			}
			cmd.InitDefaultVersionFlag()
			cmd.InitDefaultHelpFlag()
			if err := cmd.ParseFlags(rest); err != nil && !strings.Contains(err.Error(), "needs an argument") && !placeholder.MatchString(args[len(args)-1]) {
				t.Errorf("%s: aftermath %s: %v", path, match[1], err)
			}
			seen++
		}
	}
	if seen < 20 {
		t.Errorf("found only %d commands", seen)
	}
}

func TestEveryCommandAndFlagIsInTheManual(t *testing.T) {
	var manual string
	for _, text := range readPages(t) {
		manual += text
	}
	for _, cmd := range newRootCommand().Commands() {
		if !strings.Contains(manual, "aftermath "+cmd.Name()) {
			t.Errorf("the manual lacks %s", cmd.Name())
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !strings.Contains(manual, "--"+f.Name) {
				t.Errorf("the manual lacks --%s of %s", f.Name, cmd.Name())
			}
		})
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	link, pages := regexp.MustCompile(`\]\(([^):#]*)(?:#([^):]*))?\)`), readPages(t)
	code := regexp.MustCompile("(?s)```.*?```")
	for path, text := range pages {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			target, anchor := path, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if anchor != "" && !slices.Contains(anchorsOf(pages[target]), anchor) {
				t.Errorf("%s: %s has no heading for #%s", path, target, anchor)
			}
		}
	}
}

// anchorsOf names a page's headings as GitHub does.
func anchorsOf(page string) (anchors []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}
