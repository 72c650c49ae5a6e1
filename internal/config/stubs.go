package config

import (
	"github.com/aftermath/aftermath/internal/pattern"
	"github.com/aftermath/aftermath/stack"
)

func (l *loader) readStubs() error {
	for i, s := range l.file.Stubs {
		if err := l.checkStub(at("stubs", i), s); err != nil {
			return err
		}
		l.app.Stubs = append(l.app.Stubs, stack.Stub{
			Match: s.Match, When: s.When, After: s.After, Status: s.Status, Headers: texts(s.Headers), Body: s.Body,
		})
	}
	return nil
}

func (l *loader) checkStub(p keyPath, s stub) error {
	if err := l.checkMatch(p.and("match"), s.Match); err != nil {
		return err
	}
	if s.Status != 0 && (s.Status < 200 || s.Status > 599) {
		return l.errorAt(p.and("status"), "status must be from 200 to 599, not %d", s.Status)
	}
	if len(s.When) > 0 {
		if _, err := pattern.Compile(string(s.When)); err != nil {
			return l.errorAt(p.and("when"), "when is an event pattern, such as {card: [empty]}: %v", err)
		}
	}
	if s.After != "" {
		return l.checkMatch(p.and("after"), s.After)
	}
	return nil
}
