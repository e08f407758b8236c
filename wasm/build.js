// Builds the npm package into pkg/ and the page into site/. `--dev` is quick, and makes a large, slow module.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";

const TARGET = "wasm32-unknown-unknown";
/** The default of 1 MiB has no room for the deepest `maxDepth`. */
const STACK = `-Clink-arg=-zstack-size=${8 << 20}`;
const MODULE = "zeroparser_bg.wasm";
/** The module as wasm-bindgen leaves it. */
const BOUND = "build/core_bg.wasm";

const { dev } = parseArgs({ options: { dev: { type: "boolean" } } }).values;
process.chdir(fileURLToPath(new URL(".", import.meta.url)));

/** @type {(program: string, ...parameters: string[]) => string} */
const run = (program, ...parameters) =>
  execFileSync(program, parameters, { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });

/** @type {{ target_directory: string, packages: { name: string, version: string, license: string }[] }} */
const workspace = JSON.parse(run("cargo", "metadata", "--format-version=1", "--no-deps"));
const crate = workspace.packages.find(({ name }) => name === "zeroparser-wasm");

run(
  "cargo",
  "rustc",
  "--package=zeroparser-wasm",
  `--target=${TARGET}`,
  `--profile=${dev ? "dev" : "wasm"}`,
  "--",
  STACK,
);
const compiled = `${workspace.target_directory}/${TARGET}/${dev ? "debug" : "wasm"}/zeroparser_wasm.wasm`;
run("cargo", "run", "--quiet", "--package=zeroparser-bindgen", compiled, "build");
if (!dev) {
  // In the order of their names, the copies of a generic function stand together, where gzip finds them.
  // Inlining a long function into a recursive one makes frames too large for the deepest `maxDepth`.
  const passes = ["-Oz", "--one-caller-inline-max-function-size=50", "--reorder-functions-by-name"];
  run(process.execPath, "node_modules/binaryen/bin/wasm-opt", ...passes, BOUND, "--output", BOUND);
}

for (const folder of ["pkg", "site"]) {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  copyFileSync(BOUND, `${folder}/${MODULE}`);
}

const bundle = /** @type {const} */ ({ bundle: true, format: "esm", target: "es2022" });
buildSync({ ...bundle, entryPoints: ["js/index.ts"], outfile: "pkg/zeroparser.js" });
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "--project", "js"], { stdio: "inherit" });
copyFileSync("js/README.md", "pkg/README.md");
copyFileSync("../LICENSE", "pkg/LICENSE");
const manifest = {
  name: "zeroparser",
  version: crate?.version,
  description: "Validate and inspect protobuf, and convert it to JSON or Arrow, in browsers and Node",
  license: crate?.license,
  type: "module",
  main: "zeroparser.js",
  types: "types/index.d.ts",
  exports: { ".": { types: "./types/index.d.ts", default: "./zeroparser.js" }, [`./${MODULE}`]: `./${MODULE}` },
  files: ["zeroparser.js", MODULE, "types/{index,error,module,types}.d.ts"],
  sideEffects: false,
  engines: { node: ">=20.16" },
};
writeFileSync("pkg/package.json", `${JSON.stringify(manifest, null, 2)}\n`);

buildSync({
  ...bundle,
  entryPoints: ["page/index.html", "page/style.css", "page/main.ts", "page/worker.ts"],
  outdir: "site",
  loader: { ".html": "copy", ".proto": "text", ".txt": "text" },
  minify: true,
});

const module = readFileSync(`pkg/${MODULE}`);
console.log(`pkg/${MODULE}: ${module.length} bytes, ${gzipSync(module, { level: 9 }).length} gzipped`);
