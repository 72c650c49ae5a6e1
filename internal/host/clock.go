package host

import (
	"os"
	"sync/atomic"
	"syscall"
	"unsafe"
)

// clockPage is a file that the host writes through a mapping and the bootstraps read.
type clockPage struct {
	memory []byte
	*clockWords
}

// clockWords is the page's layout, which the bootstraps know too.
type clockWords struct {
	// now is the run's time, in nanoseconds since 1970.
	now atomic.Int64
	// lingering is 1 while the process is thawed with no invocation.
	lingering atomic.Int64
}

func newClockPage(path string) (*clockPage, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const size = unsafe.Sizeof(clockWords{})
	if err := file.Truncate(int64(size)); err != nil {
		return nil, err
	}
	memory, err := syscall.Mmap(int(file.Fd()), 0, int(size), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	return &clockPage{memory, (*clockWords)(unsafe.Pointer(&memory[0]))}, nil
}

func (c *clockPage) close() { _ = syscall.Munmap(c.memory) }
