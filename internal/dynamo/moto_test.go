package dynamo_test

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/aftermath/aftermath/internal/testenv"
)

// startMoto runs moto on a loopback port of its choosing until the test ends.
func startMoto(t *testing.T) *sdk.Client {
	server := exec.CommandContext(t.Context(), testenv.Need(t, "moto_server"), "--host", "127.0.0.1", "--port", "0")
	server.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "AWS_EC2_METADATA_DISABLED=true"}
	log := must(server.StderrPipe())
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // It is killed, so this is always an error.
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	for lines := bufio.NewScanner(log); lines.Scan(); t.Log(lines.Text()) {
		if endpoint := address.FindString(lines.Text()); endpoint != "" {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return newClient(endpoint, &http.Client{Transport: &http.Transport{}})
		}
	}
	t.Fatal("moto_server ended before it listened")
	return nil
}

func randomTable(name string) *sdk.CreateTableInput {
	return &sdk.CreateTableInput{
		TableName: &name, BillingMode: "PAY_PER_REQUEST", KeySchema: schema("pk", "sk"),
		AttributeDefinitions: []types.AttributeDefinition{defined("pk", "S"), defined("sk", "N"), defined("tag", "S")},
		GlobalSecondaryIndexes: []types.GlobalSecondaryIndex{{
			IndexName: aws.String("by-tag"), KeySchema: schema("tag", "sk"),
			Projection: &types.Projection{ProjectionType: "INCLUDE", NonKeyAttributes: []string{"n"}},
		}},
	}
}

// trailingZeros are what moto leaves on a whole result, as in 0.1 - 0.1. DynamoDB trims them.
var trailingZeros = regexp.MustCompile(`(\d)\.0+\b`)

// Both get the same random calls, and must give the same answers and end with the same rows.
// AFTERMATH_MOTO_SEEDS asks for a longer run.
func TestAgreesWithMoto(t *testing.T) {
	const callsPerSeed = 100
	seeds := 5
	if text := os.Getenv("AFTERMATH_MOTO_SEEDS"); text != "" {
		seeds = must(strconv.Atoi(text))
	}
	moto, r := startMoto(t), newRig(t)
	for seed := range seeds {
		g := newGenerator(t.Context(), seed)
		must(moto.CreateTable(r.ctx, randomTable(g.table)))
		must(r.CreateTable(r.ctx, randomTable(g.table)))
		for step := range callsPerSeed {
			c := g.call()
			if step%10 == 9 {
				c = g.everything()
			}
			if ours, theirs := c.send(r.Client), trailingZeros.ReplaceAllString(c.send(moto), "$1"); ours != theirs {
				t.Errorf("seed %d, step %d: %s\nours: %s\nmoto: %s\nrows: %s", seed, step, c.text, ours, theirs, r.scan(g.table))
				break
			}
		}
	}
}
