package confine

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/workflow-automator/wfa/guard/effect"
)

// systemPaths are what every child may read. Of /proc that is only what
// describes the machine: the folders of processes would show wfa's memory.
func systemPaths() []string {
	return []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt",
		"/snap", "/nix/store", "/gnu/store", "/home/linuxbrew/.linuxbrew", "/var/cache/fontconfig",
		"/etc/resolv.conf", "/etc/localtime", "/var/lib/ca-certificates", // often links to elsewhere
		"/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/loadavg", "/proc/uptime", "/proc/version",
		"/proc/filesystems", "/proc/sys",
		"/sys/devices/system/cpu", "/sys/fs/cgroup", "/sys/kernel/mm/transparent_hugepage",
	}
}

// devices are what every child may read and write.
func devices() []string {
	return []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}
}

// credentialFiles lists the system's credentials that this user could
// otherwise read, which for most users is none.
func credentialFiles() []string {
	hostKeys, _ := filepath.Glob("/etc/ssh/ssh_host_*_key")
	return slices.DeleteFunc(append(hostKeys,
		"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/security/opasswd",
		"/etc/sudoers", "/etc/sudoers.d", "/etc/krb5.keytab", "/etc/ssl/private", "/etc/pki/tls/private",
		"/etc/letsencrypt", "/etc/wireguard", "/etc/NetworkManager/system-connections",
	), func(path string) bool { return unix.Access(path, unix.R_OK) != nil })
}

// installed returns, with links followed, the programs and what they plainly need to run.
func installed(programs []string) []string {
	home, _ := os.UserHomeDir()
	homes := append(resolved([]string{home}), home)
	var paths []string
	seen := map[string]bool{}
	for queue := slices.Clone(programs); len(queue) > 0; queue = queue[1:] {
		program := queue[0]
		if seen[program] {
			continue
		}
		seen[program] = true
		paths = slices.Concat(paths, []string{program}, beside(program, homes))
		queue = slices.Concat(queue, resolved([]string{program}), interpreters(program))
		if filepath.Base(program) == "git" {
			// git gives up when its settings exist and cannot be read.
			paths = append(paths, gitSettings(home)...)
		}
	}
	paths = resolved(paths)
	slices.Sort(paths)
	return slices.Compact(paths)
}

// beside returns the code that is installed with a program. That is seldom the
// whole prefix, which may hold credentials, as ~/.cargo does.
func beside(program string, homes []string) []string {
	folder := filepath.Dir(program)
	prefix := filepath.Dir(folder)
	personal := filepath.Base(prefix) == ".local" ||
		slices.ContainsFunc(homes, func(home string) bool { return effect.Within(home, prefix) })
	name := filepath.Base(folder)
	switch {
	case name == "shims" && !personal: // a version manager, such as pyenv
		return []string{prefix}
	case name != "bin" && name != "sbin":
		return nil
	case personal:
		return under(prefix, "lib", "libexec")
	}
	return under(prefix, name, "lib", "lib64", "libexec", "share", "pyvenv.cfg")
}

// interpreters returns the programs that a script's #! line starts.
func interpreters(script string) []string {
	words := Interpreter(script)
	if len(words) == 0 || !filepath.IsAbs(words[0]) {
		return nil
	}
	programs := []string{words[0]}
	name := slices.IndexFunc(words[1:], func(word string) bool { return word[0] != '-' && !strings.Contains(word, "=") })
	if filepath.Base(words[0]) == "env" && name >= 0 {
		programs = append(programs, words[1+name])
	}
	// Only what can be run counts, so that a #! line opens no file of data.
	var found []string
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil && filepath.IsAbs(path) {
			found = append(found, path)
		}
	}
	return found
}

func gitSettings(home string) []string {
	config, err := os.UserConfigDir()
	if err != nil {
		return nil
	}
	return append(under(config, "git/config", "git/ignore", "git/attributes"), under(home, ".gitconfig")...)
}

func under(folder string, names ...string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join("/", folder, name)
	}
	return paths
}
