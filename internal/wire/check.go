package wire

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// check holds an indexed message to the rules of JSON-RPC, and fills in the envelope.
func (m *Message) check() error {
	method, id := m.Get("method"), m.Get("id")
	result, failure := m.Get("result"), m.Get("error")
	m.Method, m.ID = method.Text(), id.ID()
	if len(id) > MaxID {
		return fmt.Errorf("its id is longer than %d bytes", MaxID)
	}
	if err := m.checkCase(); err != nil {
		return err
	}
	switch params := m.Get("params"); {
	case m.Get("jsonrpc").Text() != "2.0":
		return errors.New(`"jsonrpc" is not "2.0"`)
	case method != nil && m.Method == "":
		return errors.New(`"method" is not a name`)
	case method != nil && (result != nil || failure != nil):
		return errors.New("it is both a request and a response")
	case method == nil && result.Present() == failure.Present() && (result == nil || failure != nil):
		return errors.New(`it needs one of "method", "result" and "error"`)
	case failure.Present() && !failure.IsObject():
		return errors.New(`"error" is not an object`)
	case params.Present() && !params.IsObject():
		return errors.New(`"params" is not an object`)
	case m.ID == "" && (id.Present() || method != nil && id != nil || method == nil && !failure.Present()):
		return fmt.Errorf(`"id" is not a string or a number of at most %d bytes`, MaxID)
	}
	m.classify()
	return nil
}

// checkCase refuses a key that a peer which ignores case, as Go's encoding/json
// does, would take for one that the gateway reads.
func (m *Message) checkCase() error {
	for _, f := range m.fields {
		var known []string
		switch {
		case f.parent < 0:
			known = envelopeKeys
		case strings.EqualFold(f.name, "_meta"):
			known = []string{"_meta"}
		case m.fields[f.parent].name == "_meta":
			known = metaKeys
		case m.fields[f.parent].name == "params":
			known = paramKeys(m.Method)
		case m.fields[f.parent].name == "result":
			known = resultKeys
		}
		if err := sameCase(f.name, known); err != nil {
			return err
		}
	}
	if m.Method == "completion/complete" {
		return m.Get("params", "ref").CheckCase("type", "name", "uri")
	}
	return nil
}

// CheckCase refuses an object with a key that differs only by case from one of keys.
func (v Value) CheckCase(keys ...string) error {
	for name := range v.Members() {
		if err := sameCase(name, keys); err != nil {
			return err
		}
	}
	return nil
}

func sameCase(name string, known []string) error {
	i := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, name) })
	if i >= 0 && known[i] != name {
		return fmt.Errorf("the key %q differs only by case from %q", name, known[i])
	}
	return nil
}

var (
	envelopeKeys = []string{"jsonrpc", "id", "method", "params", "result", "error"}
	metaKeys     = []string{"progressToken", MetaVersion, MetaCapabilities, MetaClientInfo, MetaLogLevel, MetaSubscription, MetaRelatedTask}
	resultKeys   = []string{
		"resultType", "isError", "content", "inputRequests", "requestState", "task", "taskId", "tasks", "nextCursor",
		"tools", "prompts", "resources", "resourceTemplates", "capabilities", "protocolVersion", "instructions",
	}
	callKeys = []string{"name", "arguments", "uri", "task", "inputResponses", "requestState"}
)

func paramKeys(method string) []string {
	switch method {
	case "tools/call", "prompts/get", "resources/read", "resources/subscribe", "resources/unsubscribe", "notifications/resources/updated":
		return callKeys
	case "initialize":
		return []string{"protocolVersion", "capabilities", "clientInfo"}
	case "notifications/cancelled":
		return []string{"requestId"}
	case "notifications/progress":
		return []string{"progressToken"}
	case "completion/complete":
		return []string{"ref"}
	case "subscriptions/listen":
		return []string{"notifications"}
	case "logging/setLevel", "notifications/message":
		return []string{"level"}
	case "tools/list", "prompts/list", "resources/list", "resources/templates/list", "tasks/list":
		return []string{"cursor"}
	case "tasks/get", "tasks/result", "tasks/cancel", "tasks/update", "notifications/tasks/status", "notifications/tasks":
		return []string{"taskId"}
	}
	return nil
}
