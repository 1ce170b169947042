// Drives `sandbox mcp serve` with the official TypeScript client. Usage: client.mjs PACKAGES BINARY
import assert from "node:assert/strict";
import { createRequire } from "node:module";

const [packages, binary] = process.argv.slice(2);
const require = createRequire(packages + "/");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

const client = new Client({ name: "test", version: "1" });
client.onerror = (error) => assert.fail(error);
await client.connect(new StdioClientTransport({ command: binary, args: ["mcp", "serve"], env: process.env }), { timeout: 120_000 });
assert.match(client.getInstructions(), /private copy/);

const { tools } = await client.listTools();
const readOnly = Object.fromEntries(tools.map((tool) => [tool.name, tool.annotations.readOnlyHint]));
assert.equal(readOnly.read_file, true);
assert.ok("run_shell_command" in readOnly && !readOnly.run_shell_command);

const call = (name, args) => client.callTool({ name, arguments: args });
const text = async (name, args) => (await call(name, args)).content[0].text;
await call("write_file", { path: "hello.sh", new_content: "echo hello from $(hostname)\n" });
assert.match(await text("run_shell_command", { command: "sh hello.sh" }), /hello from sandbox/);
assert.equal((await call("read_file", { path: "absent" })).isError, true);
assert.equal((await call("read_file", { path: "dot.png" })).content[1].mimeType, "image/png");
assert.match(await text("show_changes", {}), /\+echo hello/);
await client.close();
console.log("all done");
