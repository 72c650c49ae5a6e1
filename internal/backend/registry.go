package backend

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The names of the backends.
const (
	Embedded   = "embedded"
	LocalStack = "localstack"
)

var openers = map[string]func(context.Context) (Backend, error){}

// Register makes a backend available by name. Call it from an init function.
func Register(name string, open func(context.Context) (Backend, error)) { openers[name] = open }

// UnknownError says that no backend has that name.
type UnknownError struct {
	Name string
}

func (e *UnknownError) Error() string {
	if e.Name == LocalStack {
		return `the localstack backend is not linked in: import _ "github.com/aftermath/aftermath/localstack"`
	}
	return fmt.Sprintf("unknown backend %q: choose %s", e.Name, strings.Join(slices.Sorted(maps.Keys(openers)), " or "))
}

// Open starts the backend with that name.
func Open(ctx context.Context, name string) (Backend, error) {
	open, ok := openers[name]
	if !ok {
		return nil, &UnknownError{Name: name}
	}
	return open(ctx)
}
