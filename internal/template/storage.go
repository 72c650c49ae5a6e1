package template

import (
	"cmp"
	"strings"

	"github.com/aftermath/aftermath/stack"
)

// attributeTypes holds DynamoDB's spellings and SimpleTable's.
var attributeTypes = map[string]string{"S": "S", "N": "N", "B": "B", "String": "S", "Number": "N", "Binary": "B"}

func buildTable(p props) {
	table := &stack.Table{Resource: p.base()}
	p.built = table
	p.checkKeys("AttributeDefinitions", "GlobalSecondaryIndexes", "KeySchema", "LocalSecondaryIndexes", "StreamSpecification",
		"TableName", "TimeToLiveSpecification")
	types := map[string]string{}
	for _, definition := range p.each("AttributeDefinitions") {
		types[definition.text("AttributeName")] = attributeTypes[definition.text("AttributeType")]
	}
	table.Key, table.StreamView = p.key(types), p.streamView()
	for _, kind := range []string{"LocalSecondaryIndexes", "GlobalSecondaryIndexes"} {
		for _, index := range p.each(kind) {
			projection := index.in("Projection")
			table.Indexes = append(table.Indexes, stack.Index{
				Name: index.required("IndexName"), Key: index.key(types), Global: strings.HasPrefix(kind, "Global"),
				Projection: cmp.Or(projection.text("ProjectionType"), "KEYS_ONLY"), Include: projection.texts("NonKeyAttributes"),
			})
		}
	}
	if ttl := p.in("TimeToLiveSpecification"); ttl.flag("Enabled", false) {
		table.TTLAttribute = ttl.text("AttributeName")
	}
	if stream := p.in("KinesisStreamSpecification").text("StreamArn"); stream != "" {
		p.edges = append(p.edges, "changes to the table "+p.id+" go on to "+p.t.describe(stream))
	}
}

func (p props) key(types map[string]string) stack.Key {
	var key stack.Key
	for _, element := range p.each("KeySchema") {
		name := element.required("AttributeName")
		if types[name] == "" {
			p.t.fail(element.node, "the key attribute %q of %s needs an entry in AttributeDefinitions, of type S, N or B", name, p.id)
		}
		part := &key.Partition
		if element.text("KeyType") == "RANGE" {
			part = &key.Sort
		}
		if part.Name != "" {
			p.t.trace.assume("a key of " + p.id + " has several attributes, and only " + part.Name + " is modelled")
			continue
		}
		*part = stack.Attribute{Name: name, Type: types[name]}
	}
	if key.Partition.Name == "" {
		p.t.fail(p.at, "%s needs a KeySchema with a HASH key", p.id)
	}
	return key
}

func buildBucket(p props) {
	p.built = &stack.Bucket{Resource: p.base(), Versioned: p.in("VersioningConfiguration").text("Status") == "Enabled"}
}
