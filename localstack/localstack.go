// Package localstack is the backend that has real LocalStack deliver the work. Importing it makes
// AFTERMATH_BACKEND=localstack available:
//
//	import _ "github.com/aftermath/aftermath/localstack"
//
// LocalStack runs in a container unless AFTERMATH_LOCALSTACK_PYTHON or AFTERMATH_LOCALSTACK_ENDPOINT
// is set. See docs/backends.md.
package localstack

import (
	"context"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/localstack/internal/deploy"
	"github.com/aftermath/aftermath/localstack/internal/launch"
)

func init() {
	backend.Register(backend.LocalStack, func(ctx context.Context) (backend.Backend, error) {
		instance, err := launch.Open(ctx, launch.FromEnvironment())
		if err != nil {
			return nil, err
		}
		return deploy.NewBackend(instance.Conn, instance.Close), nil
	})
}
