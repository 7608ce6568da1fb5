package notify_test

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/textproto"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const emailConfig = `
[channels.mail]
type = "email"
host = "127.0.0.1"
port = %d
from = "Büro <wfa@example.com>"
to = ["a@example.com", "B <b@example.com>"]
%s`

const login = "user = 'me'\npassword_secret = 'token'\n"

type mailpit struct {
	t    *testing.T
	port int
	api  string
}

func listen(t *testing.T) (net.Listener, int) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener, listener.Addr().(*net.TCPAddr).Port
}

func startMailpit(t *testing.T, flags ...string) mailpit {
	t.Helper()
	if _, err := exec.LookPath("mailpit"); err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("mailpit is not installed")
	}
	smtp, port := listen(t)
	web, _ := listen(t)
	smtp.Close()
	web.Close()
	cmd := exec.CommandContext(t.Context(), "mailpit", append(flags, "--smtp", smtp.Addr().String(), "--listen", web.Addr().String(),
		"--database", filepath.Join(t.TempDir(), "mail.db"), "--disable-version-check", "--smtp-disable-rdns")...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	for _, address := range []net.Addr{web.Addr(), smtp.Addr()} {
		for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
			conn, err := net.Dial("tcp", address.String())
			if err == nil {
				conn.Close()
				break
			} else if time.Since(start) > time.Minute {
				t.Fatalf("mailpit did not start: %v", err)
			}
		}
	}
	return mailpit{t, port, "http://" + web.Addr().String() + "/api/v1/"}
}

func (m mailpit) get(path string) string {
	m.t.Helper()
	res, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(m.api + path)
	if err != nil {
		m.t.Fatal(err)
	}
	defer res.Body.Close()
	body, _ := io.ReadAll(res.Body)
	return string(body)
}

type received struct {
	ID, Subject, Text, HTML, Username string
	From                              struct{ Name, Address string }
	To                                []struct{ Address string }
	Attachments                       []struct{ PartID, FileName string }
}

func (m mailpit) latest() (mail received, head string) {
	m.t.Helper()
	if err := json.Unmarshal([]byte(m.get("message/latest")), &mail); err != nil {
		m.t.Fatal(err)
	}
	head, _, _ = strings.Cut(m.get("message/"+mail.ID+"/raw"), "\r\n\r\n")
	return mail, head
}

func TestEmail(t *testing.T) {
	t.Parallel()
	pit := startMailpit(t, "--smtp-allowed-recipients", `@example\.com$`)
	b := newBench(t, emailConfig, pit.port, "")
	b.write("报告 1.bin", "\x00\xff\r\n.\r\n")
	b.must(`notify.send("Grüße\n.\n" .. ("x"):rep(2000), { title = "Größe ✓ 报告", attach = "报告 1.bin", urgency = "high" })`)
	mail, head := pit.latest()
	equal(t, []any{mail.Subject, mail.From.Name, len(mail.To)}, []any{"Größe ✓ 报告", "Büro", 2})
	equal(t, strings.TrimSpace(mail.Text), "Grüße\r\n.\r\n"+strings.Repeat("x", 2000))
	equal(t, mail.Attachments[0].FileName, "报告 1.bin")
	equal(t, []byte(pit.get("message/"+mail.ID+"/part/"+mail.Attachments[0].PartID)), []byte("\x00\xff\r\n.\r\n"))
	contains(t, head, "Importance: high")
	if strings.ContainsFunc(head, func(r rune) bool { return r > 127 }) {
		t.Errorf("the headers are not ASCII:\n%s", head)
	}

	b.must(`notify.send("<b>a</b>", { title = "one\r\nX-Added: two", markup = "html" })`)
	mail, head = pit.latest()
	equal(t, []any{mail.Subject, strings.Contains(head, "\nX-Added"), strings.TrimSpace(mail.HTML)}, []any{"one X-Added: two", false, "<b>a</b>"})

	b.must(`notify.send("first line\nsecond")`)
	mail, _ = pit.latest()
	equal(t, mail.Subject, "first line")

	newBench(t, emailConfig, pit.port, "tls = 'starttls'").fails(`notify.send("a")`, "does not support STARTTLS")
	newBench(t, strings.Replace(emailConfig, "b@example.com", "b@example.org", 1), pit.port, "").fails(`notify.send("a")`, "refused the mail", "b@example.org")
	contains(t, pit.get("messages"), `"total":3`)
}

func TestEmailOverTLS(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	pair, leaf := certificate()
	key, _ := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	flags := []string{}
	for flag, content := range map[string][]byte{
		"--smtp-tls-cert":  pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leaf.Raw}),
		"--smtp-tls-key":   pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		"--smtp-auth-file": []byte("me:correct-horse\n"),
	} {
		if err := os.WriteFile(filepath.Join(dir, flag), content, 0o600); err != nil {
			t.Fatal(err)
		}
		flags = append(flags, flag, filepath.Join(dir, flag))
	}
	for mode, flag := range map[string]string{"starttls": "--smtp-require-starttls", "implicit": "--smtp-require-tls"} {
		t.Run(mode, func(t *testing.T) {
			pit := startMailpit(t, append(flags, flag)...)
			config := login + "tls = '" + mode + "'"
			b := newBench(t, emailConfig, pit.port, config)
			b.fails(`notify.send("a")`, "535")
			b.hides(token)
			b.env = []string{"WFA_SECRET_PASSWORD=correct-horse"}
			b.configure(emailConfig, pit.port, strings.Replace(config, "'token'", "'password'", 1))
			b.must(`notify.send("a")`)
			mail, _ := pit.latest()
			equal(t, mail.Username, "me")
			newBench(t, strings.Replace(emailConfig, "127.0.0.1", "localhost", 1), pit.port, config).fails(`notify.send("a")`, "certificate")
		})
	}
}

// TestEmailRepeats has a server that first asks for patience, and then hangs up on a whole mail.
func TestEmailRepeats(t *testing.T) {
	t.Parallel()
	listener, port := listen(t)
	var mails atomic.Int32
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			c := textproto.NewConn(conn)
			_ = c.PrintfLine("220 ready")
			for line, err := c.ReadLine(); err == nil; line, err = c.ReadLine() {
				answer := "250 ok"
				if line == "DATA" {
					_ = c.PrintfLine("354 go on")
					_, _ = c.ReadDotBytes()
					if answer = "451 try later"; mails.Add(1) > 1 {
						break
					}
				}
				_ = c.PrintfLine("%s", answer)
			}
			c.Close()
		}
	}()
	newBench(t, emailConfig, port, "").fails(`notify.send("a")`, "may have arrived", "2 attempts")
	equal(t, mails.Load(), 2)
}

func TestEmailToSilentServerTimesOut(t *testing.T) {
	t.Parallel()
	_, port := listen(t)
	newBench(t, emailConfig, port, "").fails(`step("s", function() notify.send("a") end, { timeout = "200ms" })`, "timed out")
}
