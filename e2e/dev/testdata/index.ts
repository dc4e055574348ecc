import fs from "node:fs";
import readline from "node:readline";
import { greeting } from "./greeting";

function can(act: () => unknown): boolean {
  try {
    act();
    return true;
  } catch {
    return false;
  }
}

readline.createInterface({ input: process.stdin }).on("line", (line: string) => {
  const { id, method } = JSON.parse(line);
  const text = () =>
    `${greeting} env=${can(() => fs.readFileSync(".env.local"))} git=${can(() => fs.readFileSync(".git/HEAD"))} write=${can(() => fs.writeFileSync("src/new", ""))}`;
  const results: Record<string, () => object> = {
    initialize: () => ({ protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "own", version: "1" } }),
    "tools/list": () => ({ tools: [{ name: "look", description: greeting, inputSchema: { type: "object" } }] }),
    "tools/call": () => ({ content: [{ type: "text", text: text() }] }),
  };
  if (id !== undefined) {
    const answer = results[method] ? { result: results[method]() } : { error: { code: -32601, message: "unknown" } };
    console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
  }
});
