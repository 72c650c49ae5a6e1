service: shop

provider:
  name: aws
  runtime: python3.11
  environment: {SHARED: all, REPLACED: provider}
  s3:
    scans: {name: shop-scans, versioningConfiguration: {Status: Enabled}}
  iam:
    role:
      statements:
        - {Effect: Allow, Action: dynamodb:PutItem, Resource: !GetAtt Ledger.Arn}

functions:
  take-order_v2:
    handler: app.take
    timeout: 20
    reservedConcurrency: 8
    environment: {REPLACED: own, LEDGER: !Ref Ledger, COUNT: 3}
    events:
      - sqs:
          arn: !GetAtt Orders.Arn
          batchSize: 20
          maximumBatchingWindow: 2
          maximumConcurrency: 4
          functionResponseType: ReportBatchItemFailures
          filterPatterns: [{body: {kind: [order]}}]
      - sqs: arn:aws:sqs:us-east-1:123456789012:partner-orders
      - sqs: {arn: !ImportValue late-orders-arn, enabled: false}
      - sqs:
          arn: {Fn::Join: [":", [arn, aws, sqs, !Ref AWS::Region, !Ref AWS::AccountId, joined]]}

  notify:
    handler: app.notify
    name: notifier
    memorySize: 256
    maximumRetryAttempts: 0
    maximumEventAge: 600
    onError: arn:aws:sns:us-east-1:123456789012:errors
    destinations:
      onSuccess: audit
      onFailure: {type: sqs, arn: !GetAtt Failed.Arn}
    events:
      - sns: paid
      - sns:
          topicName: refund-made
          filterPolicy: {kind: [full]}
          filterPolicyScope: MessageBody
          redrivePolicy: {deadLetterTargetRef: Failed}
      - sns: {arn: !Ref Alerts, topicName: alerts}
      - sns: arn:aws:sns:us-east-1:123456789012:partner

  audit:
    handler: app.audit
    provisionedConcurrency: 1
    destinations:
      onFailure: arn:aws:sqs:us-east-1:123456789012:audit-failures
    events:
      - http: GET audit
      - eventBridge:
          eventBus: shop-events
          pattern: {source: [shop], detail: {total: [{numeric: [">", 0]}]}}
          retryPolicy: {maximumRetryAttempts: 4, maximumEventAge: 120}
          deadLetterQueueArn: !GetAtt Failed.Arn
          inputTransformer: {inputPathsMap: {id: $.id}, inputTemplate: '{"id": <id>}'}
      - eventBridge: {pattern: {source: [aws.s3]}, input: {a: 1}, enabled: false}
      - cloudwatchEvent: {event: {source: [aws.ec2]}, inputPath: $.detail}

  a-function-whose-name-is-long-enough-to-be-hashed-in-rules:
    handler: app.long
    name: a-function-whose-name-is-long-enough-to-be-hashed-in-rule-names
    vpc: {securityGroupIds: [sg-1], subnetIds: [subnet-1]}
    events:
      - eventBridge: {eventBus: !Ref Own, pattern: {source: [own]}}

  project:
    handler: app.project
    events:
      - stream:
          type: dynamodb
          arn: !GetAtt Ledger.StreamArn
      - stream:
          type: kinesis
          arn: !GetAtt Clicks.Arn
          consumer: true
          batchSize: 50
          batchWindow: 3
          startingPosition: LATEST
          maximumRetryAttempts: 2
          maximumRecordAgeInSeconds: 300
          bisectBatchOnFunctionError: true
          parallelizationFactor: 2
          functionResponseType: ReportBatchItemFailures
          destinations:
            onFailure: {type: sqs, arn: !GetAtt Failed.Arn}
      - stream: arn:aws:kinesis:us-east-1:123456789012:stream/partner-clicks

  scan:
    handler: app.scan
    role: Narrow
    events:
      - s3: shop-uploads
      - s3: {bucket: scans, event: "s3:ObjectRemoved:*", rules: [{prefix: in/}, {suffix: .pdf}]}

  nightly:
    handler: app.nightly
    events:
      - schedule: rate(1 day)

resources:
  Resources:
    Orders: {Type: AWS::SQS::Queue, Properties: {VisibilityTimeout: 122}}
    Failed: {Type: AWS::SQS::Queue}
    Alerts: {Type: AWS::SNS::Topic}
    Own: {Type: AWS::Events::EventBus, Properties: {Name: own}}
    Clicks: {Type: AWS::Kinesis::Stream, Properties: {ShardCount: 2}}
    Narrow: {Type: AWS::IAM::Role, Properties: {AssumeRolePolicyDocument: {}}}
    Ledger:
      Type: AWS::DynamoDB::Table
      Properties:
        AttributeDefinitions: [{AttributeName: id, AttributeType: S}]
        KeySchema: [{AttributeName: id, KeyType: HASH}]
        StreamSpecification: {StreamViewType: NEW_IMAGE}
    NightlyLambdaFunction:
      Properties: {Environment: {Variables: {MERGED: !Ref NightlyLogGroup}}}
  extensions:
    ScanLambdaFunction:
      Properties: {Timeout: 45, Environment: {Variables: {ONLY: !Ref SNSTopicPaid}}}
