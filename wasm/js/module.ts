// Starting the WebAssembly module, and calling it safely.

import * as core from "../build/core.js";
import { ZeroparserError } from "./error.js";
import type { BadRecord, Bytes, ErrorKind } from "./types.js";

/** Counts the module's instances: 0 before the first, and one more after each trap. */
let generation = 0;

/**
 * Loads the module. Call it once before anything else; later calls do nothing.
 *
 * `module` is its URL, a `Response`, its bytes or a `WebAssembly.Module`. The default is the file beside this one.
 */
export async function init(options: { module?: string | object } = {}): Promise<void> {
  const isOptions = Object.prototype.toString.call(options) === "[object Object]";
  if (!isOptions || Object.keys(options).some((name) => name !== "module")) {
    throw new ZeroparserError("usage", "init() takes nothing, or { module }");
  }
  if (generation > 0) return;
  const source = options.module ?? new URL("zeroparser_bg.wasm", import.meta.url);
  const isFile = source instanceof URL && source.protocol === "file:";
  // Node can't fetch a file, and a static import of its `fs` would break bundlers.
  const files = isFile ? globalThis.process?.getBuiltinModule("node:fs/promises") : undefined;
  initSync({ module: await compile(isFile && files ? await files.readFile(source) : source) });
}

async function compile(source: string | object): Promise<object> {
  const response = typeof source === "string" || source instanceof URL ? await fetch(source) : source;
  if (response instanceof WebAssembly.Module) return response;
  if (!(response instanceof Response)) return WebAssembly.compile(response as BufferSource);
  if (!response.ok) throw new ZeroparserError("usage", `can't load ${response.url}: status ${response.status}`);
  return WebAssembly.compile(await response.arrayBuffer());
}

/** Loads the module at once, from the bytes of `zeroparser_bg.wasm` or a `WebAssembly.Module`. */
export function initSync(options: { module: object }): void {
  if (generation > 0) return;
  core.initSync({ module: options.module });
  generation = 1;
}

/** Calls into the module, and turns its failures into errors. `work` must run none of the caller's code. */
export function call<T>(work: () => T): T {
  if (generation === 0) throw new ZeroparserError("usage", "the module is not loaded: call init() or initSync() first");
  try {
    return work();
  } catch (thrown) {
    if (typeof thrown === "string") {
      const { kind, message, ...details }: { kind: ErrorKind; message: string; badRecord?: BadRecord } =
        JSON.parse(thrown);
      throw new ZeroparserError(kind, message, details);
    }
    if (!(thrown instanceof WebAssembly.RuntimeError || thrown instanceof RangeError)) throw thrown;
    // Rust aborts when an allocation fails, which leaves the instance in no known state.
    core.__wbg_reset_state();
    generation++;
    throw new ZeroparserError("memory", "WebAssembly ran out of memory; use the command line for this input", {
      cause: thrown,
    });
  }
}

/** An object in the module's memory, made now and again after each trap. Call the result within `call`. */
export function durable<T>(make: () => T): () => T {
  let [made, madeIn] = [call(make), generation];
  return () => {
    if (madeIn !== generation) [made, madeIn] = [make(), generation];
    return made;
  };
}

/** A function that tells whether the objects that exist now still do. */
export function watchInstance(): () => boolean {
  const watched = generation;
  return () => watched === generation;
}

/** A view of the bytes, with no copy. */
export function view(bytes: Bytes): Uint8Array {
  if (ArrayBuffer.isView(bytes)) return new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  // `instanceof` would miss the buffers of another realm, such as an iframe's or a test runner's.
  if (/^\[object (Shared)?ArrayBuffer\]$/.test(Object.prototype.toString.call(bytes))) return new Uint8Array(bytes);
  const hint = typeof bytes === "string" ? "; pass hex or base64 text through a TextEncoder" : "";
  throw new ZeroparserError("usage", `expected a Uint8Array or an ArrayBuffer${hint}`);
}

/** The options of a call, which an untyped caller may have got wrong. */
export function checked<T extends object>(options: T | undefined): Partial<T> {
  if (typeof (options ?? {}) !== "object") throw new ZeroparserError("usage", "options must be a plain object");
  for (const name of ["onProgress", "onWarning", "rejects"]) {
    const callback: unknown = options && Reflect.get(options, name);
    if (callback && typeof callback !== "function")
      throw new ZeroparserError("usage", `option ${name}: expected a function`);
  }
  return options ?? {};
}

/** Options as the module takes them. It refuses names and values that it doesn't know. */
export function encode(options: object): string {
  return JSON.stringify(options, (_, value: unknown) =>
    typeof value === "function" ? "a function" : typeof value === "bigint" ? Number(value) : value,
  );
}
