Transform: AWS::Serverless-2016-10-31
Resources:
  Payments:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: payments
      VisibilityTimeout: 60
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadPayments.Arn, maxReceiveCount: 3}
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
      Timeout: 20
      Environment:
        Variables: {LEDGER: !Ref Ledger}
      Policies:
        - DynamoDBCrudPolicy: {TableName: !Ref Ledger}
      Events:
        Payments:
          Type: SQS
          Properties:
            Queue: !GetAtt Payments.Arn
            BatchSize: 2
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
      Threshold: 0
      TreatMissingData: notBreaching
  BacklogOld:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: payments-backlog-old
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt Payments.QueueName}]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 300
      TreatMissingData: notBreaching
  DeadLetters:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: payments-dead-letters
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadPayments.QueueName}]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
