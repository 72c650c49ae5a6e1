Transform: AWS::Serverless-2016-10-31
Resources:
  Payments:
    Type: AWS::Kinesis::Stream
    Properties: {Name: payments, ShardCount: 1}
  FailedBatches:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: failed-batches
      MessageRetentionPeriod: 1209600
  Book:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: book
      Runtime: provided.al2023
      Handler: book-records
      Timeout: 10
      Environment:
        Variables: {LEDGER: !Ref Ledger}
      Policies:
        - DynamoDBCrudPolicy: {TableName: !Ref Ledger}
        - SQSSendMessagePolicy: {QueueName: !GetAtt FailedBatches.QueueName}
      Events:
        Payments:
          Type: Kinesis
          Properties:
            Stream: !GetAtt Payments.Arn
            StartingPosition: TRIM_HORIZON
            FunctionResponseTypes: [ReportBatchItemFailures]
  Ledger:
    Type: AWS::Serverless::SimpleTable
    Properties: {TableName: ledger}
  ShardBehind:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: payments-shard-behind
      Namespace: AWS/Lambda
      MetricName: IteratorAge
      Dimensions: [{Name: FunctionName, Value: !Ref Book}]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 300000
      TreatMissingData: notBreaching
  BookErrors:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: book-errors
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref Book}]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
