first:
  handler: app.first
  events:
    - sqs:
        arn: !GetAtt [Jobs, Arn]
        batchSize: ${param:batch}
