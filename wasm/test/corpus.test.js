// The corpus through the module, against what Google's runtime makes of it.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Schema } from "#zeroparser";
import { inNotationOf, rowsOf } from "./rows.js";
import { cases, corpus, delimited, hex, jsonLines, load } from "./support.js";

for (const edge of cases) {
  test(`${edge.message}: ${edge.name}`, () => {
    const message = load(edge.message);
    const neighbour = cases.find((other) => other.message === edge.message && other.name === "neighbour");
    assert.ok(neighbour);
    const record = hex(edge.hex);
    const report = message.validate(delimited(record), { framing: "varint" });
    assert.equal(report.records, 1);
    assert.equal(report.badRecords, edge.valid && edge.missing.length === 0 ? 0 : 1);
    if (edge.valid) assert.deepEqual(report.errors.map(({ field }) => field).sort(), edge.missing.toSorted());
    else assert.equal(message.inspect(record).fault?.at, report.errors[0]?.at);

    const capture = delimited(hex(neighbour.hex), record, hex(neighbour.hex));
    const options = /** @type {const} */ ({ framing: "varint", onError: "skip" });
    const json = [neighbour.json, edge.json, neighbour.json].filter((line) => line !== null);
    assert.deepEqual(jsonLines(message.toJson(capture, { ...options, invalidUtf8: "error" })), json);
    const rows = [neighbour.row, edge.row, neighbour.row].filter((row) => row !== null);
    assert.deepEqual(inNotationOf(rowsOf(message.toArrow(capture, options)), rows), rows);
  });
}

for (const [file, expected, name, framing, records] of /** @type {const} */ ([
  ["orders.pb", "orders", "shop.Order", "varint", 200],
  ["orders.kafka", "orders", "shop.Order", "u32be", 20],
  ["fleet.pb", "fleet", "fleet.Feed", "single", 1],
  ["traces.pb.gz", "traces", "trace.Batch", "u32be", 12],
])) {
  test(`${file}, with its framing detected and its schema as text`, () => {
    const source = `${name.split(".")[0]}.proto`;
    const message = Schema.fromProto({ [source]: corpus(`schemas/${source}`).toString() }).message(name);
    const capture = corpus(`captures/${file}`);
    const report = message.validate(capture);
    assert.deepEqual([report.framing, report.records, report.errors], [framing, records, []]);
    assert.equal(report.confluent, file === "orders.kafka");
    const json = jsonLines(corpus(`captures/${expected}.jsonl`)).slice(0, records);
    assert.deepEqual(jsonLines(message.toJson(capture)), json);
    assert.equal(rowsOf(message.toArrow(capture)).length, records);
  });
}
