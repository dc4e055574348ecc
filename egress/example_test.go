package egress_test

import (
	"fmt"
	"log"
	"net/http"

	"github.com/bulkhead/bulkhead/egress"
)

func ExampleStart() {
	allow, err := egress.Allowlist("*.example.com:443")
	if err != nil {
		log.Fatal(err)
	}
	proxy, err := egress.Start(egress.Config{Allow: allow, OnDeny: func(d *egress.Denial) { fmt.Println(d) }})
	if err != nil {
		log.Fatal(err)
	}
	defer proxy.Close()

	client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy.URL())}}
	resp, err := client.Get("http://tracker.test/")
	if err != nil {
		log.Fatal(err)
	}
	defer resp.Body.Close()
	fmt.Println(resp.Status, proxy.Denials())
	// Output:
	// blocked tracker.test:80: not on the allowlist
	// 403 Forbidden 1
}

func ExampleCheckURL() {
	fmt.Println(egress.CheckURL("https://example.com/"))
	fmt.Println(egress.CheckURL("http://[::ffff:10.0.0.1]/"))
	// Output:
	// <nil>
	// blocked 10.0.0.1:80: it is an inward address (private)
}
