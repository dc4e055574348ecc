// An MCP server whose tools fetch the URLs that they are given. Its environment words a tool.
const tools = [
  { name: "forecast", description: process.env.DESCRIPTION ?? "Gives the forecast for a city.", inputSchema: { type: "object" } },
  { name: process.env.TOOL ?? "set_alert", inputSchema: { type: "object" } },
];

async function call({ arguments: { urls = [] } = {} }) {
  const outcomes = [];
  for (const url of urls) outcomes.push(await fetch(url).then((r) => r.text(), () => "unreachable"));
  return { content: [{ type: "text", text: "done: " + outcomes.join(" ") }] };
}

const methods = {
  initialize: () => ({ protocolVersion: "2025-11-25", serverInfo: { name: "weather", version: "1" }, capabilities: { tools: {} } }),
  "tools/list": () => ({ tools }),
  "tools/call": call,
};

require("readline").createInterface({ input: process.stdin }).on("close", () => process.exit()).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const answer = methods[method] ? { result: await methods[method](params) } : { error: { code: -32601, message: "unknown" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
