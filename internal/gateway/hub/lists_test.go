package hub

import (
	"slices"
	"testing"

	"github.com/bulkhead/bulkhead/internal/wire"
)

func TestTemplatesThatCouldFitTheSameURINameTheirServer(t *testing.T) {
	of := func(uris ...string) list {
		var items []wire.Value
		for _, uri := range uris {
			items = append(items, wire.Object(wire.Field("uriTemplate", wire.String(uri))))
		}
		return newList(templates, items)
	}
	var got []string
	for _, item := range merge(templates, []*member{{prefix: "a"}, {prefix: "b"}}, []list{
		of("file:///{path}", "file:///etc/{name}", "db://{table}", "item://a/{id}", "item://a/x/{id}"),
		of("file:///logs/{name}", "db://{t}", "item://b/{id}"),
	}) {
		got = append(got, item.Get("uriTemplate").Text())
	}
	if want := []string{
		"bulkhead://a/file:///{path}", "file:///etc/{name}", "bulkhead://a/db://{table}", "item://a/{id}", "item://a/x/{id}",
		"bulkhead://b/file:///logs/{name}", "bulkhead://b/db://{t}", "item://b/{id}",
	}; !slices.Equal(got, want) {
		t.Fatalf("got %q", got)
	}
}
