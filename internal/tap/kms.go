package tap

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/subtle"
	"net/http"
	"strconv"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

// The ciphertext here protects nothing. It round-trips, keeps the plaintext out of reports, and is the
// same for the same input, so that a row that holds one can be compared between runs.
const ciphertextMark = "aftermath-kms:"

const maxKMSBytes = 1024

func scramble(data []byte) []byte {
	mask := sha3.SumSHAKE256([]byte(ciphertextMark), len(data))
	subtle.XORBytes(mask, mask, data)
	return mask
}

func keyARN(input plain.Object) string {
	id := cmp.Or(plain.Text(input, "KeyId"), "aftermath")
	if strings.HasPrefix(id, "arn:") {
		return id
	}
	return arn("kms", "key/"+lastName(id))
}

func encryptionContext(input plain.Object) string {
	if context, _ := input["EncryptionContext"].(plain.Object); len(context) > 0 {
		return plain.Digest([]byte(plain.Encode(context)))
	}
	return ""
}

func encrypt(input plain.Object, plaintext []byte) plain.Object {
	envelope := plain.Encode(plain.Object{"key": keyARN(input), "context": encryptionContext(input), "plaintext": plaintext})
	return plain.Object{
		"KeyId": keyARN(input), "EncryptionAlgorithm": "SYMMETRIC_DEFAULT",
		"CiphertextBlob": append([]byte(ciphertextMark), scramble([]byte(envelope))...),
	}
}

func answerEncrypt(c *Call, _ *receipt) plain.Object {
	return encrypt(c.aws.Input(), blob(c.aws.Input(), "Plaintext"))
}

func respondDecrypt(c *Call) Response {
	input := c.aws.Input()
	sealed, ours := bytes.CutPrefix(blob(input, "CiphertextBlob"), []byte(ciphertextMark))
	if !ours {
		c.Canned = true // such as an encrypted environment variable
		return c.aws.Answer(plain.Object{"KeyId": keyARN(input), "Plaintext": []byte(cannedSecret)})
	}
	envelope := plain.DecodeObject(scramble(sealed))
	if envelope["context"] != encryptionContext(input) {
		c.Entries[0].Outcome = ledger.Rejected
		return c.errorResponse(http.StatusBadRequest, "InvalidCiphertextException", "The ciphertext or its encryption context is wrong.")
	}
	return c.aws.Answer(plain.Object{"KeyId": envelope["key"], "EncryptionAlgorithm": "SYMMETRIC_DEFAULT", "Plaintext": blob(envelope, "plaintext")})
}

func byteCount(input plain.Object) int {
	if n, err := strconv.Atoi(plain.Encode(input["NumberOfBytes"])); err == nil {
		return min(max(n, 1), maxKMSBytes)
	}
	if input["KeySpec"] == "AES_128" {
		return 16
	}
	return 32
}

func answerDataKey(c *Call, _ *receipt) plain.Object {
	input := c.aws.Input()
	key := sha3.SumSHAKE256([]byte(keyARN(input)), byteCount(input))
	output := encrypt(input, key)
	if c.aws.Operation == "GenerateDataKey" {
		output["Plaintext"] = key
	}
	return output
}

func answerRandom(c *Call, r *receipt) plain.Object {
	return plain.Object{"Plaintext": sha3.SumSHAKE256([]byte(r.id), byteCount(c.aws.Input()))}
}

// digestAt answers with a stand-in for a signature or a MAC.
func digestAt(field string) func(*Call, *receipt) plain.Object {
	return func(c *Call, _ *receipt) plain.Object {
		sum := sha256.Sum256(blob(c.aws.Input(), "Message"))
		return plain.Object{"KeyId": keyARN(c.aws.Input()), field: sum[:]}
	}
}

// verified accepts any signature or MAC: a sample's was made with a key that is not here.
func verified(field string) func(*Call, *receipt) plain.Object {
	return func(c *Call, _ *receipt) plain.Object {
		return plain.Object{"KeyId": keyARN(c.aws.Input()), field + "Valid": true}
	}
}
