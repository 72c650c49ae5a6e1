package dynamo

import (
	"cmp"
	"slices"

	"github.com/aftermath/aftermath/internal/dynamo/attr"
	"github.com/aftermath/aftermath/stack"
)

type keyElement struct{ AttributeName, KeyType string }

type attributeDefinition struct{ AttributeName, AttributeType string }

type projection struct {
	ProjectionType   string
	NonKeyAttributes []string `json:",omitempty"`
}

type indexDefinition struct {
	IndexName  string
	KeySchema  []keyElement
	Projection projection
}

type throughput struct{ ReadCapacityUnits, WriteCapacityUnits int }

// settings are what DescribeTable gives back of a table besides its schema.
type settings struct {
	BillingMode               string
	ProvisionedThroughput     *throughput
	DeletionProtectionEnabled *bool
}

func (s settings) protected() bool {
	return s.DeletionProtectionEnabled != nil && *s.DeletionProtectionEnabled
}

func (s settings) check() error {
	switch onDemand := s.BillingMode == "PAY_PER_REQUEST"; {
	case onDemand && s.ProvisionedThroughput != nil:
		return invalidParameter("Neither ReadCapacityUnits nor WriteCapacityUnits can be specified when BillingMode is PAY_PER_REQUEST")
	case !onDemand && s.ProvisionedThroughput == nil:
		return invalidParameter("ReadCapacityUnits and WriteCapacityUnits must both be specified when BillingMode is PROVISIONED")
	}
	return oneOf("billingMode", s.BillingMode, "PROVISIONED", "PAY_PER_REQUEST")
}

// tableInput holds the parameters of the operations on a whole table.
type tableInput struct {
	TableName                   string
	AttributeDefinitions        []attributeDefinition
	KeySchema                   []keyElement
	GlobalSecondaryIndexes      []indexDefinition
	LocalSecondaryIndexes       []indexDefinition
	GlobalSecondaryIndexUpdates []struct{ Create, Update, Delete *indexDefinition }
	StreamSpecification         struct{ StreamEnabled bool }
	ReplicaUpdates              []any
	TimeToLiveSpecification     struct {
		AttributeName string
		Enabled       bool
	}
	settings
}

func (in *tableInput) checkSupported() error {
	switch {
	case in.StreamSpecification.StreamEnabled:
		return unsupported("DynamoDB Streams (StreamSpecification)")
	case in.ReplicaUpdates != nil:
		return unsupported("global tables (ReplicaUpdates)")
	}
	return nil
}

func (in *tableInput) key(schema []keyElement) (stack.Key, error) {
	var parts [2]stack.Attribute
	if err := checkCount("keySchema", len(schema), len(parts)); err != nil {
		return stack.Key{}, err
	}
	for i, element := range schema {
		at := slices.IndexFunc(in.AttributeDefinitions, func(d attributeDefinition) bool { return d.AttributeName == element.AttributeName })
		switch {
		case element.KeyType != []string{"HASH", "RANGE"}[i] || element.AttributeName == parts[0].Name:
			return stack.Key{}, invalid("Invalid KeySchema: it must be a HASH key, and then at most a RANGE key with another name")
		case at < 0:
			return stack.Key{}, invalidParameter("Some index key attributes are not defined in AttributeDefinitions. Keys: [%s]", element.AttributeName)
		case !attr.Type(in.AttributeDefinitions[at].AttributeType).IsOrdered():
			return stack.Key{}, violated("attributeDefinitions.member.attributeType", "satisfy enum value set: [B, N, S]")
		}
		parts[i] = stack.Attribute{Name: element.AttributeName, Type: in.AttributeDefinitions[at].AttributeType}
	}
	return stack.Key{Partition: parts[0], Sort: parts[1]}, nil
}

// index checks the definition of an index that t does not yet have.
func (in *tableInput) index(t *table, d indexDefinition, global bool) (stack.Index, error) {
	if global && len(d.KeySchema) > 2 {
		return stack.Index{}, unsupported("index keys of more than two attributes (%s)", d.IndexName)
	}
	key, err := in.key(d.KeySchema)
	kind := d.Projection.ProjectionType
	err = cmp.Or(err, checkName("indexName", d.IndexName), oneOf("projectionType", kind, "ALL", "INCLUDE", "KEYS_ONLY"))
	switch {
	case err != nil:
	case t.index(d.IndexName) != nil:
		err = invalidParameter("Duplicate index name: %s", d.IndexName)
	case kind == "" || (kind == "INCLUDE") != (len(d.Projection.NonKeyAttributes) > 0):
		err = invalidParameter("Index %s needs a ProjectionType, with NonKeyAttributes if and only if that is INCLUDE", d.IndexName)
	case !global && (key.Partition != t.Key.Partition || key.Sort.Name == "" || t.Key.Sort.Name == ""):
		err = invalidParameter("Local secondary index %s must have the table's hash key, and both must have a range key", d.IndexName)
	}
	return stack.Index{Name: d.IndexName, Key: key, Global: global, Projection: kind, Include: d.Projection.NonKeyAttributes}, err
}

func keySchema(key stack.Key) []keyElement {
	schema := []keyElement{{key.Partition.Name, "HASH"}}
	if key.Sort.Name != "" {
		schema = append(schema, keyElement{key.Sort.Name, "RANGE"})
	}
	return schema
}

func (t *table) attributeDefinitions() []attributeDefinition {
	var definitions []attributeDefinition
	for _, x := range append([]*index{t.primary}, t.indexes...) {
		for _, part := range x.parts {
			if d := (attributeDefinition{part.Name, part.Type}); part.Name != "" && !slices.Contains(definitions, d) {
				definitions = append(definitions, d)
			}
		}
	}
	return definitions
}

func (t *table) describe(status string) object {
	arn := arnPrefix + t.Name
	description := object{
		"TableName":                 t.Name,
		"TableArn":                  arn,
		"TableStatus":               status,
		"CreationDateTime":          t.created.Unix(),
		"KeySchema":                 keySchema(t.Key),
		"AttributeDefinitions":      t.attributeDefinitions(),
		"ItemCount":                 t.primary.rows.Len(),
		"BillingModeSummary":        object{"BillingMode": cmp.Or(t.settings.BillingMode, "PROVISIONED")},
		"ProvisionedThroughput":     cmp.Or(t.settings.ProvisionedThroughput, &throughput{}),
		"DeletionProtectionEnabled": t.settings.protected(),
	}
	for _, x := range t.indexes {
		described := object{
			"IndexName":  x.Name,
			"IndexArn":   arn + "/index/" + x.Name,
			"KeySchema":  keySchema(x.Key),
			"Projection": projection{cmp.Or(x.Projection, "ALL"), x.Include},
			"ItemCount":  x.rows.Len(),
		}
		if x.Global {
			described["IndexStatus"] = "ACTIVE"
		}
		group, _ := description[x.group()].([]object)
		description[x.group()] = append(group, described)
	}
	return description
}
