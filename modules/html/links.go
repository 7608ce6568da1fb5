package html

import (
	"context"
	"iter"
	"net/url"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/workflow-automator/wfa/guard/effect"
)

// Link is where a link leads, and what it says.
type Link struct {
	URL  string `lua:"url" help:"as it is written, if there is no base or it is malformed"`
	Text string `lua:"text"`
}

type linksArgs struct {
	pageArgs
	Base string `opt:"base" help:"the page's own address, such as response.url, which makes relative links whole"`
}

func readLinks(ctx context.Context, root *html.Node, a linksArgs) ([]Link, error) {
	base, err := url.Parse(a.Base)
	if a.Base != "" && (err != nil || !base.IsAbs()) {
		return nil, effect.Faultf(effect.KindArgument, "the base %.80q is not a whole address", a.Base).Hintf(`start it with "https://"`)
	}
	var links []Link
	rebased := false
	for n := range selfAndBelow(root) {
		href, present := attr(n, "href")
		href = strings.TrimSpace(href)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case !present || strings.HasPrefix(strings.ToLower(href), "javascript:"):
		case n.DataAtom == atom.A || n.DataAtom == atom.Area:
			links = append(links, Link{href, textOf(n)})
		case n.DataAtom == atom.Base && !rebased:
			if stated, err := base.Parse(href); err == nil {
				base, rebased = stated, true
			}
		}
	}
	for i, link := range links {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if whole, err := base.Parse(link.URL); err == nil && base.IsAbs() {
			whole.RawQuery = strings.ReplaceAll(whole.RawQuery, " ", "%20")
			links[i].URL = whole.String()
		}
	}
	return links, nil
}

func selfAndBelow(root *html.Node) iter.Seq[*html.Node] {
	return func(yield func(*html.Node) bool) {
		if yield(root) {
			root.Descendants()(yield)
		}
	}
}
