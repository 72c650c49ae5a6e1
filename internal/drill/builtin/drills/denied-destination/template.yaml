Transform: AWS::Serverless-2016-10-31
Resources:
  Shop:
    Type: AWS::Events::EventBus
    Properties: {Name: shop}
  ShopArchive:
    Type: AWS::Events::Archive
    Properties: {ArchiveName: shop-archive, SourceArn: !GetAtt Shop.Arn}
  ToBook:
    Type: AWS::Events::Rule
    Properties:
      Name: to-book
      EventBusName: !Ref Shop
      EventPattern: {detail-type: [PaymentTaken]}
      Targets: [{Id: book, Arn: !GetAtt Book.Arn}]
  BookPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Book
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
  ToReceipts:
    Type: AWS::Events::Rule
    Properties:
      Name: to-receipts
      EventBusName: !Ref Shop
      EventPattern: {detail-type: [PaymentTaken]}
      Targets: [{Id: receipts, Arn: !GetAtt Receipts.Arn}]
  ReceiptsPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Receipts
      Action: lambda:InvokeFunction
      Principal: events.amazonaws.com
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
  Receipts:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: receipts
      Runtime: provided.al2023
      Handler: send-receipt
      Timeout: 10
  BookFailures:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: book-failures
      MessageRetentionPeriod: 1209600
  Ledger:
    Type: AWS::Serverless::SimpleTable
    Properties: {TableName: ledger}
  CaptureFailing:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: book-capture-failing
      Namespace: AWS/Lambda
      MetricName: DestinationDeliveryFailures
      Dimensions: [{Name: FunctionName, Value: !Ref Book}]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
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
