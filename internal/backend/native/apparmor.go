package native

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/bulkhead/bulkhead/internal/text"
)

// CodeAppArmor is the code of the refusal that AppArmorCommand mends.
const CodeAppArmor = "apparmor_restricts_userns"

// AppArmorCommand is a shell command that lets the binary at path make user
// namespaces. Each path has a profile of its own, so that two copies both work.
func AppArmorCommand(binary string) string {
	sum := sha256.Sum256([]byte(binary))
	name := fmt.Sprintf("bulkhead-%x", sum[:4])
	file := "/etc/apparmor.d/" + name
	profile := text.Shell("abi <abi/4.0>,", fmt.Sprintf(`profile %s "%s" flags=(unconfined) { userns, }`, name, literalPattern(binary)))
	return fmt.Sprintf(`printf '%%s\n' %s | sudo tee %s >/dev/null && sudo apparmor_parser -r %s`, profile, file, file)
}

// literalPattern keeps a path's characters from being read as AppArmor's wildcards or variables.
func literalPattern(path string) string {
	var b strings.Builder
	for _, c := range []byte(path) {
		if c < ' ' || strings.IndexByte(`\"*?[]{}^@,`, c) >= 0 {
			fmt.Fprintf(&b, `\x%02x`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}
