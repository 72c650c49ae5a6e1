service: jobs
plugins: [serverless-lift, serverless-iam-roles-per-function, serverless-step-functions]

provider: {name: aws, runtime: nodejs20.x, timeout: 9}

constructs:
  send-mail:
    type: queue
    worker: {handler: app.mail}
  ordered:
    type: queue
    fifo: true
    delay: 5
    maxRetries: 7
    batchSize: 4
    maxConcurrency: 3
    worker: {handler: app.ordered, timeout: 20}
    extensions:
      queue: {Properties: {MessageRetentionPeriod: 3600}}

functions:
  produce:
    handler: app.produce
    environment:
      QUEUE: ${construct:send-mail.queueUrl}
      FLOW: !Ref CheckoutStepFunctionsStateMachine
  narrow:
    handler: app.narrow
    iamRoleStatements:
      - {Effect: Allow, Action: sqs:SendMessage, Resource: "${construct:ordered.queueArn}"}
    events:
      - sqs: arn:aws:sqs:us-east-1:123456789012:partner

stepFunctions:
  stateMachines:
    checkout:
      definition: {StartAt: Done, States: {Done: {Type: Succeed}}}
