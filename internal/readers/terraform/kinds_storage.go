package terraform

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

func lowerTable(p *settings) {
	p.each("AttributeDefinitions", "attribute", func(p *settings) {
		p.set("AttributeName", "name")
		p.set("AttributeType", "type")
	})
	keySchema(p)
	p.each("GlobalSecondaryIndexes", "global_secondary_index", secondaryIndex)
	p.each("LocalSecondaryIndexes", "local_secondary_index", func(index *settings) {
		keyElement(index, "HASH", "hash_key", p.block.get("hash_key"))
		secondaryIndex(index)
	})
	p.in("TimeToLiveSpecification", "ttl", func(p *settings) { p.copy("attribute_name", "enabled") })
	p.at("StreamSpecification", "stream_enabled")
	if enabled := p.block.get("stream_enabled"); isFailed(enabled) {
		p.setValue("StreamSpecification", "stream_enabled", enabled)
	} else if p.from.flag("stream_enabled") {
		p.group("StreamSpecification", "stream_enabled", func(p *settings) { p.copy("stream_view_type") })
	}
}

func keySchema(p *settings) {
	keyElement(p, "HASH", "hash_key", p.block.get("hash_key"))
	keyElement(p, "RANGE", "range_key", p.block.get("range_key"))
	p.each("KeySchema", "key_schema", func(p *settings) { p.copy("attribute_name", "key_type") })
}

func keyElement(p *settings, keyType, word string, name cty.Value) {
	at := p.at("KeySchema", word)
	if text, isText := textOf(name); !name.IsNull() && (!isText || text != "") {
		p.add("KeySchema", yamlfile.NewMap(at, "AttributeName", p.node(at, name), "KeyType", keyType))
	}
}

func secondaryIndex(p *settings) {
	p.set("IndexName", "name")
	keySchema(p)
	p.group("Projection", "projection_type", projection)
}

func projection(p *settings) { p.copy("projection_type", "non_key_attributes") }

func lowerSeparateIndex(p *settings) {
	if !p.addTo(typeTable, p.block.get("table_name")) {
		return
	}
	p.each("AttributeDefinitions", "key_schema", func(p *settings) { p.copy("attribute_name", "attribute_type") })
	index := p.inner(p.block, p.at("GlobalSecondaryIndexes", "index_name"))
	index.copy("index_name")
	keySchema(index)
	index.in("Projection", "projection", projection)
	p.add("GlobalSecondaryIndexes", index.into)
}

func lowerStreamingDestination(p *settings) {
	if p.addTo(typeTable, p.block.get("table_name")) {
		p.group("KinesisStreamSpecification", "stream_arn", func(p *settings) { p.copy("stream_arn") })
	}
}

func lowerBucket(p *settings) {
	p.in("VersioningConfiguration", "versioning", func(p *settings) {
		if enabled, _ := p.from.scope.primitive(p.block.at, p.block.get("enabled"), cty.Bool).Unmark(); enabled.RawEquals(cty.True) {
			p.setValue("Status", "enabled", cty.StringVal("Enabled"))
		}
	})
	p.ownPolicy("AWS::S3::BucketPolicy", "Bucket")
	p.words["NotificationConfiguration"] = "aws_s3_bucket_notification"
}

// addToBucket declares a bucket from elsewhere by its name, since what is set on it here is what work meets.
func (p *settings) addToBucket() bool {
	bucket := p.block.get("bucket")
	if name, ok := textOf(bucket); ok && p.l.byName[physical{typeBucket, name}] == nil {
		outside := p.l.settingsOf(p.from)
		outside.declare(name, typeBucket)
		outside.setValue("BucketName", "bucket", bucket)
		outside.marks[assumption("the bucket "+name+" is not in the stack, so a stand-in takes its place")] = struct{}{}
		p.l.byName[physical{typeBucket, name}] = outside.declaration
	}
	return p.addTo(typeBucket, bucket)
}

func lowerVersioning(p *settings) {
	if p.addToBucket() {
		p.in("VersioningConfiguration", "versioning_configuration", func(p *settings) { p.copy("status") })
	}
}

func lowerNotification(p *settings) {
	if !p.addToBucket() {
		return
	}
	p.group("NotificationConfiguration", "", func(p *settings) {
		notifications(p, "LambdaConfigurations", "lambda_function", "Function")
		notifications(p, "QueueConfigurations", "queue", "Queue")
		notifications(p, "TopicConfigurations", "topic", "Topic")
		if at := p.at("EventBridgeConfiguration", "eventbridge"); p.from.flag("eventbridge") {
			p.put("EventBridgeConfiguration", yamlfile.NewMap(at, "EventBridgeEnabled", yamlfile.NewBool(at, true)))
		}
	})
}

// notifications makes one entry for each event, as the schema has them.
func notifications(p *settings, property, word, target string) {
	entries := p.nested(property, word, func(p *settings) {
		p.set(target, word+"_arn")
		p.set("Event", "events")
		var rules []*node
		for _, part := range []string{"prefix", "suffix"} {
			at := p.at("Filter", "filter_"+part)
			if value := p.node(at, p.block.get("filter_"+part)); value != nil {
				rules = append(rules, yamlfile.NewMap(at, "Name", part, "Value", value))
			}
		}
		if len(rules) > 0 {
			at := rules[0]
			p.put("Filter", yamlfile.NewMap(at, "S3Key", yamlfile.NewMap(at, "Rules", yamlfile.NewList(at, rules...))))
		}
	})
	for _, entry := range entries {
		if entry.Get("Event") == nil {
			p.add(property, entry)
		}
		for _, event := range entry.Get("Event").Elements() {
			p.add(property, yamlfile.With(entry, entry, "Event", event))
		}
	}
}
