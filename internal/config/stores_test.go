package config

import "testing"

const stores = `
Parameters: {LedgerStreamArn: {Type: String}}
Resources:
  Plain: {Type: AWS::Serverless::SimpleTable}
  Quiet: {Type: AWS::S3::Bucket}
  Files: {Type: AWS::S3::Bucket}
  Rows:
    Type: AWS::DynamoDB::Table
    Properties:
      KeySchema: [{AttributeName: pk}]
      AttributeDefinitions: [{AttributeName: pk, AttributeType: S}]
      StreamSpecification: {StreamViewType: NEW_IMAGE}
  Reader:
    Type: AWS::Serverless::Function
    Properties:
      Events:
        Rows: {Type: DynamoDB, Properties: {Stream: !GetAtt Rows.StreamArn, StartingPosition: LATEST}}
        Ledger: {Type: DynamoDB, Properties: {Stream: !Ref LedgerStreamArn, StartingPosition: LATEST}}
        Put: {Type: S3, Properties: {Bucket: !Ref Files, Events: "s3:ObjectCreated:*", Filter: {S3Key: {Rules: [{Name: prefix, Value: in+box}]}}}}
`

func storesWith(t *testing.T, config string) string {
	return files{"template.yaml": stores, FileName: config}.write(t)
}

func TestEachItemGetsARowOrObjectOfItsOwn(t *testing.T) {
	same(t, mustLoad(t, storesWith(t, "work: {to: Files, sample: {id: o-1}, id: id}")).Work[0].Key, "in box/o-1.json")
	same(t, mustLoad(t, storesWith(t, "work: {to: Rows, sample: {pk: ORDER#o-1, id: o-1}, id: id}")).Work[0].Unique, []string{})

	w := mustLoad(t, storesWith(t, "work: {to: Rows, sample: {pk: 17, id: o-1}, id: id}")).Work[0]
	same(t, []any{w.Unique, string(w.Sample)}, []any{[]string{"pk"}, `{"pk":"17","id":"o-1"}`})
}

func TestATableFromElsewhereTakesItsKeyFromTheConfig(t *testing.T) {
	const work = "work: {to: LedgerStreamArn, sample: {account: a-1, entry: 7}, id: entry}\n"
	for config, want := range map[string]string{
		work: "entry N",
		work + "externalTables: {LedgerStreamArn: {name: ledger, key: {partition: account, sort: 'entry:N'}}}": "account S",
	} {
		s := mustLoad(t, storesWith(t, config)).Stack
		table := s.Table(s.StreamMappings[len(s.StreamMappings)-1].Stream)
		same(t, table.Key.Partition.Name+" "+table.Key.Partition.Type+" "+table.StreamView, want+" NEW_AND_OLD_IMAGES")
	}
}

func TestWorkThatAStoreCannotTakeIsExplained(t *testing.T) {
	for work, want := range map[string]string{
		"to: Plain":                    "no function of the template reads a stream of the table Plain",
		"to: Quiet":                    "the bucket Quiet has no notification",
		"to: Rows":                     `this row lacks "pk"`,
		"to: Rows, key: o-1":           "only work that enters at a bucket has a key",
		"to: Files, key: in box/a.txt": `every item would overwrite the object "in box/a.txt"`,
		"to: Files, key: out/o-1":      `no notification of Files covers a put of "out/o-1": it has s3:ObjectCreated:* on "in box*"`,
	} {
		_, err := Load(storesWith(t, "work: {"+work+", sample: {id: o-1}, id: id}"))
		wantError(t, err, "aftermath.yaml:1: "+want)
	}
}
