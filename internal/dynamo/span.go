package dynamo

import (
	"strings"

	"github.com/aftermath/aftermath/internal/dynamo/attr"
	"github.com/aftermath/aftermath/internal/dynamo/expr"
)

// span is the rows strictly between two positions.
type span struct {
	low, high position
	backward  bool
}

var everything = span{high: position{past}}

func (s span) contains(x *index, at *position) bool {
	return x.compare(&s.low, at) < 0 && x.compare(at, &s.high) < 0
}

func (s span) walk(x *index, visit func(*row) bool) {
	start, iterate := s.low, x.rows.AscendGreaterOrEqual
	if s.backward {
		start, iterate = s.high, x.rows.DescendLessOrEqual
	}
	iterate(&row{at: start}, func(r *row) bool {
		return r.at == start || s.contains(x, &r.at) && visit(r)
	})
}

// narrow limits a search to what its key condition allows.
func (s *search) narrow(keys expr.KeyCondition) error {
	x := s.index
	partition, sort := keys[x.Key.Partition.Name], keys[x.Key.Sort.Name]
	switch {
	case partition.Operator == "":
		return invalid("Query condition missed key schema element: %s", x.Key.Partition.Name)
	case len(keys) == 2 && sort.Operator == "" && x.Key.Sort.Name != "":
		return invalid("Query condition missed key schema element: %s", x.Key.Sort.Name)
	case partition.Operator != "=" || len(keys) > 2 || len(keys) == 2 && sort.Operator == "":
		return invalid("Query key condition not supported")
	}
	for _, part := range x.parts[:2] {
		if s.filter.Reads(part.Name) {
			return invalid("Filter Expression can only contain non-primary key attributes: Primary key attribute: %s", part.Name)
		}
		for _, v := range keys[part.Name].Values {
			if v.Type != attr.Type(part.Type) {
				return invalidParameter("Condition parameter type does not match schema type")
			}
			if err := x.checkKeyValues(attr.Item{part.Name: v}); err != nil {
				return err
			}
		}
	}
	s.span = spanOf(partition.Values[0].Text, sort)
	s.span.backward = s.in.ScanIndexForward != nil && !*s.in.ScanIndexForward
	return nil
}

func spanOf(partition string, sort expr.KeyTest) span {
	before := func(text string) position { return position{partition, text, ahead} }
	after := func(text string) position { return position{partition, text, past} }
	s := span{low: position{partition, ahead}, high: position{partition, past}}
	if sort.Operator == "" {
		return s
	}
	first, last := sort.Values[0].Text, sort.Values[len(sort.Values)-1].Text
	switch sort.Operator {
	case "=", "BETWEEN":
		s.low, s.high = before(first), after(last)
	case "<":
		s.high = before(first)
	case "<=":
		s.high = after(first)
	case ">":
		s.low = after(first)
	case ">=":
		s.low = before(first)
	case "begins_with":
		s.low, s.high = before(first), after(first+strings.Repeat("\xff", maxSortKeyBytes))
	}
	return s
}

// resume moves the start of a search to its ExclusiveStartKey, which need not be a row's.
func (s *search) resume() error {
	key := s.in.ExclusiveStartKey
	if key == nil {
		return nil
	}
	if err := s.index.checkKey(key); err != nil {
		return invalid("The provided starting key is invalid: %s", err)
	}
	switch at := s.index.position(key); {
	case !s.span.contains(s.index, &at):
		return invalid("The provided starting key is outside query boundaries based on provided conditions")
	case !s.inSegment(at):
		return invalid("The provided starting key is invalid: it does not map to the provided Segment and TotalSegments values")
	case s.span.backward:
		s.span.high = at
	default:
		s.span.low = at
	}
	return nil
}
