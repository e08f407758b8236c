// Errors, warnings and rejects say what the command line says, in JavaScript's words.

import assert from "node:assert/strict";
import { test } from "node:test";
import { corpus, field, load } from "./support.js";

const order = load("shop.Order");
const orders = corpus("captures/orders.pb");
const framed = /** @type {const} */ ({ framing: "varint" });

/** @type {(text: string, words: string) => void} */
function assertSays(text, words) {
  assert.ok(text.includes(words), `${text} lacks ${words}`);
  assert.doesNotMatch(text, /--[a-z]|with_/);
}

test("an error names options as they are written", () => {
  /** @type {[string, () => unknown][]} */
  const calls = [
    ["(maxColumns); choose some with select", () => order.toArrow(orders, { maxColumns: 1 })],
    ['keep: ["id"]: it copies', () => order.toArrow(orders, { keep: ["id"] })],
    ['cast: { "id": "hex" }: ', () => order.toArrow(orders, { cast: { id: "hex" } })],
    ["option cast: expected an object", () => order.toArrow(orders, { cast: /** @type {never} */ (["id=hex"]) })],
    ["option timeUnit: ", () => order.toArrow(orders, { timeUnit: /** @type {never} */ ("hours") })],
    ["(maxRecordBytes)", () => order.toJson(orders, { ...framed, maxRecordBytes: 9 })],
    ['(unknown: "error")', () => order.toArrow(field(99, "a"), { framing: "single", unknown: "error" })],
    [
      'fits framing: "u32be", confluent: true',
      () => order.toJson(corpus("captures/orders.kafka"), { framing: "u32be" }),
    ],
  ];
  for (const [words, call] of calls) {
    assert.throws(call, (/** @type {import("#zeroparser").ZeroparserError} */ error) => {
      assertSays(`${error.message} ${error.badRecord?.error}`, words);
      return true;
    });
  }
});

test("a report names options as they are written", () => {
  assertSays(order.validate(orders, { ...framed, maxDepth: 0 }).errors[0]?.error ?? "", "(maxDepth)");
  assertSays(order.validate(orders, { framing: "u32le" }).warnings.join(), 'fits framing: "varint"');
});

test("every call warns of a wrong message, and none of the right one", () => {
  for (const [name, isWrong] of /** @type {const} */ ([
    ["shop.Card", true],
    ["shop.Order", false],
  ])) {
    const [message, json, arrow] = [load(name), /** @type {string[]} */ ([]), /** @type {string[]} */ ([])];
    message.toJson(orders, { ...framed, onError: "skip", onWarning: (warning) => json.push(warning) });
    message.toArrow(orders, { ...framed, onError: "skip", onWarning: (warning) => arrow.push(warning) });
    for (const warnings of [message.validate(orders, framed).warnings, json, arrow]) {
      if (isWrong) assertSays(warnings.join(), 'wrong message; schema.message("shop.Order") fits better');
      else assert.deepEqual(warnings, []);
    }
  }
});
