// Package dynamo is an in-memory DynamoDB that tells the journal what each call asked and changed.
package dynamo

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aftermath/aftermath/internal/change"
	"github.com/aftermath/aftermath/internal/dynamo/attr"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

// Store holds the tables of one run. Apart from ServeHTTP, it is for one goroutine at a time.
type Store struct {
	now func() time.Time
	// tables go by physical name.
	tables map[string]*table
	// generation counts changes of schema, after which a parsed request is out of date.
	generation int
	tokens     window[string, fingerprint]
	listener   change.Listener
	serving    sync.Mutex
}

// New returns a store with the given tables, all empty.
func New(tables []stack.Table, now func() time.Time) *Store {
	s := &Store{now: now, tables: make(map[string]*table, len(tables))}
	s.tokens.span = tokenLifetime
	for _, definition := range tables {
		t := newTable(definition, now())
		s.tables[t.Name] = t
	}
	return s
}

// Seed stores a row given as plain JSON. No read is stale enough to miss it.
func (s *Store) Seed(tableID string, plainJSONRow []byte) error {
	t, item, err := s.parseRow(tableID, plainJSONRow)
	if err == nil {
		t.set(t.primary.position(item), item)
	}
	return err
}

// SeedFrom gives a new store the rows of one with the same tables, which is no longer written. The two share their
// trees, so it costs the same for any number of rows. Many stores may seed from one at once.
func (s *Store) SeedFrom(seeded *Store) {
	seeded.serving.Lock() // Cloning a tree marks it as shared.
	defer seeded.serving.Unlock()
	for name, t := range s.tables {
		from := seeded.tables[name]
		t.primary.rows = from.primary.rows.Clone()
		for i, x := range t.indexes {
			x.rows = from.indexes[i].rows.Clone()
		}
	}
}

func (s *Store) parseRow(tableID string, plainJSONRow []byte) (*table, attr.Item, error) {
	t := s.tableByID(tableID)
	if t == nil {
		return nil, nil, fmt.Errorf("there is no table %s", tableID)
	}
	item, err := attr.ParsePlain(plainJSONRow)
	if err == nil {
		err = t.checkItem(item)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("a row of table %s: %w", tableID, err)
	}
	return t, item, nil
}

// Rows returns a table's rows as plain JSON, in key order.
func (s *Store) Rows(tableID string) []json.RawMessage {
	t := s.tableByID(tableID)
	if t == nil {
		return nil
	}
	rows := make([]json.RawMessage, 0, t.primary.rows.Len())
	t.primary.rows.Ascend(func(r *row) bool {
		rows = append(rows, plain.Marshal(r.item.Plain()))
		return true
	})
	return rows
}

// ExpireRows deletes every row whose time to live has passed (DDB-11). Until it is called, reads
// and writes see such rows (DDB-12).
func (s *Store) ExpireRows() {
	now := s.now()
	// DynamoDB leaves alone a time more than five years past.
	earliest := attr.NewNumber(fmt.Sprint(now.AddDate(-5, 0, 0).Unix()))
	latest := attr.NewNumber(fmt.Sprint(now.Unix()))
	for _, name := range slices.Sorted(maps.Keys(s.tables)) {
		t := s.tables[name]
		if t.TTLAttribute == "" {
			continue
		}
		t.primary.rows.Clone().Ascend(func(r *row) bool {
			expiry := r.item[t.TTLAttribute]
			if expiry.Type == attr.Number && attr.Compare(earliest, expiry) <= 0 && attr.Compare(expiry, latest) <= 0 {
				s.write(t, r.at, nil, true)
			}
			return true
		})
	}
}

func (s *Store) tableByID(id string) *table {
	for _, t := range s.tables {
		if t.ID == id {
			return t
		}
	}
	return nil
}

var (
	validName = regexp.MustCompile(`^[a-zA-Z0-9_.-]{3,255}$`)
	arnPrefix = stack.Table{}.ARN()
)

func checkName(parameter, name string) error {
	if !validName.MatchString(name) {
		return violated(parameter, "have length 3 to 255 and satisfy regular expression pattern: [a-zA-Z0-9_.-]+")
	}
	return nil
}

// table finds a table by its name or ARN.
func (s *Store) table(name string) (*table, error) {
	t := s.tables[strings.TrimPrefix(name, arnPrefix)]
	switch {
	case t != nil && t.Key.Partition.Name == "":
		return nil, unsupported("table %s without its key schema: define the table in the template", t.Name)
	case t != nil:
		return t, nil
	case strings.HasPrefix(name, "arn:") || validName.MatchString(name):
		return nil, errNotFound
	}
	return nil, checkName("tableName", name)
}

// resource is what the journal calls a table.
func (s *Store) resource(name string) string {
	if t := s.tables[strings.TrimPrefix(name, arnPrefix)]; t != nil {
		return t.ID
	}
	return name
}
