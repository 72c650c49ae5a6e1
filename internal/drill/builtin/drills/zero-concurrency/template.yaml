Transform: AWS::Serverless-2016-10-31
Resources:
  Book:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: book
      Runtime: provided.al2023
      Handler: book-event
      Timeout: 10
      Environment:
        Variables: {LEDGER: !Ref Ledger}
      Policies:
        - DynamoDBCrudPolicy: {TableName: !Ref Ledger}
      EventInvokeConfig:
        DestinationConfig:
          OnFailure: {Type: SQS, Destination: !GetAtt BookFailures.Arn}
  BookFailures:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: book-failures
      MessageRetentionPeriod: 1209600
  Ledger:
    Type: AWS::Serverless::SimpleTable
    Properties: {TableName: ledger}
  BookErrors:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: book-errors
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref Book}]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
  DeadLetters:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: book-dead-letters
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt BookFailures.QueueName}]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
