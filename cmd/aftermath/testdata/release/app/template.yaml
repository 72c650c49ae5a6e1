Transform: AWS::Serverless-2016-10-31
Resources:
  Inbox:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 60
      RedrivePolicy: {deadLetterTargetArn: !GetAtt Dead.Arn, maxReceiveCount: 3}
  Dead:
    Type: AWS::SQS::Queue
    Properties: {MessageRetentionPeriod: 1209600}
  Orders:
    Type: AWS::Serverless::SimpleTable
    Properties: {TableName: orders}
  Accounts:
    Type: AWS::Serverless::SimpleTable
    Properties: {TableName: accounts}
  Consumer:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: .
      Runtime: provided.al2023
      Handler: bootstrap
      Timeout: 10
      Environment:
        Variables: {ORDERS: !Ref Orders, ACCOUNTS: !Ref Accounts}
      Events:
        Work:
          Type: SQS
          Properties: {Queue: !GetAtt Inbox.Arn, FunctionResponseTypes: [ReportBatchItemFailures]}
