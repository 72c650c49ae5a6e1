package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

type row = map[string]types.AttributeValue

// step is one payment at one place in the plan.
type step struct {
	ctx context.Context
	payment
	index int
}

const isNew = "attribute_not_exists(pk)"

var steps = map[string]func(step) error{
	"put":           func(s step) error { return s.put(s.own("row"), "") },
	"insert":        func(s step) error { return unlessDeclined(s.put(s.own("row"), isNew)) },
	"put/random":    func(s step) error { return s.put(s.own("row#"+rand.Text()), "") },
	"put/swallowed": func(s step) error { _ = s.put(s.own("row"), ""); return nil },

	"count":      func(s step) error { return unlessDeclined(s.markAnd(isNew, s.add())) },
	"count/bare": func(s step) error { return s.update(s.add()) },
	"count/marked-first": func(s step) error {
		if err := s.put(s.own("mark"), isNew); err != nil {
			return unlessDeclined(err)
		}
		return s.update(s.add())
	},
	"count/checked-first": func(s step) error {
		if mark, err := s.get(s.own("mark")); err != nil || mark != nil {
			return err
		}
		return s.markAnd("", s.add())
	},
	"count/rewritten": func(s step) error {
		total, err := s.get(s.shared())
		if err != nil {
			return err
		}
		was := 0
		if n, ok := total["balance"].(*types.AttributeValueMemberN); ok {
			was, _ = strconv.Atoi(n.Value)
		}
		return unlessDeclined(s.markAnd(isNew, s.change("SET balance = :v", number(was+s.Amount))))
	},

	"collect": func(s step) error {
		return s.update(s.change("ADD payments :v", &types.AttributeValueMemberSS{Value: []string{s.id()}}))
	},
	"collect/appended": func(s step) error {
		u := s.change("SET payments = list_append(if_not_exists(payments, :none), :v)", &types.AttributeValueMemberL{Value: []types.AttributeValue{text(s.id())}})
		u.ExpressionAttributeValues[":none"] = &types.AttributeValueMemberL{}
		return s.update(u)
	},

	"latest": func(s step) error {
		u := s.change("SET seq = :v", number(s.Seq))
		u.ConditionExpression = aws.String("attribute_not_exists(seq) OR seq < :v")
		return unlessDeclined(s.update(u))
	},
	"latest/overwritten": func(s step) error { return s.update(s.change("SET seq = :v", number(s.Seq))) },

	"post":            func(s step) error { return s.post(s.id()) },
	"post/random-key": func(s step) error { return s.post(rand.Text()) },
	"post/swallowed":  func(s step) error { _ = s.post(s.id()); return nil },
	"post/claimed": func(s step) error {
		if err := s.put(s.own("claim"), isNew); err != nil {
			return unlessDeclined(err)
		}
		err := s.post(s.id())
		if err != nil {
			_, _ = db.DeleteItem(s.ctx, &dynamodb.DeleteItemInput{TableName: s.table(), Key: s.own("claim")})
		}
		return err
	},

	"batch": func(s step) error {
		left, err := s.putLines()
		if left > 0 {
			return errors.New("some lines were not written")
		}
		return err
	},
	"batch/unchecked": func(s step) error { _, err := s.putLines(); return err },
}

func text(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }
func number(n int) types.AttributeValue  { return &types.AttributeValueMemberN{Value: strconv.Itoa(n)} }

func (s step) id() string {
	if plan.Hashed {
		return fmt.Sprintf("%.10x", sha256.Sum256([]byte(s.PaymentID)))
	}
	return s.PaymentID
}

func (s step) table() *string {
	if plan.OneTable {
		return aws.String("Table0")
	}
	return aws.String(fmt.Sprint("Table", s.index))
}

func (s step) own(kind string) row {
	return row{"pk": text(fmt.Sprintf("%c#%s#%s", 'p'+s.index, s.id(), kind))}
}

func (s step) shared() row { return row{"pk": text(fmt.Sprintf("%c#%s", 'p'+s.index, s.Account))} }

func (s step) filled(key row) row {
	key["amount"] = number(s.Amount)
	if plan.Noisy {
		key["at"], key["trace"] = text(time.Now().Format(time.RFC3339Nano)), text(rand.Text())
	}
	return key
}

func optional(condition string) *string {
	if condition == "" {
		return nil
	}
	return &condition
}

func (s step) put(key row, condition string) error {
	_, err := db.PutItem(s.ctx, &dynamodb.PutItemInput{TableName: s.table(), Item: s.filled(key), ConditionExpression: optional(condition)})
	return err
}

func (s step) get(key row) (row, error) {
	out, err := db.GetItem(s.ctx, &dynamodb.GetItemInput{TableName: s.table(), Key: key, ConsistentRead: aws.Bool(true)})
	if err != nil {
		return nil, err
	}
	return out.Item, nil
}

func (s step) change(expression string, value types.AttributeValue) *types.Update {
	return &types.Update{TableName: s.table(), Key: s.shared(), UpdateExpression: &expression, ExpressionAttributeValues: row{":v": value}}
}

func (s step) add() *types.Update { return s.change("ADD balance :v", number(s.Amount)) }

func (s step) update(u *types.Update) error {
	_, err := db.UpdateItem(s.ctx, &dynamodb.UpdateItemInput{
		TableName: u.TableName, Key: u.Key, UpdateExpression: u.UpdateExpression,
		ConditionExpression: u.ConditionExpression, ExpressionAttributeValues: u.ExpressionAttributeValues,
	})
	return err
}

func (s step) markAnd(condition string, u *types.Update) error {
	mark := &types.Put{TableName: s.table(), Item: s.filled(s.own("mark")), ConditionExpression: optional(condition)}
	_, err := db.TransactWriteItems(s.ctx, &dynamodb.TransactWriteItemsInput{TransactItems: []types.TransactWriteItem{{Put: mark}, {Update: u}}})
	return err
}

func (s step) putLines() (left int, err error) {
	lines := []types.WriteRequest{
		{PutRequest: &types.PutRequest{Item: s.filled(s.own("debit"))}}, {PutRequest: &types.PutRequest{Item: s.filled(s.own("credit"))}},
	}
	out, err := db.BatchWriteItem(s.ctx, &dynamodb.BatchWriteItemInput{RequestItems: map[string][]types.WriteRequest{*s.table(): lines}})
	if err != nil {
		return 0, err
	}
	return len(out.UnprocessedItems), nil
}

func (s step) post(key string) error {
	body := strings.NewReader(fmt.Sprintf(`{"reference":%q,"amount":%d}`, s.id(), s.Amount))
	request, _ := http.NewRequestWithContext(s.ctx, http.MethodPost, fmt.Sprintf("http://bank.test/%c", 'p'+s.index), body)
	request.Header.Set("Idempotency-Key", fmt.Sprintf("%c-%s", 'p'+s.index, key))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}

func unlessDeclined(err error) error {
	if _, declined := errors.AsType[*types.ConditionalCheckFailedException](err); declined {
		return nil
	}
	if canceled, ok := errors.AsType[*types.TransactionCanceledException](err); ok && aws.ToString(canceled.CancellationReasons[0].Code) == "ConditionalCheckFailed" {
		return nil
	}
	return err
}
