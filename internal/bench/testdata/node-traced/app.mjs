// The Node consumer, under Powertools' Tracer.
import { Tracer } from "@aws-lambda-powertools/tracer";
import { DynamoDBClient, GetItemCommand, PutItemCommand } from "@aws-sdk/client-dynamodb";
import { PublishCommand, SNSClient } from "@aws-sdk/client-sns";

const tracer = new Tracer({ serviceName: "payments" });
const dynamodb = tracer.captureAWSv3Client(new DynamoDBClient());
const sns = tracer.captureAWSv3Client(new SNSClient());
const TableName = process.env.LEDGER;

async function record(payment) {
  const quote = await dynamodb.send(new GetItemCommand({ TableName, Key: { id: { S: `quote#${payment.paymentId}` } } }));
  const Item = { id: { S: payment.paymentId }, amount: { N: `${payment.amount}` }, currency: quote.Item?.currency ?? { S: "EUR" } };
  await dynamodb.send(new PutItemCommand({ TableName, Item }));
  await sns.send(new PublishCommand({ TopicArn: process.env.RECEIPTS, Message: payment.paymentId }));
}

export async function handler(event) {
  const batchItemFailures = [];
  for (const message of event.Records) {
    try {
      await record(JSON.parse(message.body));
    } catch (error) {
      console.log(error.message);
      batchItemFailures.push({ itemIdentifier: message.messageId });
    }
  }
  return { batchItemFailures };
}
