package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/readers"
)

// chooseTemplate returns what a new config must name as its template: nothing if the folder has a plain
// one, and else the only template in or below it that has a consumer.
func chooseTemplate(dir string) (string, error) {
	_, notFound := readers.Find(dir)
	if notFound == nil {
		return "", nil
	}
	candidates := slices.DeleteFunc(readers.Search(dir), func(name string) bool { return !hasConsumer(filepath.Join(dir, name)) })
	switch len(candidates) {
	case 0:
		return "", notFound
	case 1:
		return candidates[0], nil
	}
	return "", &Error{File: dir, Msg: "several templates have consumers (" + strings.Join(shortened(candidates), ", ") + "): choose one with --template"}
}

func hasConsumer(path string) bool {
	t, err := readers.Read(path, readers.Options{})
	if err != nil {
		return false
	}
	s := t.Outline()
	return slices.ContainsFunc(entries(t), func(e entry) bool { return e.noun != "function" || isAsync(*s.Function(e.to)) })
}

func shortened(names []string) []string {
	const listed = 10
	if len(names) > listed {
		return append(slices.Clone(names[:listed]), "...")
	}
	return names
}
