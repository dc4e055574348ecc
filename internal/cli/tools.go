package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/gateway/bridge"
	"github.com/bulkhead/bulkhead/internal/gateway/instance"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/transport/stdio"
	"github.com/bulkhead/bulkhead/internal/wire"
)

func toolsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "tools NAME | [grants] -- COMMAND...",
		Short:   "List a server's tools",
		Example: "  bulkhead tools -- npx -y @modelcontextprotocol/server-memory",
	}
	flags := addServerFlags(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print the whole list as the server gave it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		m, err := flags.manifest(cmd, args)
		if err != nil {
			return unstarted(err)
		}
		return visit(cmd.Context(), m, func(ctx context.Context, server exchange.Peer) error {
			tools, err := exchange.List(ctx, server, "tools/list", "tools", wire.Object())
			if theirs, ok := errors.AsType[*exchange.Error](err); err != nil && (!ok || theirs.Response.ErrorCode() != wire.CodeMethodNotFound) {
				return err
			}
			if *asJSON {
				return printValue(cmd.OutOrStdout(), wire.Object(wire.Field("tools", wire.Array(tools...))))
			}
			if len(tools) == 0 {
				warn(m.Name + " has no tools")
			}
			return printTools(cmd.OutOrStdout(), tools)
		})
	}
	return cmd
}

// printTools shows each tool with its arguments, and the start of its description.
func printTools(out io.Writer, tools []wire.Value) error {
	w := bufio.NewWriter(out)
	for _, tool := range tools {
		var arguments []string
		for name := range tool.Get("inputSchema", "properties").Members() {
			optional := "?"
			for required := range tool.Get("inputSchema", "required").Items() {
				if required.Text() == name {
					optional = ""
				}
			}
			arguments = append(arguments, name+optional)
		}
		summary := text.Cut(strings.Join(strings.Fields(tool.Get("description").Text()), " "), 100)
		fmt.Fprintf(w, "%s(%s)\n", text.Line(tool.Get("name").Text()), text.Line(strings.Join(arguments, ", ")))
		if summary != "" {
			fmt.Fprintf(w, "    %s\n", text.Line(summary))
		}
	}
	return w.Flush()
}

// printValue prints JSON that a server wrote, with nothing in it that a terminal would act on.
func printValue(out io.Writer, v wire.Value) error {
	_, err := fmt.Fprintln(out, text.JSON(string(v)))
	return err
}

// visit starts a server for a command that is its only client, and stops it after use.
func visit(ctx context.Context, m *manifest.Manifest, use func(context.Context, exchange.Peer) error) error {
	ctx = untilSignal(ctx, 0)
	s, err := openServers(ctx, ownStderr)
	if err != nil {
		return err
	}
	hello := bridge.Hello(wire.Object())
	server := instance.NewServer(s.instanceHost(), m).New(instance.Options{Client: exchange.Funcs{}, Hello: hello, Once: true, Failed: func(error) {}})
	defer server.Close()
	err = use(ctx, server)
	if theirs, ok := errors.AsType[*exchange.Error](err); ok {
		err = fault.New(fault.ExitFailed, "rpc_error", "%s answered with error %d: %w", m.Name, theirs.Response.ErrorCode(), theirs)
	} else if f, ok := errors.AsType[*fault.Error](err); ok && f.Code == stdio.CodeExited {
		// Its last lines are on stderr already.
		reason, _, _ := strings.Cut(f.Reason, "\n")
		err = fault.New(fault.ExitFailed, f.Code, "%s", reason)
	}
	return interrupted(ctx, err)
}
