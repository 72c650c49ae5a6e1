package dynamo

import (
	"cmp"
	"maps"
	"slices"

	"github.com/aftermath/aftermath/stack"
)

func (r *Request) parseCreateTable() error {
	var in tableInput
	if err := decode(r.body, &in); err != nil {
		return err
	}
	key, err := in.key(in.KeySchema)
	if err := cmp.Or(checkName("tableName", in.TableName), err, in.check(), in.checkSupported()); err != nil {
		return err
	}
	t := newTable(stack.Table{Resource: stack.Resource{ID: in.TableName}, Key: key}, r.store.now())
	t.settings = in.settings
	for i, definition := range slices.Concat(in.GlobalSecondaryIndexes, in.LocalSecondaryIndexes) {
		x, err := in.index(t, definition, i < len(in.GlobalSecondaryIndexes))
		if err != nil {
			return err
		}
		t.addIndex(x)
	}
	if len(t.attributeDefinitions()) != len(in.AttributeDefinitions) {
		return invalidParameter("Number of attributes in KeySchema does not exactly match number of attributes defined in AttributeDefinitions")
	}
	r.run = func(Options) (object, error) {
		if r.store.tables[t.Name] != nil {
			return nil, &failure{code: "ResourceInUseException", message: "Table already exists: " + t.Name}
		}
		r.store.tables[t.Name] = t
		r.store.generation++
		return object{"TableDescription": t.describe("ACTIVE")}, nil
	}
	return nil
}

// onTable parses an operation on a table that exists.
func (r *Request) onTable(run func(*table, *tableInput) (object, error)) error {
	var in tableInput
	if err := decode(r.body, &in); err != nil {
		return err
	}
	t, err := r.store.table(in.TableName)
	r.run = func(Options) (object, error) { return run(t, &in) }
	return cmp.Or(err, in.checkSupported())
}

func (r *Request) parseDescribeTable() error {
	return r.onTable(func(t *table, _ *tableInput) (object, error) {
		return object{"Table": t.describe("ACTIVE")}, nil
	})
}

func (r *Request) parseDeleteTable() error {
	return r.onTable(func(t *table, _ *tableInput) (object, error) {
		if t.settings.protected() {
			return nil, invalid("Resource cannot be deleted as it is currently protected against deletion. Disable deletion protection first.")
		}
		delete(r.store.tables, t.Name)
		r.store.generation++
		return object{"TableDescription": t.describe("DELETING")}, nil
	})
}

func (r *Request) parseUpdateTable() error {
	return r.onTable(func(t *table, in *tableInput) (object, error) {
		// The changes go to a copy, so that one bad change leaves the table as it was.
		next := *t
		next.indexes = slices.Clone(t.indexes)
		next.settings = settings{
			BillingMode:               cmp.Or(in.BillingMode, t.settings.BillingMode),
			ProvisionedThroughput:     in.ProvisionedThroughput,
			DeletionProtectionEnabled: cmp.Or(in.DeletionProtectionEnabled, t.settings.DeletionProtectionEnabled),
		}
		if in.ProvisionedThroughput == nil && in.BillingMode != "PAY_PER_REQUEST" {
			next.settings.ProvisionedThroughput = t.settings.ProvisionedThroughput
		}
		if err := cmp.Or(next.settings.check(), in.updateIndexes(&next)); err != nil {
			return nil, err
		}
		*t = next
		r.store.generation++
		return object{"TableDescription": t.describe("ACTIVE")}, nil
	})
}

func (in *tableInput) updateIndexes(t *table) error {
	for _, change := range in.GlobalSecondaryIndexUpdates {
		if existing := cmp.Or(change.Update, change.Delete); existing != nil {
			x := t.index(existing.IndexName)
			if x == nil || !x.Global {
				return errNotFound
			}
			if change.Delete != nil {
				t.indexes = slices.DeleteFunc(t.indexes, func(other *index) bool { return other == x })
			}
		}
		if change.Create != nil {
			x, err := in.index(t, *change.Create, true)
			if err != nil {
				return err
			}
			t.addIndex(x)
		}
	}
	return nil
}

func (r *Request) parseListTables() error {
	const maxTableNames = 100
	in := struct {
		ExclusiveStartTableName string
		Limit                   int
	}{Limit: maxTableNames}
	if err := decode(r.body, &in); err != nil {
		return err
	}
	if in.Limit < 1 || in.Limit > maxTableNames {
		return violated("limit", "have a value from 1 to %d", maxTableNames)
	}
	r.run = func(Options) (object, error) {
		names := slices.AppendSeq([]string{}, maps.Keys(r.store.tables))
		names = slices.DeleteFunc(names, func(name string) bool { return name <= in.ExclusiveStartTableName })
		slices.Sort(names)
		if len(names) > in.Limit {
			return object{"TableNames": names[:in.Limit], "LastEvaluatedTableName": names[in.Limit-1]}, nil
		}
		return object{"TableNames": names}, nil
	}
	return nil
}

func (r *Request) parseDescribeTTL() error {
	return r.onTable(func(t *table, _ *tableInput) (object, error) {
		description := object{"TimeToLiveStatus": "DISABLED"}
		if t.TTLAttribute != "" {
			description = object{"TimeToLiveStatus": "ENABLED", "AttributeName": t.TTLAttribute}
		}
		return object{"TimeToLiveDescription": description}, nil
	})
}

func (r *Request) parseUpdateTTL() error {
	return r.onTable(func(t *table, in *tableInput) (object, error) {
		switch wanted := in.TimeToLiveSpecification; {
		case wanted.AttributeName == "":
			return nil, violated("timeToLiveSpecification.attributeName", "not be null")
		case wanted.Enabled && t.TTLAttribute != "":
			return nil, invalid("TimeToLive is already enabled")
		case wanted.Enabled:
			t.TTLAttribute = wanted.AttributeName
		case t.TTLAttribute != wanted.AttributeName:
			return nil, invalid("TimeToLive is not enabled on attribute %s", wanted.AttributeName)
		default:
			t.TTLAttribute = ""
		}
		return object{"TimeToLiveSpecification": in.TimeToLiveSpecification}, nil
	})
}
