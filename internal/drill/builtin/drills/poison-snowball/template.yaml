Transform: AWS::Serverless-2016-10-31
Resources:
  Payments:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: payments
      VisibilityTimeout: 60
  # Nothing sends to this queue until someone attaches it.
  DeadPayments:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: dead-payments
      MessageRetentionPeriod: 1209600
  Book:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: book
      Runtime: provided.al2023
      Handler: book-batch
      Timeout: 10
      Environment:
        Variables: {LEDGER: !Ref Ledger}
      Policies:
        - DynamoDBCrudPolicy: {TableName: !Ref Ledger}
      Events:
        Payments:
          Type: SQS
          Properties:
            Queue: !GetAtt Payments.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
  Ledger:
    Type: AWS::Serverless::SimpleTable
    Properties: {TableName: ledger}
  Failing:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: payments-failing
      Namespace: Payments
      MetricName: Failures
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 15
      TreatMissingData: notBreaching
