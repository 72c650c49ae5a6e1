package dynamo

import (
	"cmp"
	"hash/crc32"

	"github.com/aftermath/aftermath/internal/dynamo/attr"
	"github.com/aftermath/aftermath/internal/dynamo/expr"
	"github.com/aftermath/aftermath/ledger"
)

const (
	maxPageBytes = 1 << 20
	maxSegments  = 1_000_000
)

// search is a query or a scan: one page of the rows in a span of an index.
type search struct {
	in         *input
	table      *table
	index      *index
	span       span
	filter     *expr.Condition
	projection *expr.Projection
}

func (r *Request) parseSearch() error {
	var in input
	if err := decode(r.body, &in); err != nil {
		return err
	}
	_, t, tableErr := r.addEntry(ledger.Read, &in)
	s, placeholders := &search{in: &in, table: t, span: everything}, in.placeholders()
	var keys expr.KeyCondition
	if r.operation == "Query" {
		if in.KeyConditionExpression == nil {
			return cmp.Or(tableErr, invalid("Either the KeyConditions or KeyConditionExpression parameter must be specified in the request."))
		}
		keys = placeholders.KeyCondition(in.KeyConditionExpression)
	}
	s.filter, s.projection = placeholders.Filter(in.FilterExpression), placeholders.Projection(in.ProjectionExpression)
	if err := cmp.Or(in.check(), in.checkPaging(), placeholders.Err(), tableErr); err != nil {
		return err
	}
	if err := s.chooseIndex(); err != nil {
		return err
	}
	if keys != nil {
		if err := s.narrow(keys); err != nil {
			return err
		}
	}
	r.mayLag = !in.ConsistentRead
	partition := s.span.low[0] // Empty for a scan, until it is resumed.
	r.run = func(options Options) (object, error) {
		x := s.index
		if options.Stale && r.mayLag {
			x = t.lagging(x, partition, r.store.now())
		}
		return s.page(x), nil
	}
	return cmp.Or(s.checkSelect(), s.resume())
}

func (in *input) checkPaging() error {
	switch {
	case in.Limit != nil && *in.Limit < 1:
		return violated("limit", "have value greater than or equal to 1")
	case (in.Segment == nil) != (in.TotalSegments == nil):
		return invalid("The Segment and TotalSegments parameters must be given together")
	case in.Segment != nil && (*in.Segment < 0 || *in.Segment >= *in.TotalSegments || *in.TotalSegments > maxSegments):
		return invalid("The Segment parameter is zero-based and must be less than parameter TotalSegments, which is at most %d", maxSegments)
	}
	return nil
}

func (s *search) chooseIndex() error {
	if s.index = s.table.primary; s.in.IndexName != "" {
		s.index = s.table.index(s.in.IndexName)
	}
	switch {
	case s.index == nil:
		return invalid("The table does not have the specified index: %s", s.in.IndexName)
	case s.index.Global && s.in.ConsistentRead:
		return invalid("Consistent reads are not supported on global secondary indexes") // DDB-10
	}
	return nil
}

func (s *search) checkSelect() error {
	x, selected := s.index, s.in.Select
	switch {
	case selected != "" && (selected == "SPECIFIC_ATTRIBUTES") != (s.projection != nil):
		return invalid("Select must be SPECIFIC_ATTRIBUTES if and only if there is a ProjectionExpression; Select: %s", selected)
	case selected == "ALL_PROJECTED_ATTRIBUTES" && x.Name == "":
		return invalid("ALL_PROJECTED_ATTRIBUTES can be used only when Querying using an IndexName")
	case selected == "ALL_ATTRIBUTES" && x.Global && !x.projectsAll():
		return invalidParameter("Select type ALL_ATTRIBUTES is not supported for global secondary index %s because its projection type is not ALL", x.Name)
	}
	for _, name := range s.projection.Attributes() {
		if x.Global && !x.projects(name) {
			return invalidParameter("Global secondary index %s does not project [%s]", x.Name, name)
		}
	}
	return oneOf("select", selected, "SPECIFIC_ATTRIBUTES", "COUNT", "ALL_ATTRIBUTES", "ALL_PROJECTED_ATTRIBUTES")
}

func (s *search) inSegment(at position) bool {
	return s.in.Segment == nil || int(crc32.ChecksumIEEE([]byte(at[0]))%uint32(*s.in.TotalSegments)) == *s.in.Segment
}

// page reads from x, which is the search's index or a replica of it.
func (s *search) page(x *index) object {
	response, items := object{}, []attr.Item{}
	scanned, size := 0, 0
	s.span.walk(x, func(r *row) bool {
		if !s.inSegment(r.at) {
			return true
		}
		projected := x.project(r.item)
		scanned++
		size += projected.Size()
		// A local index can fetch from the table what it does not project.
		visible := r.item
		if x.Global {
			visible = projected
		}
		switch {
		case !s.filter.Holds(visible):
		case s.projection != nil || s.in.Select == "ALL_ATTRIBUTES":
			items = append(items, s.projection.Apply(visible))
		default:
			items = append(items, projected)
		}
		// A full page has a LastEvaluatedKey even when nothing follows it.
		full := size >= maxPageBytes || s.in.Limit != nil && scanned == *s.in.Limit
		if full {
			response["LastEvaluatedKey"] = x.key(r.item)
		}
		return !full
	})
	response["Count"], response["ScannedCount"] = len(items), scanned
	if s.in.Select != "COUNT" {
		response["Items"] = items
	}
	m := meter{reporting: s.in.reporting}
	m.read(s.table, s.index, size, s.in.ConsistentRead)
	return m.reportOne(response)
}
