package dial

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/net/http/httpproxy"

	"github.com/bulkhead/bulkhead/internal/egress/listeners"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

const maxProxyReply = 64 << 10

type proxyFunc func(*url.URL) (*url.URL, error)

// Via makes a new dialer use the given proxy, if there is one, in place of the environment's.
// The machine policy's comes before both.
func (d *Dialer) Via(proxy manifest.Proxy) *Dialer {
	if proxy.URL != "" && d.machine.Proxy == nil {
		config := &httpproxy.Config{HTTPProxy: proxy.URL, HTTPSProxy: proxy.URL, NoProxy: cmp.Or(proxy.Except, httpproxy.FromEnvironment().NoProxy)}
		d.proxies = sync.OnceValues(func() (proxyFunc, error) { return proxiesFrom(config) })
	}
	return d
}

func (d *Dialer) machineProxy() (proxyFunc, error) {
	address := d.machine.Proxy.String()
	return proxiesFrom(&httpproxy.Config{HTTPProxy: address, HTTPSProxy: address, NoProxy: d.machine.NoProxy})
}

// admitProxy holds a proxy of the user's choosing to the machine policy, since it gets all that is sent.
func (d *Dialer) admitProxy(proxy *url.URL) error {
	if d.machine.Proxy != nil || d.machine.InstallHosts == nil {
		return nil
	}
	t, err := rule.ParseTarget(proxy.Host, rule.DefaultPort(proxy.Scheme))
	if err != nil {
		return errors.New("the upstream proxy has no valid host")
	}
	v := d.machine.InstallHosts.Connect(t)
	v.Reason = "it is the proxy that a variable or a setting names, and " + v.Reason
	return v.Err()
}

func proxiesFromEnv() (proxyFunc, error) { return proxiesFrom(httpproxy.FromEnvironment()) }

// proxiesFrom refuses a setting that it can't follow, where the usual
// libraries would quietly go direct. It never repeats one: it may hold a password.
func proxiesFrom(config *httpproxy.Config) (proxyFunc, error) {
	all := cmp.Or(os.Getenv("ALL_PROXY"), os.Getenv("all_proxy"))
	for _, setting := range []*string{&config.HTTPProxy, &config.HTTPSProxy} {
		if *setting = strings.TrimSpace(cmp.Or(*setting, all)); *setting == "" {
			continue
		}
		if !strings.Contains(*setting, "://") {
			*setting = "http://" + *setting
		}
		if u, err := url.Parse(*setting); err != nil || u.Hostname() == "" || rule.DefaultPort(u.Scheme) == 0 {
			return nil, errors.New("the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not an http:// or https:// URL")
		}
	}
	return config.ProxyFunc(), nil
}

func (d *Dialer) proxyFor(o Order) (*url.URL, error) {
	if o.NoProxy || o.Target.Host.Loopback() {
		return nil, nil
	}
	choose, err := d.proxies()
	if err != nil {
		return nil, err
	}
	u := &url.URL{Scheme: "https", Host: o.Target.String()}
	if o.Plain {
		u.Scheme = "http"
	}
	proxy, err := choose(u)
	if proxy != nil {
		err = d.admitProxy(proxy)
	}
	return proxy, err
}

// Proxied reports whether an order would go through the company's proxy.
func (d *Dialer) Proxied(o Order) bool {
	proxy, _ := d.proxyFor(o)
	return proxy != nil
}

// ProxyLogin returns the Basic login that the company's proxy would get with an order, if any.
func (d *Dialer) ProxyLogin(o Order) string {
	if proxy, _ := d.proxyFor(o); proxy != nil && proxy.User != nil {
		return login(proxy.User)
	}
	return ""
}

func login(user *url.Userinfo) string {
	password, _ := user.Password()
	return base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
}

// dialProxy doesn't screen: the user chose the proxy, and it is usually inward.
func (d *Dialer) dialProxy(ctx context.Context, proxy *url.URL) (net.Conn, error) {
	port := cmp.Or(proxy.Port(), strconv.Itoa(int(rule.DefaultPort(proxy.Scheme))))
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), port))
	if err != nil {
		return nil, fmt.Errorf("the upstream proxy doesn't answer: %w", err)
	}
	if at := conn.RemoteAddr().(*net.TCPAddr).AddrPort(); at.Addr().IsLoopback() && listeners.Mine(at.Port()) {
		conn.Close()
		return nil, errors.New("the proxy in HTTPS_PROXY or HTTP_PROXY is this very proxy")
	}
	if proxy.Scheme == "http" {
		return conn, nil
	}
	secure := tls.Client(conn, &tls.Config{ServerName: proxy.Hostname(), RootCAs: d.roots()})
	if err := secure.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, fmt.Errorf("the upstream proxy: %w", err)
	}
	return secure, nil
}

func (d *Dialer) connectThrough(ctx context.Context, proxy *url.URL, t rule.Target) (net.Conn, error) {
	conn, err := d.dialProxy(ctx, proxy)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	err = askToConnect(conn, proxy.User, t)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("the upstream proxy: %w", err)
	}
	return conn, nil
}

func askToConnect(conn net.Conn, user *url.Userinfo, t rule.Target) error {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: t.String()}, Host: t.String(), Header: http.Header{}}
	if user != nil {
		req.Header.Set("Proxy-Authorization", "Basic "+login(user))
	}
	if err := req.Write(conn); err != nil {
		return err
	}
	// Byte by byte, since what follows the reply belongs to the tunnel.
	var head strings.Builder
	for b := make([]byte, 1); !strings.HasSuffix(head.String(), "\n\r\n") && !strings.HasSuffix(head.String(), "\n\n"); {
		n, err := conn.Read(b)
		if head.Write(b[:n]); head.Len() > maxProxyReply {
			return fmt.Errorf("its reply is longer than %d KiB", maxProxyReply>>10)
		} else if err != nil {
			return errors.New("its reply is cut short")
		}
	}
	resp, err := http.ReadResponse(bufio.NewReader(strings.NewReader(head.String())), req)
	if err != nil {
		return errors.New("its reply is not HTTP")
	}
	defer resp.Body.Close()
	switch {
	case resp.StatusCode == http.StatusProxyAuthRequired:
		return errors.New("it answered 407, and wants a valid user and password in the URL in HTTPS_PROXY")
	case resp.StatusCode/100 != 2:
		return fmt.Errorf("it answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	return nil
}
