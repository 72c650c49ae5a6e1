package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

type service struct {
	Idempotency *yamlfile.Node `json:"idempotency,omitempty" jsonschema:"Where the host takes an idempotency key, or none."`
	Reads       []string       `json:"reads,omitempty" jsonschema:"Calls that change nothing, each as METHOD /path. * matches any text."`
	Notices     []string       `json:"notices,omitempty" jsonschema:"Calls that only tell someone, and are judged as e-mail is."`
}

type idempotency struct {
	Header   string        `json:"header,omitempty" jsonschema:"The header that holds the key."`
	Field    string        `json:"field,omitempty" jsonschema:"The dotted path of the key in the body."`
	For      time.Duration `json:"for,omitempty" jsonschema:"How long a key holds. By default, for ever."`
	Mismatch int           `json:"mismatch,omitempty" jsonschema:"The status for a known key with other parameters. By default, it gets the first answer."`
}

var (
	hostPattern = regexp.MustCompile(`^[a-z0-9*_.-]+(:[0-9*]+)?$`)
	callPattern = regexp.MustCompile(`^(GET|HEAD|POST|PUT|PATCH|DELETE|\*)\s+[/*][^\s?#]*$`)
)

func (l *loader) readServices() error {
	// The first that fits a host wins, so pay.example.com must come before *.example.com.
	hosts := sortedKeys(l.file.Services)
	slices.SortStableFunc(hosts, func(a, b string) int {
		return cmp.Or(strings.Count(a, "*")-strings.Count(b, "*"), len(b)-len(a))
	})
	for _, host := range hosts {
		given, p := l.file.Services[host], keyPath{"services", host}
		s := stack.Service{Host: strings.TrimSuffix(strings.ToLower(host), ":443"), Reads: given.Reads, Notices: given.Notices}
		if !hostPattern.MatchString(s.Host) {
			return l.errorAt(p, "a service is named by its host alone, as in pay.example.com, not %q", host)
		}
		for _, call := range slices.Concat(given.Reads, given.Notices) {
			if !callPattern.MatchString(call) {
				return l.errorAt(p, "reads and notices are a method and a path with no query, as in POST /v1/search, not %q", call)
			}
		}
		var err error
		if s.Idempotency, err = readIdempotency(given.Idempotency); err != nil {
			return err
		}
		l.app.Services = append(l.app.Services, s)
	}
	return nil
}

func readIdempotency(n *yamlfile.Node) (*stack.Idempotency, error) {
	switch {
	case n.Is(yamlfile.Null):
		return nil, nil
	case n.Scalar() == "none":
		return &stack.Idempotency{None: true}, nil
	case !n.Is(yamlfile.Map):
		return nil, n.Errorf("idempotency is none, or a map such as {header: X-Request-Key, for: 24h}, not %s", n.Describe())
	}
	var given idempotency
	if err := n.Decode(&given); err != nil {
		return nil, err
	}
	switch {
	case given == idempotency{}:
		return nil, n.Errorf("idempotency needs a header or a field; write none for a host that takes no key")
	case given.Header != "" && given.Field != "":
		return nil, n.Errorf("a key is in a header or in a field, not in both")
	case given.Header != "" && !httpguts.ValidHeaderFieldName(given.Header):
		return nil, n.ErrorAt([]string{"header"}, "%q cannot be the name of a header", given.Header)
	case given.For <= 0 && !n.Get("for").Is(yamlfile.Null):
		return nil, n.ErrorAt([]string{"for"}, "for must be more than 0s; leave it out for a key that holds for ever")
	case given.Mismatch != 0 && (given.Mismatch < 400 || given.Mismatch > 599):
		return nil, n.ErrorAt([]string{"mismatch"}, "mismatch must be a status from 400 to 599, not %d", given.Mismatch)
	}
	return &stack.Idempotency{Header: given.Header, Field: given.Field, For: given.For, Mismatch: given.Mismatch}, nil
}
