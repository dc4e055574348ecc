package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/wire"
)

func callCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "call TOOL JSON NAME | [grants] -- COMMAND...",
		Short: "Call one tool of a server, and print its result",
		Long:  "Call one tool of a server, and print its result.\nJSON is the object of arguments; - reads it from standard input.",
		Example: `  bulkhead call list_directory '{"path":"."}' --read . -- npx -y @modelcontextprotocol/server-filesystem .
  bulkhead call read_graph '{}' memory`,
	}
	flags := addServerFlags(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print the whole result as the server gave it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if dash := cmd.ArgsLenAtDash(); len(args) < 2 || dash == 0 || dash == 1 || args[0] == "" {
			return fault.Usage("call needs a tool and its arguments before the server").Fix("for example: bulkhead call TOOL '{}' NAME")
		}
		arguments, err := parseArguments(args[1], cmd.InOrStdin())
		if err != nil {
			return err
		}
		m, err := flags.manifest(cmd, args[2:])
		if err != nil {
			return unstarted(err)
		}
		// With a token the server can report progress, which holds off the time-out.
		params := wire.Object(wire.Field("name", wire.String(args[0])), wire.Field("arguments", arguments)).With(wire.Int(1), "_meta", "progressToken")
		return visit(cmd.Context(), m, func(ctx context.Context, server exchange.Peer) error {
			result, err := exchange.Do(ctx, atTerminal(server), "tools/call", params)
			if err != nil {
				if *asJSON {
					return errors.Join(err, printValue(cmd.OutOrStdout(), wire.Object(wire.Field("error", exchange.Failure("", err).Get("error")))))
				}
				return err
			}
			if *asJSON {
				err = printValue(cmd.OutOrStdout(), result)
			} else {
				err = printResult(cmd.OutOrStdout(), result)
			}
			if err == nil && result.Get("isError").True() {
				return exitStatus(fault.ExitFailed)
			}
			return err
		})
	}
	return cmd
}

// atTerminal has the calls that need approval ask on the terminal, if this command runs on one.
func atTerminal(server exchange.Peer) exchange.Peer {
	caller := &exchange.Caller{ID: "terminal"}
	if term.IsTerminal(int(os.Stdin.Fd())) || term.IsTerminal(int(os.Stderr.Fd())) {
		caller.Confirm = func(question string) (bool, error) {
			err := confirm(question)
			if err != nil && fault.From(err).Code == "declined" {
				return false, nil
			}
			return err == nil, err
		}
	}
	return exchange.Funcs{OnCall: func(c *exchange.Call) {
		c.Caller = caller
		server.Call(c)
	}}
}

func parseArguments(given string, stdin io.Reader) (wire.Value, error) {
	data := []byte(given)
	if given == "-" {
		raw, err := io.ReadAll(io.LimitReader(stdin, wire.MaxSize+1))
		if err != nil {
			return nil, err
		}
		if len(raw) > wire.MaxSize {
			return nil, fault.Usage("the arguments are larger than %d MiB", wire.MaxSize>>20)
		}
		decoded, _, err := text.Decode(raw)
		if err != nil {
			return nil, fault.Usage("can't read the arguments: %w", err)
		}
		data = []byte(decoded)
	}
	arguments, err := wire.ParseValue(data)
	if err == nil && !arguments.IsObject() {
		err = errors.New("it is not a JSON object")
	}
	if err != nil {
		return nil, fault.Usage("can't use %q as the arguments: %w", text.Cut(string(data), 60), err).Fix(`give an object, in quotes for the shell: '{"path":"."}', or '{}'`)
	}
	return arguments, nil
}

// printResult prints the text of a result, made inert, and names what else it holds.
func printResult(out io.Writer, result wire.Value) error {
	var parts []string
	for block := range result.Get("content").Items() {
		if body := block.Get("text").Or(block.Get("resource", "text")); body != nil {
			parts = append(parts, body.Text())
			continue
		}
		about := block.Get("uri").Or(block.Get("resource", "uri")).Or(block.Get("mimeType"))
		parts = append(parts, fmt.Sprintf("[%s %s: see --json]", block.Get("type").Text(), about.Text()))
	}
	if structured := result.Get("structuredContent"); parts == nil && structured != nil {
		return printValue(out, structured)
	}
	for _, part := range parts {
		if _, err := fmt.Fprintln(out, text.Block(strings.TrimSuffix(strings.ReplaceAll(part, "\r\n", "\n"), "\n"))); err != nil {
			return err
		}
	}
	return nil
}
