package policy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/internal/environ"
)

// CommandHint guesses whether wfa is why a program failed.
// own is wfa's environment, and confined is set if the kernel confined the program.
func (j *Judge) CommandHint(command *effect.Command, r *Ruling, fault *effect.Fault, own environ.Vars, confined bool) string {
	said := strings.Join(fault.Details, "\n")
	if path := deniedPath(said); confined && path != "" {
		return fmt.Sprintf("restricted mode confines programs; if it needs that file, add to the header: allowed_reads = { %q } or allowed_writes = { %q }", path, path)
	}
	for _, call := range r.Reading.Calls {
		if fault.Code == 127 && call.Program == "" && !call.Builtin && call.Name != "" {
			return j.MissingProgram(call.Name, r.WorkDir).Hint
		}
	}
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(said), word) })
	}
	offline, ofNetwork := len(j.Header.Sites) == 0, mentions("resolve", "connect", "socket")
	if confined && offline && (ofNetwork || mentions("not permitted")) {
		return `restricted mode gives programs no network unless the header lists a site: allowed_sites = { "example.com" }`
	}
	if _, readable := j.Allowed.Cover(Need{Grant: Grant{Kind: GrantRead, Value: r.WorkDir, Wide: true}}); confined && !readable && strings.Contains(said, "not a git repository") {
		return fmt.Sprintf("restricted mode keeps programs from reading even their working folder; add to the header: allowed_reads = { %q }", j.Relative(r.WorkDir))
	}
	if withheld := j.withheld(command, r, own, said); len(withheld) > 0 {
		return "programs get few variables; if it needs these, add to the header: pass_env = { " + strings.Join(withheld, ", ") + " }"
	}
	const files = "restricted mode confines programs to allowed_reads and allowed_writes"
	switch {
	case !confined, ofNetwork && !mentions("not permitted", "permission denied"):
		return ""
	case offline:
		return files + ", and to no network without allowed_sites"
	}
	return files
}

// deniedPath finds the file that a program says it may not open: the name in quotes, or else the word before the complaint.
func deniedPath(said string) string {
	const quotes = `'"‘’`
	for line := range strings.Lines(strings.ReplaceAll(said, "permission denied", "Permission denied")) {
		before, after, denied := strings.Cut(line, "Permission denied")
		if !denied || strings.HasPrefix(after, " (publickey") {
			continue
		}
		if strings.HasSuffix(before, "socket: ") {
			return ""
		}
		pieces := strings.FieldsFunc(" "+line+" ", func(r rune) bool { return strings.ContainsRune(quotes, r) })
		if len(pieces) >= 3 {
			return pieces[len(pieces)-2]
		}
		if words := strings.Fields(before); len(words) > 0 && strings.HasSuffix(before, ": ") {
			return strings.TrimSuffix(words[len(words)-1], ":")
		}
	}
	return ""
}

// envPrefixes gives the starts of the variables that a program is known to read.
func envPrefixes(program string) []string {
	own := strings.ToUpper(program) + "_"
	switch program {
	case "ssh", "scp", "sftp", "rsync", "git":
		return []string{"SSH_AUTH_SOCK", "GIT_SSH", "RSYNC_"}
	case "psql", "pg_dump", "pg_dumpall", "pg_restore":
		return []string{"PG"}
	case "mysqldump":
		return []string{"MYSQL_"}
	case "kubectl", "helm":
		return []string{own, "KUBE"}
	case "gh":
		return []string{own, "GITHUB_"}
	case "gcloud", "gsutil":
		return []string{"CLOUDSDK_", "GOOGLE_"}
	case "az":
		return []string{"AZURE_"}
	case "terraform":
		return []string{"TF_", "AWS_"}
	case "go":
		return []string{"GO"}
	case "python", "python3":
		return []string{"PYTHON", "VIRTUAL_ENV"}
	}
	return []string{own}
}

// withheld lists, quoted, the variables of wfa's environment that the failed command was not given and likely wants.
func (j *Judge) withheld(command *effect.Command, r *Ruling, own environ.Vars, said string) []string {
	var prefixes, names []string
	for _, call := range r.Reading.Calls {
		prefixes = append(prefixes, envPrefixes(filepath.Base(call.Name))...)
	}
	mentioned := strings.FieldsFunc(said+" "+r.Summary, func(r rune) bool {
		return r != '_' && (r < 'A' || r > 'Z') && (r < '0' || r > '9')
	})
	for _, entry := range own {
		name, _, _ := strings.Cut(entry, "=")
		if _, set := command.Env[name]; set || len(name) < 3 || strings.HasPrefix(name, environ.SecretPrefix) || slices.Contains(j.Scope.Env, entry) {
			continue
		}
		if slices.Contains(mentioned, name) || slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) }) {
			names = append(names, strconv.Quote(name))
		}
	}
	slices.Sort(names)
	return names
}
