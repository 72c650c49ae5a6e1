// Package filelock lets one goroutine of one process at a time do something.
package filelock

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

// Lock waits for the lock on a file, which it creates. It polls, since a blocked flock cannot be cancelled.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return func() { file.Close() }, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			select {
			case <-time.After(20 * time.Millisecond):
				continue
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		file.Close()
		return nil, err
	}
}

// Folder waits for the lock on a folder, and leaves no file in it. It is for short work that is better
// done unlocked than not at all, so it is silent when the folder is missing or, as on NFS, cannot be locked.
func Folder(path string) (unlock func()) {
	folder, err := os.Open(path)
	if err != nil {
		return func() {}
	}
	_ = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX)
	return func() { folder.Close() }
}
