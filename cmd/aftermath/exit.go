package main

import (
	"fmt"

	"github.com/aftermath/aftermath/ledger"
)

const (
	exitPass = iota
	exitFindings
	// exitBadInput is for any error that is not an exitError.
	exitBadInput
	exitInconclusive
)

// exitError ends the command with a code. Its cause is nil when all has been said.
type exitError struct {
	code  int
	cause error
}

func (e *exitError) Error() string { return fmt.Sprintf("exit %d: %v", e.code, e.cause) }

// harnessFailure marks an error that is not the user's. It keeps nil as it is.
func harnessFailure(err error) error {
	if err == nil {
		return nil
	}
	return &exitError{exitInconclusive, err}
}

// exitFor is nil for a pass.
func exitFor(verdict ledger.Verdict) error {
	switch verdict {
	case ledger.Pass:
		return nil
	case ledger.Fail:
		return &exitError{code: exitFindings}
	}
	return &exitError{code: exitInconclusive}
}
