package proc

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// childAttr cannot tie the child's life to wfa's: macOS has no such signal.
func childAttr() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func pipe() (r, w int, err error) {
	// The lock keeps another task's child from inheriting the pipe before it is marked.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	var fds [2]int
	if err := syscall.Pipe(fds[:]); err != nil {
		return -1, -1, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return fds[0], fds[1], nil
}

// processes lists the living processes. One that ends meanwhile is left out.
func processes() []process {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var all []process
	for i := range infos {
		if p, alive := processOf(&infos[i]); alive {
			all = append(all, p)
		}
	}
	return all
}

func find(pid int) (_ process, alive bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, false
	}
	return processOf(info)
}

func processOf(info *unix.KinfoProc) (_ process, alive bool) {
	const stopped, zombie = 4, 5 // SSTOP and SZOMB in sys/proc.h
	pid := int(info.Proc.P_pid)
	session, err := unix.Getsid(pid)
	return process{
		pid: pid, parent: int(info.Eproc.Ppid), group: int(info.Eproc.Pgid),
		session: session, born: info.Proc.P_starttime.Nano(), stopped: info.Proc.P_stat == stopped,
	}, err == nil && pid != 0 && info.Proc.P_stat != zombie
}

// awakeClock stands still while the machine sleeps, as Go's timers do.
const awakeClock = unix.CLOCK_UPTIME_RAW

// boot is empty, since a process's birth is by the wall clock.
func boot() string { return "" }

// environment returns the arguments and variables that a process started with, parted by zero bytes.
func environment(pid int) []byte {
	env, _ := unix.SysctlRaw("kern.procargs2", pid)
	return env
}
