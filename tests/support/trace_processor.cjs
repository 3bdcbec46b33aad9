// node trace_processor.cjs BUNDLE < requests > replies
//
// Perfetto's engine is built for a web worker. This gives it the few globals of one, and a message port.
const { Console } = require("node:console");
const { readFileSync } = require("node:fs");
const { dirname, join } = require("node:path");

const bundle = process.argv[2];

class FileRequest {
  open(method, name) {
    this.response = readFileSync(join(dirname(bundle), name));
  }
  send() {}
}

const scope = { location: { href: "" } };
const globals = {
  self: scope,
  WorkerGlobalScope: class {},
  XMLHttpRequest: FileRequest,
  console: new Console(process.stderr),
  process: undefined,
};
new Function(...Object.keys(globals), readFileSync(bundle, "utf8"))(...Object.values(globals));

// The engine compiles at once and finishes its set-up in a promise callback, so it is ready a turn later.
setImmediate(() => {
  const port = { postMessage: (reply) => process.stdout.write(reply) };
  scope.onmessage({ data: port });
  port.onmessage({ data: readFileSync(0) });
});
