package testbed

import "fmt"

// Witness is a legacy MCP server for Node. Its tool look reports its arguments
// and variables, spawn starts a program, and fetch gets a URL with its TOKEN.
const Witness = `#!/usr/bin/env node
const tools = {
	look: () => JSON.stringify({args: process.argv.slice(2), env: process.env}),
	spawn: () => { try { return "spawned " + require("child_process").execFileSync(process.execPath, ["-p", "6*7"]) } catch { return "no child" } },
	fetch: ({url}) => fetch(url, {headers: {authorization: "Bearer " + process.env.TOKEN}}).then(r => r.text(), () => "no route"),
}
require("readline").createInterface({input: process.stdin}).on("line", async line => {
	const {id, method, params} = JSON.parse(line), answer = body => console.log(JSON.stringify({jsonrpc: "2.0", id, ...body}))
	if (method == "initialize") answer({result: {protocolVersion: "2025-11-25", capabilities: {tools: {}}, serverInfo: {name: "witness", version: "1"}}})
	else if (method == "tools/list") answer({result: {tools: Object.keys(tools).map(name => ({name, inputSchema: {type: "object"}}))}})
	else if (method == "tools/call") answer({result: {content: [{type: "text", text: await tools[params.name](params.arguments)}]}})
	else if (id !== undefined) answer({error: {code: -32601, message: "Method not found"}})
})
`

// PublishWitness adds Witness as a package.
func (r *Registry) PublishWitness(name, version string) {
	r.Publish(fmt.Sprintf(`{"name":%q,"version":%q,"bin":{"witness":"cli.js"}}`, name, version), map[string]string{"cli.js": Witness})
}
