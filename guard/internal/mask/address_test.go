package mask

import (
	"strings"
	"testing"
)

// What is between two § is hidden.
func TestCredentialsInAddresses(t *testing.T) {
	for _, marked := range []string{
		"GET https://ann:§hunter2§@example.com/a?page=2",
		"GET https://ann:§p@ss§@example.com/a@b",
		"psql 'postgres://app:§p/w#d§@db:5432/shop'",
		"redis://:§pw§@cache",
		"git clone https://§ghp_0123456789abcdefgh§@example.com/a.git",
		"https://§sk_1§:@example.com",
		"GET https://example.com/?a=1&access_token=§abc§&b=2: 404 Not Found",
		"GET https://example.com/?api_key=§abc§: 404 Not Found",
		"curl 'https://example.com/?apiKey=§abc§' https://example.com/#id_token=§x.y§",
		"https://example.com/f?X-Amz-Credential=§a%2Fb§&X-Amz-Signature=§ff§&sig=§c§&key=§d§",
		"POST https://hooks.slack.com/services/T01/B02/§abcDEF123§",
		"POST https://discord.com/api/webhooks/123/§ab-CD_1§",
		"POST https://api.telegram.org/bot123:§AAb-c§/sendMessage",
		"migrate 'root:§pw§@tcp(db:3306)/shop'",
		"curl -s -u ann:§pw§ https://example.com",
		// These hold none.
		"curl -u ann:[secret key] example.com | docker run -u 1000:1000 image",
		"curl https://example.com/?key=$(whoami)&token=$TOKEN https://a:b;reboot;@example.com",
		"GET https://example.com:8443/users/ann@example.com?author=ann&keyword=a&monkey=1&zipcode=1",
		"ssh://git@example.com:22/a.git and mail ann@example.com, key=1",
		"GET https://me:[secret key]@example.com/?token=[secret api]",
	} {
		pieces := strings.Split(marked, "§")
		given := strings.Join(pieces, "")
		for i := 1; i < len(pieces); i += 2 {
			pieces[i] = hiddenPart
		}
		if got, want := Addresses(given), strings.Join(pieces, ""); got != want || Addresses(got) != got {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
