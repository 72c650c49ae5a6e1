// A typical consumer: clients made at import, and one call for each event.
import { DynamoDBClient, PutItemCommand } from "@aws-sdk/client-dynamodb";
import { SQSClient } from "@aws-sdk/client-sqs";

export const sqs = new SQSClient();
const dynamodb = new DynamoDBClient();

export async function handler() {
  await dynamodb.send(new PutItemCommand({ TableName: "Orders", Item: { id: { S: "o-1" } } }));
}
