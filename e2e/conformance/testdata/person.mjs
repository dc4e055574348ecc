// A person who adds a remote server, calls a tool, and logs in whenever told to.
import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const { BULKHEAD, BULKHEAD_HOME, MCP_CONFORMANCE_SCENARIO, MCP_CONFORMANCE_CONTEXT } = process.env;
const context = JSON.parse(MCP_CONFORMANCE_CONTEXT ?? "{}");

// The suite's authorization server is on another port of loopback.
const far = { url: process.argv.at(-1), network: { allow: ["localhost:1024-65535"] } };
if (context.client_id) {
  far.oauth = { client_id: context.client_id, client_secret: "env:CLIENT_SECRET" };
  process.env.CLIENT_SECRET = context.client_secret;
} else if (MCP_CONFORMANCE_SCENARIO === "auth/basic-cimd") {
  far.oauth = { client_id: "https://conformance-test.local/client-metadata.json" };
}
writeFileSync(`${BULKHEAD_HOME}/bulkhead.yaml`, JSON.stringify({ version: 1, servers: { far } }));

async function bulkhead(...args) {
  const child = spawn(BULKHEAD, args, { stdio: ["ignore", "inherit", "pipe"] });
  const closed = new Promise((resolve) => child.on("close", resolve));
  let said = "";
  for await (const line of createInterface(child.stderr)) {
    console.error(line);
    said += line + "\n";
    if (line.trim().startsWith("http://localhost")) await fetch(line.trim());
  }
  return { status: await closed, login: said.match(/to log in: bulkhead (.*)/)?.[1].split(" ") };
}

let logins = 0;
for (const command of [["tools", "far"], ["call", "test-tool", "{}", "far"]]) {
  let outcome = await bulkhead(...command);
  while (outcome.login && logins++ < 3) {
    const { status } = await bulkhead(...outcome.login, "--no-browser");
    if (status) process.exit(status);
    outcome = await bulkhead(...command);
  }
  if (outcome.status) process.exit(outcome.status);
}
