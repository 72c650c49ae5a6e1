package model

import (
	"net/url"
	"strings"
)

// Route returns the REST operation of a service that a request is, with the values of its path's labels, or nil.
// Where several fit, the one whose path says most wins.
func Route(service, method string, u *url.URL) (best *Operation, labels map[string]string) {
	path, mostSaid := strings.Trim(u.EscapedPath(), "/"), -1
	for _, api := range Service(service) {
		for _, operation := range api.Operations {
			if operation.Method != method {
				continue
			}
			pattern, query, _ := strings.Cut(operation.Path, "?")
			found, fits := matchPath(strings.Trim(pattern, "/"), path)
			if !fits || !hasQuery(u, query) {
				continue
			}
			said := len(path) + len(query)
			for _, value := range found {
				said -= len(value)
			}
			if said > mostSaid {
				best, labels, mostSaid = operation, found, said
			}
		}
	}
	for name, value := range labels {
		labels[name], _ = url.PathUnescape(value) // it came from EscapedPath
	}
	return best, labels
}

func hasQuery(u *url.URL, query string) bool {
	if query == "" {
		return true
	}
	wanted, _ := url.ParseQuery(query)
	given := u.Query()
	for name := range wanted {
		if !given.Has(name) || wanted.Get(name) != given.Get(name) {
			return false
		}
	}
	return true
}

func matchPath(pattern, path string) (labels map[string]string, fits bool) {
	literal, rest, labelled := strings.Cut(pattern, "{")
	if !labelled {
		return nil, pattern == path
	}
	path, fits = strings.CutPrefix(path, literal)
	if !fits {
		return nil, false
	}
	name, rest, _ := strings.Cut(rest, "}")
	name, greedy := strings.CutSuffix(name, "+")
	end := strings.IndexByte(path+"/", '/')
	if greedy {
		// What follows a greedy label is literal.
		end = len(path) - len(rest)
	}
	if end <= 0 {
		return nil, false
	}
	if labels, fits = matchPath(rest, path[end:]); fits && labels == nil {
		labels = map[string]string{}
	}
	if fits {
		labels[name] = path[:end]
	}
	return labels, fits
}
