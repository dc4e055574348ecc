package schema

import (
	"net/mail"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

const formatNames = "date, date-time, time, email, hostname, ipv4, ipv6, uri and uuid"

// format returns the test of a format, or nil.
func format(name string) func(string) bool {
	layout := func(layout string) func(string) bool {
		return func(s string) bool {
			_, err := time.Parse(layout, strings.ToUpper(s))
			return err == nil
		}
	}
	switch name {
	case "date":
		return layout(time.DateOnly)
	case "date-time":
		return layout(time.RFC3339)
	case "time":
		return layout("15:04:05Z07:00")
	case "email":
		return func(s string) bool {
			a, err := mail.ParseAddress(s)
			return err == nil && a.Address == s
		}
	case "hostname":
		return isHostname
	case "ipv4", "ipv6":
		return func(s string) bool {
			a, err := netip.ParseAddr(s)
			return err == nil && a.Zone() == "" && a.Is4() == (name == "ipv4")
		}
	case "uri":
		return func(s string) bool {
			u, err := url.Parse(s)
			return err == nil && u.IsAbs() && !strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune("\\\"<>^`{|}", r) })
		}
	case "uuid":
		return isUUID
	}
	return nil
}

func isHostname(s string) bool {
	for label := range strings.SplitSeq(s, ".") {
		odd := strings.Trim(label, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-")
		if label == "" || len(label) > 63 || odd != "" || strings.Trim(label, "-") != label {
			return false
		}
	}
	return len(s) <= 253
}

func isUUID(s string) bool {
	shape := strings.Map(func(r rune) rune {
		if strings.ContainsRune("0123456789abcdefABCDEF", r) {
			return '0'
		}
		return r
	}, s)
	return shape == "00000000-0000-0000-0000-000000000000"
}
