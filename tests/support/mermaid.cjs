// node mermaid.cjs FOLDER < diagram
//
// Parses a sequence diagram with the Mermaid that is installed in FOLDER, and prints what it understood.
const { readFileSync } = require("node:fs");
const { createRequire } = require("node:module");
const { join } = require("node:path");

const installed = createRequire(join(process.argv[2], "anchor.js"));
globalThis.window = new (installed("jsdom").JSDOM)().window;
globalThis.document = window.document;

import(installed.resolve("mermaid")).then(async ({ default: mermaid }) => {
  const text = readFileSync(0, "utf8");
  await mermaid.parse(text);
  const { db } = await mermaid.mermaidAPI.getDiagramFromText(text);
  const participants = [...db.getActors().values()].map((actor) => actor.description);
  console.log(JSON.stringify({ participants, messages: db.getMessages().map((line) => line.message) }));
});
