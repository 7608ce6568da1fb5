package main

import (
	"context"
	"fmt"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
)

// playwrightScript finds its library beside the playwright-core that is on PATH.
const playwrightScript = `
const path = require("path"), fs = require("fs");
const { chromium } = require(path.dirname(fs.realpathSync(%q)));
(async () => {
  const browser = await chromium.launch({ executablePath: %q, args: ["--disable-gpu", "--disable-quic"] });
  const page = await browser.newPage();
  await page.goto(%q);
  await page.fill("#user", "me");
  await page.fill("#password", process.env.WFA_SECRET_TOKEN);
  await page.click("text=Sign in");
  await page.waitForSelector("table");
  const items = await page.$$eval("tbody tr", (rows) => rows.map((row) => row.cells[0].innerText));
  await page.screenshot({ path: "orders.png" });
  console.log(items.length + " " + items.at(-1));
  await browser.close();
})();`

func serveOrders(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	switch _, signedOut := r.Cookie("session"); {
	case r.PostFormValue("password") == madeUpSecret:
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "1"})
		http.Redirect(w, r, "/orders", http.StatusSeeOther)
	case r.URL.Path == "/orders" && signedOut == nil:
		rows := numbered(100, func(i int) string { return fmt.Sprintf("<tr><td>item-%d<td>%d", i, 3*i) })
		fmt.Fprint(w, "<!doctype html><table><thead><tr><th>Item<th>Price<tbody>", strings.Join(rows, ""), "</table>")
	default:
		fmt.Fprint(w, `<!doctype html><form method=post><input id=user><input id=password name=password type=password><button>Sign in</button></form>`)
	}
}

// browserLogin starts both on an empty profile.
func browserLogin(l *lab) []trial {
	server := httptest.NewServer(http.HandlerFunc(serveOrders))
	context.AfterFunc(l.ctx, server.Close)
	located := func(name string) string { return strings.TrimSpace(l.output(program("sh", "-c", "command -v "+name))) }
	script := l.write(".js", fmt.Sprintf(playwrightScript, located("playwright-core"), located("chromium"), server.URL))
	return []trial{{
		name:  "log in, read a table, screenshot",
		floor: program("node", script).named("playwright").withSecret(),
		wfa: l.workflow(fmt.Sprintf(`
workflow { clear_session = true }
local page = browser.open(%q)
page:fill("#user", "me")
page:fill("#password", secret("token"))
page:click("text=Sign in")
local rows = page:table("table")
page:screenshot("orders.png")
print(#rows .. " " .. rows[#rows].Item)`, server.URL)).withSecret(),
		ratio: 0.65, mib: 50, changes: 4, alone: true,
		after: func() error {
			picture, err := os.Open(filepath.Join(l.dir, "orders.png"))
			if err != nil {
				return err
			}
			defer os.Remove(picture.Name())
			defer picture.Close()
			_, err = png.Decode(picture)
			return err
		},
	}}
}
