// The Node consumer, on the AWS SDK v2.
import AWS from "aws-sdk";

const dynamodb = new AWS.DynamoDB();
const sns = new AWS.SNS();
const TableName = process.env.LEDGER;

async function record(payment) {
  const quote = await dynamodb.getItem({ TableName, Key: { id: { S: `quote#${payment.paymentId}` } } }).promise();
  const Item = { id: { S: payment.paymentId }, amount: { N: `${payment.amount}` }, currency: quote.Item?.currency ?? { S: "EUR" } };
  await dynamodb.putItem({ TableName, Item }).promise();
  await sns.publish({ TopicArn: process.env.RECEIPTS, Message: payment.paymentId }).promise();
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
