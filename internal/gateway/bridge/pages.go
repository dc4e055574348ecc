package bridge

import (
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/wire"
)

// A legacy server may fail a request until the person has visited some pages.
// The modern era forbids that error, and asks for the visits as input. The retry
// is a new request to the server, so nothing is kept meanwhile.
const (
	codeURLRequired = -32042
	pageKey         = "page-"
)

// askForPages words that error for the modern client that sent request.
func askForPages(request, response *wire.Message) *wire.Message {
	var pages []wire.Member
	for page := range response.Get("error", "data", "elicitations").Items() {
		if page.Get("mode").Text() == "url" && len(pages) < maxInputs {
			pages = append(pages, inputRequest(pageKey+strconv.Itoa(len(pages)+1), "elicitation/create", page))
		}
	}
	switch {
	case pages == nil || !request.MayAsk():
		return response.With(wire.Int(wire.CodeInternal), "error", "code")
	case !request.Meta(wire.MetaCapabilities).Get("elicitation", "url").Present():
		return response.With(wire.Int(wire.CodeMissingCapability), "error", "code").
			With(wire.Value(`{"elicitation":{"url":{}}}`), "error", "data", "requiredCapabilities")
	}
	return wire.NewResult(response.ID, inputRequired(pages))
}

// declinesPage reports a retry that would only bring the same question again.
func declinesPage(request *wire.Message) bool {
	for key, answer := range request.Get("params", "inputResponses").Members() {
		if strings.HasPrefix(key, pageKey) && answer.Get("action").Text() != "accept" {
			return true
		}
	}
	return false
}
