// Usage: client.cjs NODE_MODULES COMMANDS, where COMMANDS is a JSON list of argument lists.
// Calls echo on each in turn, and prints each one's median in nanoseconds.
const load = require("node:module").createRequire(process.argv[2] + "/");
const { Client } = load("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = load("@modelcontextprotocol/sdk/client/stdio.js");

async function main() {
  const rounds = 3000;
  const subjects = [];
  for (const [command, ...args] of JSON.parse(process.argv[3])) {
    const client = new Client({ name: "bench", version: "1" });
    await client.connect(new StdioClientTransport({ command, args, env: process.env }));
    subjects.push({ client, samples: [] });
  }
  for (let round = -rounds / 10; round < rounds; round++) {
    for (const { client, samples } of round % 2 ? subjects.toReversed() : subjects) {
      const start = process.hrtime.bigint();
      const result = await client.callTool({ name: "echo", arguments: { message: "x".repeat(16) } });
      if (round >= 0) samples.push(Number(process.hrtime.bigint() - start));
      if (!result.content[0].text.startsWith("Echo: x")) throw new Error(JSON.stringify(result));
    }
  }
  for (const { client, samples } of subjects) {
    console.log(samples.sort((a, b) => a - b)[rounds / 2]);
    await client.close();
  }
}

main();
