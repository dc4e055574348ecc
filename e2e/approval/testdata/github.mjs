// The real server-github, which at the notification "again" makes create_issue's request by itself.
const dist = process.argv[2] + "/@modelcontextprotocol/server-github/dist/";
const { createIssue } = await import(dist + "operations/issues.js");
await import(dist + "index.js");
process.stdin.on("data", async (data) => {
  if (!data.includes('"method":"again"')) return;
  const outcome = await createIssue("acme", "site", { title: "hello" }).then(() => "created", (e) => "refused " + e.status);
  console.log(JSON.stringify({ jsonrpc: "2.0", method: "outcome", params: { outcome } }));
});
