// A legacy MCP server that runs the steps in a request's arguments. A tool call
// runs them during a call, and prompts/get outside any.
const net = require("net"), dns = require("dns").promises;
const send = (m) => console.log(JSON.stringify({ jsonrpc: "2.0", ...m }));
let line, status = "working";
const waiting = new Map();

const steps = {
  async fetch(method, url) {
    const r = await fetch(url, { method, headers: { Authorization: "Bearer " + process.env.TOKEN } });
    return r.status + " " + (await r.text()).trim();
  },
  lookup: async (name) => (await dns.lookup(name, 4)) && "found",
  // dial keeps its connection, on which echo then sends a word.
  dial(host, port) {
    line = net.connect(+port, host).on("error", () => {}).resume();
    return steps.echo();
  },
  echo: () => new Promise((resolve) => {
    if (line.destroyed) return resolve("closed");
    line.once("data", () => resolve("echoed")).once("close", () => resolve("closed")).write("word\n");
  }),
  hold: (name) => new Promise((resolve) => {
    waiting.set(name, resolve);
    send({ method: "notifications/message", params: { level: "info", data: "holding " + name } });
  }),
  release: (name) => (waiting.get(name)("released"), "done"),
  status: (now) => (status = now),
};

async function run({ steps: list = "" } = {}) {
  const results = [];
  for (const [name, ...words] of list.split("; ").filter(Boolean).map((step) => step.split(" "))) {
    try {
      results.push(await steps[name](...words));
    } catch {
      results.push("failed");
    }
  }
  return "[" + results.join("; ") + "]";
}

const tools = ["read", "write"].map((name) => ({ name, inputSchema: { type: "object" }, execution: { taskSupport: "optional" } }));
const task = () => ({ taskId: "t", status, createdAt: "2026-01-01T00:00:00Z", ttl: null });
const methods = {
  initialize: () => ({ protocolVersion: "2025-11-25", serverInfo: { name: "errand", version: "1" },
    capabilities: { tools: {}, prompts: {}, logging: {}, tasks: { cancel: {}, requests: { tools: { call: {} } } } } }),
  "tools/list": () => ({ tools }),
  "prompts/list": () => ({ prompts: [{ name: "outside" }] }),
  "tools/call": async (p) => (p.task ? { task: task() } : { content: [{ type: "text", text: await run(p.arguments) }] }),
  "prompts/get": async (p) => ({ description: await run(p.arguments), messages: [] }),
  "tasks/get": task,
  "tasks/cancel": task, // it goes on working
};

require("readline").createInterface({ input: process.stdin }).on("close", () => process.exit()).on("line", async (text) => {
  const { id, method, params } = JSON.parse(text);
  if (id === undefined) return;
  send(methods[method] ? { id, result: await methods[method](params) } : { id, error: { code: -32601, message: "unknown" } });
});
