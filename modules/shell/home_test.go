package shell_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/modules/internal/moduletest"
)

// withHome returns a folder whose runs have a home of their own. Its programs print how they were called.
func withHome(t *testing.T, programs ...string) (f *moduletest.Folder, home string) {
	f, own := moduletest.New(t), moduletest.New(t)
	home, _ = filepath.EvalSymlinks(own.Dir)
	for _, name := range programs {
		own.Write("bin/"+name, "#!/bin/sh\necho \"$@\" $VALUE")
		if err := os.Chmod(own.Path("bin/"+name), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	f.Env = []string{"HOME=" + home, "PATH=" + home + "/bin:" + os.Getenv("PATH")}
	f.Write("data", "~/a")
	return f, home
}

func TestAWrittenTildeIsTheHomeFolder(t *testing.T) {
	f, home := withHome(t, "show", "ssh", "docker", "kubectl", "rsync")
	for command, want := range map[string]string{
		`{ "show", "~/a", "~", "x~/a", "~b/a" }`:                                             "HOME/a ~ x~/a ~b/a",
		`{ "~/bin/show", "~/" .. name }`:                                                     "HOME/b",
		`{ "show", ("~/%s"):format(name), folders[#name], folders[#name] .. "/c" }`:          "HOME/b HOME/a HOME/a/c",
		`{ "show", table.concat({ folders[#name], name }, "/") }`:                            "HOME/a/b",
		`{ "show" }, { env = { VALUE = "~/a" } }`:                                            "HOME/a",
		`{ "show", "~/a", data, data .. "/c" }, { env = { VALUE = data } }`:                  "HOME/a ~/a ~/a/c ~/a",
		`{ "~/bin/ssh", "-i", "~/key", "far.invalid", "ls", "~/a" }`:                         "-i HOME/key far.invalid ls ~/a",
		`{ "timeout", "5", "~/bin/ssh", "far.invalid", "~/job" }`:                            "far.invalid ~/job",
		`{ "~/bin/docker", "run", "-v", "~/a:/a", "-w", "~/w", "image", "ls", "~/a" }`:       "run -v HOME/a:/a -w ~/w image ls ~/a",
		`{ "~/bin/docker", "cp", "~/a", "box:~/a" }`:                                         "cp HOME/a box:~/a",
		`{ "~/bin/kubectl", "exec", "--kubeconfig", "~/k", "pod", "--", "ls", "-v", "~/a" }`: "exec --kubeconfig HOME/k pod -- ls -v ~/a",
		`{ "~/bin/rsync", "--rsync-path", "~/rsync", "far.invalid:~/a", "~/mirror/" }`:       "--rsync-path ~/rsync far.invalid:~/a HOME/mirror/",
	} {
		f.Must(`workflow { allowed_commands = { "show" } }
			local data, folders = fs.read("data"), { "~/a", "~/z" }
			local name = data:gsub(".+", "b")
			print(shell.run(` + command + `).stdout)`)
		if got := strings.TrimSpace(strings.ReplaceAll(f.Printed.String(), home, "HOME")); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestAProgramInTheHomeFolderKnowsItsOwnPath(t *testing.T) {
	f, home := withHome(t, "show")
	if err := os.Symlink("/bin/sh", home+"/sh"); err != nil {
		t.Fatal(err)
	}
	if f.Must(`print(shell.run{ "~/sh", "-c", "echo $0" }.stdout)`); f.Printed.String() != home+"/sh\n\n" {
		t.Errorf("it was called as %q", f.Printed.String())
	}
	f.Must(`workflow { restricted_mode = true, allowed_commands = { "echo ~/a" } } shell.run{ "echo", "~/a" }`)
	f.Write("data", "~/bin/show")
	f.Fails(`workflow { allowed_commands = { "~/bin/show" } } shell.run{ (fs.read("data")) }`, effect.KindCommand, "cannot find the program")
}
