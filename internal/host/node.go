package host

import (
	"context"
	"errors"
)

func (p *Program) prepareNode(context.Context) error {
	return errors.New("the Node runtime is not supported; " + p.commandRemedy())
}
