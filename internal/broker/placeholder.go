package broker

import (
	"crypto/sha256"
	"math/rand/v2"
	"strings"
)

// publicPrefixes tell a token's kind, and clients check them. A prefix comes before any that it starts with.
const publicPrefixes = `github_pat_ ghp_ gho_ ghu_ ghs_ ghr_ glpat- glptt- gldt- glsa_ glc_
xoxb- xoxp- xoxa- xoxc- xoxd- xoxe- xapp- sk-ant-api03- sk-ant- sk-proj- sk-svcacct- sk-or-v1- sk-
sk_live_ sk_test_ rk_live_ rk_test_ ntn_ secret_ lin_api_ figd_ sntrys_ sntryu_ CCIPAT_ ctx7sk- tvly-dev- tvly-
fc- hf_ npm_ pypi- AIza ya29. dop_v1_ shpat_ sbp_ pplx- xai- gsk_ r8_ re_ SG. ATATT PMAK- pat- BSA`

// HasPublicPrefix reports whether value starts as some service's tokens do.
func HasPublicPrefix(value string) bool {
	for p := range strings.FieldsSeq(publicPrefixes) {
		if strings.HasPrefix(value, p) {
			return true
		}
	}
	return false
}

// placeholder has the value's length, public prefix and kind of alphabet, and
// owes nothing else to it. It is the same at every start, as servers may store it.
func placeholder(name, value string) string {
	prefix := ""
	for p := range strings.FieldsSeq(publicPrefixes) {
		if strings.HasPrefix(value, p) && len(value) >= 2*len(p) {
			prefix = p
			break
		}
	}
	body := value[len(prefix):]
	uuid := len(body) == 36 && body[8] == '-' && body[13] == '-' && body[18] == '-' && body[23] == '-'
	alphabet := "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	if uuid || len(body) >= 16 && strings.Trim(body, "0123456789abcdef") == "" {
		alphabet = "0123456789abcdef"
	}
	random := rand.NewChaCha8(sha256.Sum256([]byte("bulkhead placeholder " + name)))
	for {
		b := make([]byte, len(body))
		for i := range b {
			b[i] = alphabet[random.Uint64()%uint64(len(alphabet))]
		}
		if uuid {
			b[8], b[13], b[14], b[18], b[19], b[23] = '-', '-', '4', '-', 'a', '-'
		}
		if string(b) != body {
			return prefix + string(b)
		}
	}
}
