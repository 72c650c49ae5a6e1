service: legacy

provider:
  name: aws
  runtime: nodejs20.x
  eventBridge: {useCloudFormation: false}
  iamRoleStatements:
    - {Effect: Allow, Action: s3:GetObject, Resource: "*"}

functions:
  thumb:
    handler: app.thumb
    events:
      - s3: {bucket: photos, existing: true, rules: [{suffix: .jpg}]}
      - s3: {bucket: photos, existing: true, event: "s3:ObjectRemoved:*"}
  route:
    handler: app.route
    events:
      - eventBridge: {eventBus: legacy, pattern: {source: [legacy]}, inputPath: $.detail}
