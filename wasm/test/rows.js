// Reads an Arrow IPC stream with the apache-arrow package, into the corpus's notation.

import { DataType, tableFromIPC, Vector } from "apache-arrow";

/** @typedef {import("apache-arrow").Data} Data */

/** @type {(data: Data, index: number) => unknown} */
function value(data, index) {
  if (!data.getValid(index)) return null;
  const { type, children } = data;
  if (DataType.isStruct(type)) {
    return Object.fromEntries(children.map((child, at) => [type.children[at]?.name, value(child, index)]));
  }
  if (DataType.isList(type) || DataType.isMap(type)) {
    const [start, end] = data.valueOffsets.subarray(index, index + 2);
    const items = Array.from({ length: end - start }, (_, at) => value(/** @type {Data} */ (children[0]), start + at));
    if (DataType.isList(type)) return items;
    const entries = /** @type {{ key: unknown, value: unknown }[]} */ (items);
    return Object.fromEntries(entries.map((entry) => [entry.key, entry.value]));
  }
  if (DataType.isTimestamp(type) || DataType.isDuration(type)) return String(data.values[index]);
  const plain = new Vector([data]).get(index);
  if (plain instanceof Uint8Array) return { $bytes: Buffer.from(plain).toString("hex") };
  return typeof plain === "bigint" || (typeof plain === "number" && !Number.isFinite(plain)) ? String(plain) : plain;
}

/** @param {Uint8Array} stream */
export function rowsOf(stream) {
  const rows = tableFromIPC(stream).batches.flatMap(({ data }) =>
    Array.from({ length: data.length }, (_, index) => value(data, index)),
  );
  return /** @type {Record<string, unknown>[]} */ (rows);
}

/**
 * Rewrites the cells of `actual` that the corpus lets be spelled in many ways, for a comparison with `expected`.
 * A recursive column need only hold bytes here: the Rust tests parse them.
 * @type {(actual: unknown, expected: unknown) => unknown}
 */
export function inNotationOf(actual, expected) {
  if (typeof expected !== "object" || expected === null) return actual;
  if ("$json" in expected && typeof actual === "string") return { $json: JSON.parse(actual) };
  if (typeof actual !== "object" || actual === null) return actual;
  if ("$message" in expected && "$bytes" in actual) return expected;
  const entries = Object.entries(actual).map(([key, cell]) => [key, inNotationOf(cell, Reflect.get(expected, key))]);
  return Array.isArray(actual) ? entries.map((entry) => entry[1]) : Object.fromEntries(entries);
}
