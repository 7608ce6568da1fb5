package http

import (
	"mime"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"

	"github.com/workflow-automator/wfa/guard/effect/bom"
)

func lookupCharset(name string) encoding.Encoding {
	e, _ := charset.Lookup(name)
	return e
}

// decode turns a text body into UTF-8, by its BOM, then the header, then a meta
// tag. A body that is not text, or that nothing labels, stays as it is.
func decode(body, contentType, forced string) string {
	e := lookupCharset(forced)
	if e == nil {
		media, params, _ := mime.ParseMediaType(contentType)
		if !strings.HasPrefix(media, "text/") && !strings.HasSuffix(media, "json") && !strings.HasSuffix(media, "xml") && params["charset"] == "" {
			return body
		}
		var name string
		var certain bool
		e, name, certain = charset.DetermineEncoding([]byte(body[:min(len(body), 1024)]), contentType)
		// Only HTML has meta tags, and windows-1252 is also the guess where there is none.
		guessed := !certain && (!strings.Contains(media, "html") || name == "windows-1252" && utf8.ValidString(body))
		if name == "utf-8" || guessed {
			return bom.Decode(body)
		}
	}
	return bom.DecodeCharset(body, e)
}
