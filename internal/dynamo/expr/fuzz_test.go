package expr_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/dynamo/attr"
	"github.com/aftermath/aftermath/internal/dynamo/expr"
)

func parseItem(text string) attr.Item {
	item, err := attr.ParsePlain([]byte(text))
	if err != nil {
		panic(err)
	}
	return item
}

func row() attr.Item {
	return parseItem(`{"n":2,"s":"abc","l":[1,{"x":[]}],"m":{"x":1,"y":null},"t":{"$set":["a","b"]}}`)
}

// placeholders defines those that text mentions, since an unused one is an error.
func placeholders(text string) *expr.Placeholders {
	var values attr.Item
	for name, value := range parseItem(`{":n":1,":s":"S",":l":[2],":t":{"$set":["a"]}}`) {
		if strings.Contains(text, name) {
			if values == nil {
				values = attr.Item{}
			}
			values[name] = value
		}
	}
	if strings.Contains(text, "#n") {
		return expr.NewPlaceholders(map[string]string{"#n": "n"}, values)
	}
	return expr.NewPlaceholders(nil, values)
}

// fuzz requires the seeds to be valid, so that the search starts inside the grammar.
func fuzz[T any](f *testing.F, parse func(*expr.Placeholders, *string) T, check func(g *WithT, text string, parsed T), seeds ...string) {
	for _, seed := range seeds {
		s := placeholders(seed)
		if parse(s, &seed); s.Err() != nil {
			f.Fatalf("%s: %v", seed, s.Err())
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s := placeholders(text)
		if parsed := parse(s, &text); s.Err() == nil {
			check(NewWithT(t), text, parsed)
		}
	})
}

// NOT turns any condition round, on a row and on no row.
func FuzzCondition(f *testing.F) {
	fuzz(f, (*expr.Placeholders).Condition, func(g *WithT, text string, condition *expr.Condition) {
		text = "NOT (attribute_exists(absent) OR " + text + ")"
		s := placeholders(text)
		negated := s.Condition(&text)
		if err := s.Err(); err != nil {
			g.Expect(err).To(MatchError(ContainSubstring("Expression size")))
			return
		}
		g.Expect(negated.Holds(row())).NotTo(Equal(condition.Holds(row())))
		g.Expect(negated.Holds(nil)).NotTo(Equal(condition.Holds(nil)))
	}, "#n > :n AND (s <> :s OR NOT contains(t, :s))", "size(l[1].x) BETWEEN :n AND n", "m.x IN (:n, :l, n)",
		"attribute_type(s, :s) and begins_with(s, :s) or attribute_not_exists(m.y)")
}

// An update leaves its input alone, and changes only the attributes that it says it does.
func FuzzUpdate(f *testing.F) {
	fuzz(f, (*expr.Placeholders).Update, func(g *WithT, _ string, update *expr.Update) {
		before := row()
		after, err := update.Apply(before)
		g.Expect(before).To(Equal(row()))
		if err != nil {
			return
		}
		for _, side := range []attr.Item{before, after, update.Targets(before), update.Targets(after)} {
			for name := range side {
				g.Expect(update.Changes(name) || attr.Equal(before[name], after[name])).To(BeTrue(), name)
			}
		}
	}, "SET #n = if_not_exists(n, :n) + :n, l[5] = m REMOVE l[0], m.x", "ADD n :n, u :t DELETE t :t", "set l[1].x = list_append(:l, l), k = (n - :n)")
}

// A projection only takes away.
func FuzzProjection(f *testing.F) {
	fuzz(f, (*expr.Placeholders).Projection, func(g *WithT, _ string, projection *expr.Projection) {
		picked := projection.Apply(row())
		g.Expect(picked.Validate()).To(Succeed())
		for name, value := range picked {
			g.Expect(projection.Attributes()).To(ContainElement(name))
			g.Expect(value.Size()).To(BeNumerically("<=", row()[name].Size()))
		}
	}, "#n, s", "l[1].x, l[0], m.y, absent[3].x")
}

// Each test of a key has as many values as its operator needs.
func FuzzKeyCondition(f *testing.F) {
	arity := map[string]int{"=": 1, "<": 1, "<=": 1, ">": 1, ">=": 1, "begins_with": 1, "BETWEEN": 2}
	fuzz(f, (*expr.Placeholders).KeyCondition, func(g *WithT, _ string, tests expr.KeyCondition) {
		g.Expect(tests).NotTo(BeEmpty())
		for _, test := range tests {
			g.Expect(arity).To(HaveKeyWithValue(test.Operator, len(test.Values)))
		}
	}, "s = :s AND #n BETWEEN :n AND :n", "(:n <= n) and begins_with(s, :s)")
}
