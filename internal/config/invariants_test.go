package config

import (
	"strings"
	"testing"

	"github.com/aftermath/aftermath/stack"
)

const withInvariants = minimal + `tables: {Accounts: []}
invariants:
  - {name: some work, holds: size(items) > 0}
  - name: no account is overdrawn
    holds: tables.Accounts.all(a, a.balance >= 0)
`

func TestInvariantsKeepTheirLines(t *testing.T) {
	same(t, mustLoad(t, withConfig(withInvariants).write(t)).Invariants[1], stack.Invariant{
		Name: "no account is overdrawn", Holds: "tables.Accounts.all(a, a.balance >= 0)", File: FileName, Line: 9,
	})
}

func TestAnInvariantThatDoesNotCompileIsRefusedWithItsLine(t *testing.T) {
	for _, c := range []struct{ right, wrong, want string }{
		{">= 0", "=> 0", `:9: the invariant "no account is overdrawn" does not compile: Syntax error`},
		{"tables.Accounts", "tables.Account", `:9: the invariant "no account is overdrawn" does not compile: the work reaches no table`},
		{"no account is overdrawn", "some work", `:9: the invariant "some work" has the name of an earlier one`},
		{"name: some work", `name: " "`, `:7: the invariant " " needs a name`},
		{"    holds: tables", "    #", `needs a value for "holds"`},
	} {
		_, err := Load(withConfig(strings.Replace(withInvariants, c.right, c.wrong, 1)).write(t))
		wantError(t, err, c.want)
	}
}
