package host

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// reaperScript waits for its input to end, which happens however the harness ends. Then it kills the
// watched groups and their descendants, and removes the host's folder. A frozen process cannot
// notice by itself that the harness is gone, and macOS has no parent-death signal. A child that has
// left its group and lost its parent is known, on Linux, by the TMPDIR that only this host gives out.
const reaperScript = `
read -r _
groups=$(ls "$1/groups")
if [ -n "$groups" ]; then
	strays=$(ps -A -o pid= -o ppid= -o pgid= | awk -v groups=" $(echo $groups) " '
		{ parent[$1] = $2; if (index(groups, " " $3 " ")) ours[$1] = 1 }
		END { for (pid in parent) for (p = parent[pid]; p in parent && p > 1; p = parent[p]) if (p in ours) { print pid; break } }')
	for group in $groups; do kill -s KILL -- "-$group"; done
	for pid in $strays; do kill -s KILL "$pid"; done
fi
for stray in $(grep -lsF "TMPDIR=$1/tmp-" /proc/[0-9]*/environ); do
	stray=${stray#/proc/}
	kill -s KILL "${stray%/environ}"
done
rm -rf "$1" || { sleep 1; chmod -R u+rwx "$1"; rm -rf "$1"; }
`

// reaper is a process that outlives the harness just long enough to clean up after it.
type reaper struct {
	cmd      *exec.Cmd
	lifeline io.Closer
	// groups has an entry for each watched process group.
	groups string
	anchor string
}

func startReaper(root string) (*reaper, error) {
	r := &reaper{groups: filepath.Join(root, "groups"), anchor: filepath.Join(root, "anchor")}
	if err := os.Mkdir(r.groups, 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(r.anchor, nil, 0o600); err != nil {
		return nil, err
	}
	r.cmd = exec.Command("/bin/sh", "-c", reaperScript, "aftermath-reaper", root)
	r.cmd.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	r.cmd.Dir = "/"
	r.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of Ctrl-C's reach
	var err error
	if r.lifeline, err = r.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	return r, r.cmd.Start()
}

func (r *reaper) watch(group int) error {
	// A link is cheaper than a file, but not every file system has them.
	if os.Link(r.anchor, r.entry(group)) == nil {
		return nil
	}
	return os.WriteFile(r.entry(group), nil, 0o600)
}

func (r *reaper) forget(group int) { _ = syscall.Unlink(r.entry(group)) }

func (r *reaper) entry(group int) string { return filepath.Join(r.groups, strconv.Itoa(group)) }

func (r *reaper) close() {
	r.lifeline.Close()
	_ = r.cmd.Wait()
}

// killTree kills a process's group, and those of its descendants that have left the group.
func killTree(leader int) {
	_ = syscall.Kill(-leader, syscall.SIGSTOP) // so that the tree holds still
	strays := descendants(leader)
	_ = syscall.Kill(-leader, syscall.SIGKILL)
	for _, pid := range strays {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

// descendants finds nothing on a system without /proc.
func descendants(pid int) (found []int) {
	tasks := "/proc/" + strconv.Itoa(pid) + "/task/"
	threads, _ := os.ReadDir(tasks)
	for _, thread := range threads {
		children, _ := os.ReadFile(tasks + thread.Name() + "/children")
		for field := range strings.FieldsSeq(string(children)) {
			if child, err := strconv.Atoi(field); err == nil {
				found = append(append(found, child), descendants(child)...)
			}
		}
	}
	return found
}
