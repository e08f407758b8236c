// The packed tarball, installed and used outside the checkout.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { path, scratch } from "./support.js";

const folder = scratch();
const installed = join(folder, "node_modules/zeroparser");

/** @type {(program: string, ...parameters: string[]) => string} */
const run = (program, ...parameters) => execFileSync(program, parameters, { cwd: folder, encoding: "utf8" }).trim();

/** @type {(name: string, text: string) => string} */
function write(name, text) {
  writeFileSync(join(folder, name), text);
  return name;
}

write("package.json", '{ "type": "module" }');
run("npm", "install", "--offline", "--no-audit", `./${run("npm", "pack", "--silent", path("wasm/pkg"))}`);

const USE = `
  const schema = Schema.fromProto({ "a.proto": "syntax = 'proto3'; message A { uint64 id = 1; }" });
  const json = schema.message("A").toJson(new Uint8Array([8, 150, 1]), { framing: "single" });`;

test("init finds the module by itself", () => {
  const script = `import init, { Schema } from "zeroparser"; await init(); ${USE} console.log(json);`;
  assert.equal(run(process.execPath, write("async.js", script)), '{"id":"150"}');
});

test("initSync works in a worker", () => {
  const script = `
    import { readFileSync } from "node:fs";
    import { isMainThread, parentPort, Worker } from "node:worker_threads";
    import { initSync, Schema } from "zeroparser";
    if (isMainThread) {
      new Worker(new URL(import.meta.url)).on("message", console.log);
    } else {
      initSync({ module: readFileSync(new URL(import.meta.resolve("zeroparser/zeroparser_bg.wasm"))) });
      ${USE}
      parentPort.postMessage(json);
    }`;
  assert.equal(run(process.execPath, write("worker.js", script)), '{"id":"150"}');
});

test("a call before init says so", () => {
  const script = `import { Schema } from "zeroparser"; try { ${USE} } catch (error) { console.log(error.message); }`;
  assert.match(run(process.execPath, write("early.js", script)), /call init\(\)/);
});

test("the types need neither Node's nor the DOM's, and catch mistakes", () => {
  const script = `
    import init, { inspect, type Report, Schema } from "zeroparser";
    await init();
    ${USE}
    const report: Report = schema.message().validate(new ArrayBuffer(0));
    export const results: (string | number | undefined)[] = [json, report.errors[0]?.at];
    // @ts-expect-error
    schema.message().toArrow(new Uint8Array(), { enums: "names" });
    // @ts-expect-error
    inspect(new Uint8Array()).fields[0].nome;`;
  const flags = ["--strict", "--noEmit", "--module", "nodenext", "--target", "es2022", "--lib", "es2022"];
  assert.equal(
    run(process.execPath, path("wasm/node_modules/typescript/bin/tsc"), ...flags, write("a.ts", script)),
    "",
  );
  for (const name of readdirSync(join(installed, "types"))) {
    const code = readFileSync(join(installed, "types", name), "utf8").replace(/\/\*.*?\*\//gs, "");
    assert.doesNotMatch(code, /\bany\b/, name);
  }
});

test("the module is at most 700 KB gzipped", () => {
  const { length } = gzipSync(readFileSync(join(installed, "zeroparser_bg.wasm")), { level: 9 });
  assert.ok(length <= 700_000, `${length} bytes`);
});
