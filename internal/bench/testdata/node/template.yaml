Transform: AWS::Serverless-2016-10-31
Resources:
  Payments:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 125
      RedrivePolicy: {deadLetterTargetArn: !GetAtt FailedPayments.Arn, maxReceiveCount: 5}
  FailedPayments:
    Type: AWS::SQS::Queue
    Properties: {MessageRetentionPeriod: 1209600}
  Ledger:
    Type: AWS::Serverless::SimpleTable
  Receipts:
    Type: AWS::SNS::Topic
  Consumer:
    Type: AWS::Serverless::Function
    Properties:
      Runtime: nodejs22.x
      CodeUri: .
      Handler: app.handler
      Timeout: 20
      Policies:
        - DynamoDBCrudPolicy: {TableName: !Ref Ledger}
        - SNSPublishMessagePolicy: {TopicName: !GetAtt Receipts.TopicName}
      Environment:
        Variables: {LEDGER: !Ref Ledger, RECEIPTS: !Ref Receipts}
      Events:
        Queue:
          Type: SQS
          Properties: {Queue: !GetAtt Payments.Arn, FunctionResponseTypes: [ReportBatchItemFailures]}
