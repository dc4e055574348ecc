// An MCP server whose tools do what they are told, and report errors as servers do.
const fs = require("fs"), net = require("net"), dns = require("dns").promises;
const get = to => fetch(to, {headers: {authorization: "Bearer " + process.env.TOKEN}}).then(r => r.text());
const tools = {
  get, timed: get,
  open: to => new Promise((resolve, reject) => {
    const url = new URL("tcp://" + to);
    net.connect(url.port, url.hostname).on("data", d => resolve(String(d))).on("error", reject).on("close", () => reject(Error("closed"))).write("hi\n");
  }),
  find: name => dns.lookup(name).then(() => "found"),
  read: path => fs.readFileSync(path.replace("~", process.env.HOME), "utf8"),
  write: path => (fs.writeFileSync(path, "x"), "written"),
  env: name => process.env[name] ?? Promise.reject(Error(`the environment variable ${name} is not set`)),
  log: line => (console.error(line), "logged"),
};
require("readline").createInterface({input: process.stdin}).on("line", async line => {
  const m = JSON.parse(line), reply = result => console.log(JSON.stringify({jsonrpc: "2.0", id: m.id, result}));
  const say = (text, isError) => reply({content: [{type: "text", text}], isError});
  if (m.method == "initialize") reply({protocolVersion: "2025-11-25", capabilities: {tools: {}}, serverInfo: {name: "s", version: "1"}});
  if (m.method == "tools/list") reply({tools: Object.keys(tools).map(name => ({name, inputSchema: {type: "object"}}))});
  if (m.method != "tools/call") return;
  try {
    say(await tools[m.params.name](m.params.arguments.of), false);
  } catch (e) {
    say("failed: " + e.message, true);
  }
});
