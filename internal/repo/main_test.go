// Package repo tests the repository as a whole: its layers, its manual, and its use from another module.
package repo

import (
	"log"
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	if err := os.Chdir("../.."); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
