service: ${file(./config/shared.json):name}
useDotenv: true

params:
  default: {batch: 5, tier: basic}
  prod: {tier: "gold-${sls:stage}"}

custom:
  stage: ${opt:stage, self:provider.stage}
  settings: ${file(./config/${self:custom.stage}.yml)}
  timeouts: {dev: 3, prod: 25}
  names: [first, second]
  shared: &shared {FROM_ANCHOR: "yes"}

provider:
  name: aws
  stage: dev
  region: eu-west-1
  stackName: own-${sls:stage}
  timeout: ${self:custom.timeouts.${sls:stage}}
  environment:
    <<: *shared
    WRITTEN_STAGE: ${self:provider.stage}
    REGION: ${aws:region}
    TIER: ${param:tier}
    NESTED: ${self:custom.settings.nested}
    INDEXED: ${self:custom.names.1}
    FALLBACKS: ${env:NONE, opt:none, "a, b"}-${self:custom.none, 7}-${file(./none.yml):a, ''}-${self:custom.none, '${sls:stage}'}
    FLAG: ${strToBool(${self:custom.settings.flag})}
    FROM_ENV: ${env:GREETING}
    ESCAPED: \${self:service}
    FOREIGN: !Sub ${AWS::StackName}-${self:service}-${Jobs.QueueName}

functions:
  - ${file(./config/functions.yml)}
  - second:
      handler: app.second
      reservedConcurrency: ${self:custom.settings.none, null}

resources:
  - Resources:
      Jobs: {Type: AWS::SQS::Queue, Properties: {QueueName: "${self:service}-jobs"}}
  - Resources:
      Jobs: {Properties: {VisibilityTimeout: "${self:custom.settings.visibility}"}}
