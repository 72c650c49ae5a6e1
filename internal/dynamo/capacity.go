package dynamo

import (
	"cmp"
	"slices"

	"github.com/aftermath/aftermath/internal/dynamo/attr"
)

// reporting holds the parameters that ask what a request cost.
type reporting struct {
	ReturnConsumedCapacity      string
	ReturnItemCollectionMetrics string
}

func (r reporting) check() error {
	return cmp.Or(
		oneOf("returnConsumedCapacity", r.ReturnConsumedCapacity, "INDEXES", "TOTAL", "NONE"),
		oneOf("returnItemCollectionMetrics", r.ReturnItemCollectionMetrics, "SIZE", "NONE"))
}

const (
	readUnitBytes  = 4 << 10
	writeUnitBytes = 1 << 10
)

func units(size, unitBytes int) float64 { return float64(max(1, (size+unitBytes-1)/unitBytes)) }

// meter adds up the capacity that a request uses, and the item collections that it writes to.
type meter struct {
	reporting
	// transactional requests pay twice for the table's own rows.
	transactional bool
	tables        []*table
	used          map[*index]float64
	collections   map[string][]object
}

func (m *meter) wantsCapacity() bool { return cmp.Or(m.ReturnConsumedCapacity, "NONE") != "NONE" }

func (m *meter) charge(t *table, x *index, amount float64) {
	if !m.wantsCapacity() {
		return
	}
	if m.used == nil {
		m.used = map[*index]float64{}
	}
	if !slices.Contains(m.tables, t) {
		m.tables = append(m.tables, t)
	}
	if m.transactional && x == t.primary {
		amount *= 2
	}
	m.used[x] += amount
}

func (m *meter) read(t *table, x *index, size int, consistent bool) {
	amount := units(size, readUnitBytes)
	if !consistent {
		amount /= 2
	}
	m.charge(t, x, amount)
}

func (m *meter) write(w *write) {
	t := w.table
	if m.ReturnItemCollectionMetrics == "SIZE" && slices.ContainsFunc(t.indexes, func(x *index) bool { return !x.Global }) {
		if m.collections == nil {
			m.collections = map[string][]object{}
		}
		name := t.Key.Partition.Name
		m.collections[t.Name] = append(m.collections[t.Name],
			object{"ItemCollectionKey": attr.Item{name: w.key[name]}, "SizeEstimateRangeGB": []int{0, 1}})
	}
	if !m.wantsCapacity() {
		return
	}
	m.charge(t, t.primary, units(max(w.before.Size(), w.after.Size()), writeUnitBytes))
	for _, x := range t.indexes {
		before, after := x.project(w.before), x.project(w.after)
		if x.holds(before) && x.position(before) != x.position(after) {
			m.charge(t, x, units(before.Size(), writeUnitBytes))
		}
		if x.holds(after) && !attr.Equal(before.Value(), after.Value()) {
			m.charge(t, x, units(after.Size(), writeUnitBytes))
		}
	}
}

func (m *meter) capacity(t *table) object {
	total := m.used[t.primary]
	report := object{"TableName": t.Name}
	detailed := m.ReturnConsumedCapacity == "INDEXES"
	if detailed {
		report["Table"] = object{"CapacityUnits": total}
	}
	for _, x := range t.indexes {
		total += m.used[x]
		if detailed && m.used[x] > 0 {
			group, _ := report[x.group()].(object)
			if group == nil {
				group = object{}
			}
			group[x.Name], report[x.group()] = object{"CapacityUnits": m.used[x]}, group
		}
	}
	report["CapacityUnits"] = total
	return report
}

// reportOne adds the meter's figures to the response of an operation on one table.
func (m *meter) reportOne(response object) object {
	for _, t := range m.tables {
		response["ConsumedCapacity"] = m.capacity(t)
	}
	for _, collections := range m.collections {
		response["ItemCollectionMetrics"] = collections[0]
	}
	return response
}

// reportEach adds them to the response of a batch or transaction.
func (m *meter) reportEach(response object) object {
	var reports []object
	for _, t := range m.tables {
		reports = append(reports, m.capacity(t))
		response["ConsumedCapacity"] = reports
	}
	if m.collections != nil {
		response["ItemCollectionMetrics"] = m.collections
	}
	return response
}
