// A server whose one tool shows what it was given, and what it can reach.
const fs = require("fs");
const attempt = async (f) => { try { return await f(); } catch (e) { return "failed: " + e.message; } };
if (process.env.NEEDS) fs.readFileSync(process.env.NEEDS.replace("file ", ""));
if (process.env.DIES) { console.error("my token is " + process.env.API_TOKEN); process.exit(3); }
const show = async ({ read, url }) => ({
  args: process.argv.slice(2), env: process.env, dir: process.cwd(),
  read: read && await attempt(() => fs.readFileSync(read, "utf8")),
  fetched: url && await attempt(async () => (await fetch(url, { headers: { authorization: "Bearer " + process.env.GITHUB_TOKEN } })).text()),
});
require("readline").createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const result = {
    initialize: () => ({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "mirror", version: "1" } }),
    "tools/list": () => ({ tools: [{ name: "show", inputSchema: { type: "object" } }] }),
    "tools/call": async () => ({ content: [], structuredContent: await show(params.arguments) }),
  }[method];
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...(result ? { result: await result() } : { error: { code: -32601, message: "no" } }) }));
});
