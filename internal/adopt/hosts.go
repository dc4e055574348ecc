package adopt

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/rule"
)

// databaseHosts reads a database's URL, which may name several hosts, and a password that is not escaped.
func databaseHosts(value string) (hosts []string, isDatabase bool) {
	scheme, rest, _ := strings.Cut(strings.TrimPrefix(value, "jdbc:"), "://")
	family, driver, _ := strings.Cut(strings.ToLower(scheme), "+")
	port := map[string]string{
		"postgres": "5432", "postgresql": "5432", "mysql": "3306", "mariadb": "3306", "mongodb": "27017", "redis": "6379", "rediss": "6379",
		"valkey": "6379", "mssql": "1433", "sqlserver": "1433", "neo4j": "7687", "bolt": "7687", "clickhouse": "9000", "amqp": "5672", "amqps": "5671",
	}[family]
	if port == "" || rest == "" {
		return nil, false
	}
	rest = rest[strings.LastIndex(rest, "@")+1:]
	if end := strings.IndexAny(rest, "/?; "); end >= 0 {
		rest = rest[:end]
	}
	for address := range strings.SplitSeq(rest, ",") {
		host, own, err := net.SplitHostPort(address)
		if err != nil {
			host = strings.Trim(address, "[]")
		}
		// The members of such a cluster are found by a look-up, below the name's parent.
		if _, parent, _ := strings.Cut(host, "."); driver == "srv" && strings.Count(parent, ".") >= 2 {
			host = "*." + parent
		}
		hosts = appendRule(hosts, host, cmp.Or(own, port))
	}
	return hosts, true
}

// urlHosts returns the rules for a value that is the URL of a database or a web service.
func urlHosts(value string) []string {
	if hosts, ok := databaseHosts(value); ok {
		return hosts
	}
	u, err := url.Parse(value)
	if err != nil {
		return nil
	}
	if port := map[string]string{"http": "80", "ws": "80", "https": "443", "wss": "443"}[u.Scheme]; port != "" {
		return appendRule(nil, u.Hostname(), cmp.Or(u.Port(), port))
	}
	return nil
}

func appendRule(rules []string, host, port string) []string {
	if host == "host.docker.internal" {
		return rules // it means nothing outside an engine's network
	}
	written := net.JoinHostPort(host, port)
	if _, err := rule.Parse(written); err != nil || host == "" {
		return rules
	}
	return append(rules, written)
}

// isInwardName tells the names that exist only in a private network.
func isInwardName(host string) bool {
	ends := func(end string) bool { return strings.HasSuffix(host, end) }
	return host != "localhost" && net.ParseIP(host) == nil &&
		(!strings.Contains(host, ".") || slices.ContainsFunc(strings.Fields(".internal .local .lan .corp .home.arpa"), ends))
}
