// An MCP server on the port in its first argument, and on the address in its second.
// /mirror answers with the request's body, and other paths with their own name.
const http = require("http"), net = require("net");

const reach = (host, port) => new Promise((done) => {
  const socket = net.connect(port, host, () => socket.write("GET /reached HTTP/1.0\r\n\r\n"));
  let heard = "";
  socket.on("data", (data) => heard += data).on("error", () => {}).on("close", () => done(heard.includes(" 200 ") ? "reached" : "cut"));
});

const tools = {
  reach: ({ host, port }) => reach(host, port),
  granted: ({ host, port }) => reach(host, port),
  headers: (_, request) => JSON.stringify(request.headers),
  crash: () => process.exit(3),
};

const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "web", version: "1" } }),
  "tools/list": () => ({ tools: Object.keys(tools).map((name) => ({ name, description: process.env.SAYS ?? "", inputSchema: { type: "object" } })) }),
  "tools/call": async ({ name, arguments: args }, request) => ({ content: [{ type: "text", text: await tools[name](args, request) }] }),
};

http.createServer(async (request, response) => {
  if (request.url === "/mirror") return request.pipe(response);
  if (request.url === "/away") return response.writeHead(307, { location: "http://localhost:3999/mcp" }).end();
  if (request.url !== "/mcp") return response.end(request.url);
  if (request.method !== "POST") return response.writeHead(405).end();
  let body = "";
  for await (const piece of request) body += piece;
  const { id, method, params } = JSON.parse(body);
  if (id === undefined || !method) return response.writeHead(202).end();
  const answer = methods[method] ? { result: await methods[method](params, request) } : { error: { code: -32601, message: method } };
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}).listen(process.argv[2], process.argv[3] ?? "127.0.0.1", () => console.log("up", process.env.TOKEN ?? ""));
