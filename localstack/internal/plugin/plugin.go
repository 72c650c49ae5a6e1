// Package plugin embeds the Python plugin that LocalStack is started with.
package plugin

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"io/fs"
	"sync"
)

// Files is a folder for PYTHONPATH. The dist-info is how LocalStack finds the plugin without an install.
//
//go:embed aftermath_localstack/*.py aftermath_localstack-0.dist-info
var Files embed.FS

// Digest tells this plugin from that of another version of Aftermath.
var Digest = sync.OnceValue(func() string {
	hash := sha256.New()
	names, _ := fs.Glob(Files, "*/*")
	for _, name := range names {
		content, _ := Files.ReadFile(name)
		fmt.Fprintf(hash, "%s %q\n", name, content)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
})

// Environment configures a LocalStack that listens at an address and has Files in dir.
func Environment(dir, listen string) map[string]string {
	return map[string]string{
		"PYTHONPATH":              dir,
		"PYTHONUNBUFFERED":        "1",
		"AFTERMATH_PLUGIN":        Digest(),
		"LAMBDA_RUNTIME_EXECUTOR": "aftermath",
		"GATEWAY_LISTEN":          listen,
		"SERVICES":                "events,lambda,sns,sqs",
		"TZ":                      "UTC",

		// No calls out.
		"DISABLE_EVENTS":            "1",
		"SKIP_SSL_CERT_DOWNLOAD":    "1",
		"DNS_ADDRESS":               "0",
		"AWS_EC2_METADATA_DISABLED": "true",

		"SNS_CERT_URL_HOST":                   "sns.us-east-1.amazonaws.com",
		"SQS_DISABLE_CLOUDWATCH_METRICS":      "1",
		"SQS_ENABLE_MESSAGE_RETENTION_PERIOD": "1",
		"SQS_ENDPOINT_STRATEGY":               "off",
	}
}
