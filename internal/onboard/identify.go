package onboard

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// withPaths settles the work id by the names of the sample's fields, and by where a trial saw their values go.
func (a *app) withPaths(t trial) entry {
	e := t.last()
	sample := sealed(e.sample)
	var keys, written strings.Builder
	for _, w := range t.entries {
		if w.Class == ledger.Read || w.Class == ledger.Telemetry {
			continue
		}
		written.WriteString(w.Content + w.Resource)
		if keys.WriteString(w.Token); len(w.Increments) == 0 {
			keys.WriteString(w.Key)
		}
	}
	// first returns the first field whose value is in a text.
	first := func(paths []string, in *strings.Builder) string {
		const shortest = 3
		for _, path := range paths {
			if value := e.valueAt(path); len(value) >= shortest && strings.Contains(in.String(), value) {
				return path
			}
		}
		return ""
	}
	id := config.Propose(sample, "", false).ID
	if id == "" {
		free := slices.DeleteFunc(config.Paths(sample), func(path string) bool {
			steps := strings.Split(path, ".")
			isChoice := len(a.sourceOf(e.consumers).comparedWith(nameAt(steps))) > 0
			return isChoice || e.rule != nil && steps[0] != "detail" || config.ValueAt(sample, steps...).IsDecimal() || formattedText(e.valueAt(path))
		})
		// What a list holds names a part of the work.
		named := slices.DeleteFunc(slices.Clone(free), func(path string) bool { return !wholeID.MatchString(path) })
		id = cmp.Or(first(named, &written), first(free, &keys), first(free, &written))
	} else if first([]string{id}, &written) == "" {
		// An id that the handler never writes cannot be what it tells operations apart by.
		id = cmp.Or(first(config.OperationIDs(sample), &keys), id)
	}
	// What has a row before the work comes is an entity, such as the payee.
	isSeeded := func(path string) bool {
		return slices.ContainsFunc(t.seeds, func(s seed) bool { return strings.Contains(s.identity, encode(text(e.valueAt(path)))) })
	}
	if id != "" && isSeeded(id) {
		id = cmp.Or(first(slices.DeleteFunc(config.OperationIDs(sample), isSeeded), &written), id)
	}
	e.paths.ID = id
	e = e.identified()
	fifo := cmp.Or(a.stack.Queue(e.to), &stack.Queue{}).FIFO || cmp.Or(a.stack.Topic(e.to), &stack.Topic{}).FIFO
	e.paths = config.Propose(sealed(e.sample), e.paths.ID, fifo)
	// A token serves once. Items that shared one would stand in for each other, and hide that one was lost.
	for _, path := range config.Paths(sample) {
		if _, last := wordsAt(strings.Split(path, ".")); last == "token" && path != e.paths.ID && first([]string{path}, &keys) != "" {
			e.paths.Unique = appendNew(e.paths.Unique, path)
		}
	}
	return e
}

var wholeID = regexp.MustCompile(`(?i)^([^.\d][^.]*\.)*\w*id$`)

// formattedText is true of a value that would not survive being counted up, such as a date or a flag.
func formattedText(value string) bool {
	return value == "true" || value == "false" || isDate(value)
}

func isDate(value string) bool {
	return strings.HasPrefix(value, "20") && strings.Count(value, "-") >= 2
}
