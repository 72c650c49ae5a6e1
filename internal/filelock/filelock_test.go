package filelock_test

import (
	"context"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/filelock"
)

func TestALockHasOneHolder(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "lock")
	ended, cancel := context.WithCancel(t.Context())
	cancel()

	unlock, err := filelock.Lock(ended, path)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(filelock.Lock(ended, path)).Error().To(MatchError(context.Canceled))
	unlock()
	unlock, err = filelock.Lock(ended, path)
	g.Expect(err).NotTo(HaveOccurred())
	unlock()
}
