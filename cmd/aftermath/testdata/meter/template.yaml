Transform: AWS::Serverless-2016-10-31
Resources:
  Usage:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 125
      # Too few receives, so that every run has one warning.
      RedrivePolicy: {deadLetterTargetArn: !GetAtt FailedUsage.Arn, maxReceiveCount: 3}
  FailedUsage:
    Type: AWS::SQS::Queue
    Properties: {MessageRetentionPeriod: 1209600}
  Bills:
    Type: AWS::Serverless::SimpleTable
  Meter:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      Runtime: provided.al2023
      CodeUri: .
      Policies:
        - DynamoDBCrudPolicy: {TableName: !Ref Bills}
      Handler: bootstrap
      Timeout: 20
      Environment:
        Variables: {TABLE: !Ref Bills}
      Events:
        Queue:
          Type: SQS
          Properties: {Queue: !GetAtt Usage.Arn, FunctionResponseTypes: [ReportBatchItemFailures]}
