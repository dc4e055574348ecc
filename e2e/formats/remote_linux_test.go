package formats

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
)

// remoteServer lists one tool to whoever has the access token.
func remoteServer(w http.ResponseWriter, r *http.Request) {
	var m struct {
		ID     json.RawMessage
		Method string
	}
	_ = json.NewDecoder(r.Body).Decode(&m)
	answer := map[string]string{
		"initialize": `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"far","version":"1"}}`,
		"tools/list": `"result":{"tools":[{"name":"distant","inputSchema":{"type":"object"}}]}`,
	}[m.Method]
	switch w.Header().Set("Content-Type", "application/json"); {
	case r.Header.Get("Authorization") != "Bearer "+accessToken:
		w.WriteHeader(http.StatusUnauthorized)
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case m.ID == nil:
		w.WriteHeader(http.StatusAccepted)
	case answer == "":
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no such method"}}`, m.ID)
	default:
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, m.ID, answer)
	}
}

// serveLogins is an authorization server that approves everyone.
func serveLogins(mux *http.ServeMux) {
	for path, document := range map[string]string{
		"/.well-known/oauth-authorization-server": fmt.Sprintf(`{"issuer":"%s","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token",
			"registration_endpoint":"%[1]s/register","code_challenge_methods_supported":["S256"]}`, "http://"+services),
		"/register": `{"client_id":"sample"}`,
		"/token":    `{"access_token":"` + accessToken + `","token_type":"bearer","refresh_token":"sample-refresh-token"}`,
	} {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, document)
		})
	}
	mux.HandleFunc("/authorize", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=sample&state="+url.QueryEscape(r.FormValue("state")), http.StatusFound)
	})
}
