// Command sample is an MCP server on the official Go SDK that uses every feature
// which the gateway has to carry. Its argument is the one era that it speaks:
// "legacy" or "modern". LABEL marks its answers.
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"net"
	"os"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var label = os.Getenv("LABEL")

type input struct {
	Text string `json:"text,omitempty"`
}

func say(format string, args ...any) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprintf(format, args...)}}}
}

func main() {
	version := map[string]string{"legacy": "2025-11-25", "modern": "2026-07-28"}[os.Args[1]]
	s := mcp.NewServer(&mcp.Implementation{Name: "sample", Version: "1"}, &mcp.ServerOptions{
		SupportedProtocolVersions: []string{version},
		Instructions:              "instructions of " + label,
		PageSize:                  3,
		SubscribeHandler:          func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler:        func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
		CompletionHandler: func(_ context.Context, r *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
			return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: []string{label + " " + r.Params.Ref.Name + r.Params.Ref.URI}}}, nil
		},
	})
	addTools(s)
	s.AddPrompt(&mcp.Prompt{Name: "greet"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Description: label, Messages: []*mcp.PromptMessage{}}, nil
	})
	s.AddResource(&mcp.Resource{Name: "own", URI: "own://" + label}, read)
	s.AddResource(&mcp.Resource{Name: "common", URI: "common://readme"}, read)
	s.AddResourceTemplate(&mcp.ResourceTemplate{Name: "item", URITemplate: "item://" + label + "/{id}"}, read)
	fmt.Fprintln(os.Stderr, "sample is up")
	if err := s.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Print(err)
	}
}

func read(_ context.Context, r *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: r.Params.URI, Text: label + " " + r.Params.URI}}}, nil
}

func addTools(s *mcp.Server) {
	type tool func(context.Context, *mcp.CallToolRequest, string) (*mcp.CallToolResult, error)
	add := func(name string, run tool) {
		mcp.AddTool(s, &mcp.Tool{Name: name}, func(ctx context.Context, r *mcp.CallToolRequest, in input) (*mcp.CallToolResult, any, error) {
			result, err := run(ctx, r, in.Text)
			return result, nil, err
		})
	}
	echo := func(_ context.Context, r *mcp.CallToolRequest, text string) (*mcp.CallToolResult, error) {
		return say("%s %s %s", label, r.Params.Name, text), nil
	}
	add("echo", echo)
	add("dotted.name", echo)
	process := rand.Text()
	add("process", func(context.Context, *mcp.CallToolRequest, string) (*mcp.CallToolResult, error) {
		return say("%s", process), nil
	})
	add("ask", ask)
	add("report", func(ctx context.Context, r *mcp.CallToolRequest, text string) (*mcp.CallToolResult, error) {
		if err := r.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "error", Data: text}); err != nil { //nolint:staticcheck // deprecated, and still carried
			return nil, err
		}
		return say("reported"), r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Progress: 1, Message: text})
	})
	var hanging atomic.Int32
	add("hang", func(ctx context.Context, r *mcp.CallToolRequest, _ string) (*mcp.CallToolResult, error) {
		hanging.Add(1)
		defer hanging.Add(-1)
		if err := r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Message: "hanging"}); err != nil {
			return nil, err
		}
		<-ctx.Done()
		return nil, ctx.Err()
	})
	add("hanging", func(context.Context, *mcp.CallToolRequest, string) (*mcp.CallToolResult, error) {
		return say("%d", hanging.Load()), nil
	})
	add("grow", func(_ context.Context, _ *mcp.CallToolRequest, name string) (*mcp.CallToolResult, error) {
		add(name, echo)
		return say("grown"), nil
	})
	add("touch", func(ctx context.Context, _ *mcp.CallToolRequest, uri string) (*mcp.CallToolResult, error) {
		return say("touched"), s.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: uri})
	})
	add("dial", func(_ context.Context, _ *mcp.CallToolRequest, address string) (*mcp.CallToolResult, error) {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		var word string
		_, err = fmt.Fscan(conn, &word)
		return say("%s", word), err
	})
	add("crash", func(context.Context, *mcp.CallToolRequest, string) (*mcp.CallToolResult, error) {
		fmt.Fprintln(os.Stderr, "going down")
		os.Exit(3)
		return nil, nil
	})
}

// ask puts two questions to the person, one after the other. To a legacy client
// the SDK sends them as requests of the server's own.
func ask(_ context.Context, r *mcp.CallToolRequest, text string) (*mcp.CallToolResult, error) {
	question := func(message, state string) *mcp.CallToolResult {
		schema := map[string]any{"type": "object", "properties": map[string]any{"answer": map[string]any{"type": "string"}}}
		return &mcp.CallToolResult{RequestState: state, InputRequests: mcp.InputRequestMap{"q": &mcp.ElicitParams{Message: message, RequestedSchema: schema}}}
	}
	given, ok := r.Params.InputResponses["q"].(*mcp.ElicitResult)
	switch {
	case !ok:
		return question(text+"1", ""), nil
	case r.Params.RequestState == "":
		return question(text+"2", fmt.Sprint(given.Content["answer"])), nil
	}
	return say("%s, %s", r.Params.RequestState, given.Content["answer"]), nil
}
