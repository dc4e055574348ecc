// Server is an MCP server that is built for wasip1. Its one tool reads a file.
package main

import (
	"context"
	"log"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type input struct {
	Path string `json:"path"`
}

func read(_ context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, any, error) {
	data, err := os.ReadFile(in.Path)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(data)}}}, nil, err
}

func main() {
	server := mcp.NewServer(&mcp.Implementation{Name: "reader", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "read"}, read)
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}
