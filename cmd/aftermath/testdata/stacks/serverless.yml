# The stack of ../meter, in Serverless Framework.
service: meter
provider:
  name: aws
  runtime: provided.al2023
  iam:
    role:
      statements: [{Effect: Allow, Action: "dynamodb:*", Resource: !GetAtt Bills.Arn}]
functions:
  meter:
    handler: bootstrap
    timeout: 20
    environment: {TABLE: !Ref Bills}
    events:
      - sqs: {arn: !GetAtt Usage.Arn, functionResponseType: ReportBatchItemFailures}
resources:
  Resources:
    Usage:
      Type: AWS::SQS::Queue
      Properties:
        VisibilityTimeout: 125
        RedrivePolicy: {deadLetterTargetArn: !GetAtt FailedUsage.Arn, maxReceiveCount: 3}
    FailedUsage:
      Type: AWS::SQS::Queue
      Properties: {MessageRetentionPeriod: 1209600}
    Bills:
      Type: AWS::DynamoDB::Table
      Properties:
        KeySchema: [{AttributeName: id, KeyType: HASH}]
        AttributeDefinitions: [{AttributeName: id, AttributeType: S}]
