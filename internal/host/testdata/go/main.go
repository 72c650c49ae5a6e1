// Command go is a handler that does what its event says. Its Python and Node twins do the same.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

type event struct{ Do, URL string }

var (
	born  = rand.Text()
	count int
)

func main() { lambda.Start(handle) }

func handle(ctx context.Context, e event) (any, error) {
	switch e.Do {
	case "state":
		count++
		_, err := os.Stat(filepath.Join(os.TempDir(), "aftermath-test-mark"))
		return map[string]any{"born": born, "count": count, "marked": err == nil}, os.WriteFile("/tmp/aftermath-test-mark", nil, 0o600)
	case "time":
		deadline, _ := ctx.Deadline()
		return []int64{time.Now().UnixMilli(), time.Now().UTC().UnixMilli(), time.Until(deadline).Milliseconds()}, nil
	case "sleep":
		start := time.Now()
		time.Sleep(time.Minute)
		return time.Since(start).Seconds(), nil
	case "expire":
		ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
		defer cancel()
		return sleepFor(ctx, time.Minute).Error(), nil
	case "ticker":
		go func() {
			for {
				time.Sleep(time.Millisecond)
			}
		}()
		return get(&http.Client{Timeout: 30 * time.Second}, e.URL)
	case "env":
		return os.Environ(), nil
	case "fail":
		fmt.Println("about to fail")
		return nil, errors.New("broken")
	case "exit":
		os.Exit(3)
	case "big":
		return strings.Repeat("x", 7<<20), nil
	case "flood":
		fmt.Print(strings.Repeat(strings.Repeat("x", 99)+"\n", 100_000), "the end\n")
	case "child":
		cmd := exec.Command("sleep", "600")
		err := cmd.Start()
		return []int{os.Getpid(), cmd.Process.Pid}, err
	case "spin":
		for {
			count++
		}
	case "default":
		return get(http.DefaultClient, e.URL)
	case "no proxy":
		return get(&http.Client{Transport: &http.Transport{}}, e.URL)
	case "sdk", "sdk endpoint":
		cfg, err := config.LoadDefaultConfig(ctx)
		if err != nil {
			return nil, err
		}
		if e.Do == "sdk endpoint" {
			cfg.BaseEndpoint = &e.URL
		}
		_, err = sqs.NewFromConfig(cfg).DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: &e.URL, ReceiptHandle: new("r")})
		return "{}", err
	}
	return nil, nil
}

func sleepFor(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return errors.New("slept")
	case <-ctx.Done():
		return ctx.Err()
	}
}

func get(client *http.Client, url string) (string, error) {
	response, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
