package aftermath

import (
	"net/http"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/embedded"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/stack"
)

const defaultSeed = 1

// Option changes how Start or Search does its work. One that is meant for the other fails the spec.
type Option struct {
	name string
	// only is the function that takes it, or empty for both.
	only  string
	apply func(*settings)
}

// Seed sets the seed behind the ids and choices of a run or a search. The default is 1.
func Seed(seed int64) Option { return Option{"Seed", "", func(s *settings) { s.Seed = seed }} }

// Concurrently lets up to n invocations of a run go on at once, as far as the stack's own limits
// allow. The default is one at a time, which keeps a story short.
func Concurrently(n int) Option {
	return Option{"Concurrently", "Start", func(s *settings) { s.Parallel = n }}
}

// ColdStarts gives every invocation of a run a new process (RT-12).
func ColdStarts() Option {
	return Option{"ColdStarts", "Start", func(s *settings) { s.ColdStarts = true }}
}

// Assuming makes a run take the other reading of rules that AWS leaves unspecified, such as EB-19.
func Assuming(rules ...string) Option {
	return Option{"Assuming", "Start", func(s *settings) { s.Choices.Alternatives = append(s.Choices.Alternatives, rules...) }}
}

// Serve lets a server of your own answer the plain HTTP calls to a host, where no stub matches. In host, * is any
// text. Each run, the clean ones too, gets a fresh handler from newHandler, which may be called from several goroutines.
func Serve(host string, newHandler func() http.Handler) Option {
	return Option{"Serve", "", func(s *settings) { s.servers = append(s.servers, stack.Server{Host: host, New: newHandler}) }}
}

// Scenarios limits a search to some of the gate's scenarios, as the command's --scenario does.
func Scenarios(names ...string) Option {
	return Option{"Scenarios", "Search", func(s *settings) { s.scenarios = append(s.scenarios, names...) }}
}

// Combinations sets how many seeded combinations of faults a search tries, as the command's --runs does.
func Combinations(n int) Option {
	return Option{"Combinations", "Search", func(s *settings) { s.combinations = &n }}
}

// Reproducing makes a search play only the run that a finding's repro token describes. It does what
// aftermath repro does, for a finding that needs the spec's own Go code, as that of an Invariant does.
func Reproducing(token string) Option {
	return Option{"Reproducing", "Search", func(s *settings) { s.token = &token }}
}

type settings struct {
	engine.Settings
	scenarios    []string
	combinations *int
	token        *string
	invariants   []goInvariant
	servers      []stack.Server
}

// withServers returns the app with the servers that the options gave.
func (s settings) withServers(app stack.App) stack.App {
	app.Servers = slices.Concat(s.servers, app.Servers)
	return app
}

// settingsFor applies the options that were given to a function.
func settingsFor(function string, options []Option) (settings, error) {
	s := settings{Settings: engine.Settings{Seed: defaultSeed}}
	for _, option := range options {
		if option.only != "" && option.only != function {
			return s, misuse("%s is an option of %s, not of %s", option.name, option.only, function)
		}
		if option.apply != nil {
			option.apply(&s)
		}
	}
	for _, rule := range s.Choices.Alternatives {
		if !slices.Contains(embedded.Alternatives, rule) {
			return s, misuse("%q has no other reading: choose from %s", rule, list(embedded.Alternatives))
		}
	}
	for _, server := range s.servers {
		if server.Host == "" || strings.Contains(server.Host, "/") || server.New == nil {
			return s, misuse("Serve takes a host, such as pay.example.com, and a function that makes a handler")
		}
	}
	switch {
	case s.token != nil && (s.scenarios != nil || s.combinations != nil):
		return s, misuse("Reproducing plays one run, so it takes neither Scenarios nor Combinations")
	case s.Parallel < 0:
		return s, misuse("Concurrently cannot take %d", s.Parallel)
	case s.combinations != nil && *s.combinations < 0:
		return s, misuse("Combinations cannot take %d", *s.combinations)
	}
	return s, nil
}
