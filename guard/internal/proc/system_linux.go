package proc

import (
	"bytes"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

func childAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

func pipe() (r, w int, err error) {
	var fds [2]int
	if err := syscall.Pipe2(fds[:], syscall.O_CLOEXEC); err != nil {
		return -1, -1, err
	}
	return fds[0], fds[1], nil
}

// processes lists the living processes. One that ends meanwhile is left out.
func processes() []process {
	entries, _ := os.ReadDir("/proc")
	var all []process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, alive := find(pid); alive {
				all = append(all, p)
			}
		}
	}
	return all
}

func find(pid int) (_ process, alive bool) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The name, which may hold anything, ends at the last bracket. Field 3 of proc_pid_stat(5) follows.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 20 {
		return process{}, false
	}
	field := func(n int) int64 {
		value, _ := strconv.ParseInt(string(fields[n-3]), 10, 64)
		return value
	}
	state, threads := fields[0][0], field(20)
	p := process{pid: pid, parent: int(field(4)), group: int(field(5)), session: int(field(6)), born: field(22), stopped: state == 'T' || state == 't'}
	return p, state != 'Z' && state != 'X' || threads > 1
}

// awakeClock stands still while the machine sleeps, as Go's timers do.
const awakeClock = unix.CLOCK_MONOTONIC

// boot tells this start of the machine from others, since a process's birth counts from it.
func boot() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
}

// environment returns the variables that a process started with, parted by zero bytes.
func environment(pid int) []byte {
	env, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return env
}
