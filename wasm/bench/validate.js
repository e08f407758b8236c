// Races `validate` against protobufjs and protobuf-es, on the workloads that the Rust benchmark writes to a folder.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { cpus } from "node:os";
import { resolve } from "node:path";
import { createFileRegistry, fromBinary } from "@bufbuild/protobuf";
import { BinaryReader } from "@bufbuild/protobuf/wire";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import protobufjs from "protobufjs";
import init, { Schema } from "#zeroparser";

const WORKLOADS = ["reading", "wide", "survey", "order", "series", "log"];
const ROUNDS = 5;

const folder = process.argv[2];
if (!folder) {
  console.error("usage: npm run bench -- FOLDER");
  process.exit(2);
}

/**
 * Each contender reads a whole varint-delimited capture, and returns its count of records.
 * @param {string} stem
 * @returns {Record<string, (capture: Buffer) => number>}
 */
function contenders(stem) {
  const set = readFileSync(`${stem}.binpb`);
  const ours = Schema.fromDescriptorSet(set).message();
  const type = protobufjs.loadSync(`${stem}.proto`).lookupType(ours.fullName);
  const descriptor = createFileRegistry(fromBinary(FileDescriptorSetSchema, set)).getMessage(ours.fullName);
  assert.ok(descriptor);
  return {
    zeroparser(capture) {
      const { records, badRecords } = ours.validate(capture, { framing: "varint" });
      return records - badRecords;
    },
    protobufjs(capture) {
      let records = 0;
      for (const reader = protobufjs.Reader.create(capture); reader.pos < reader.len; records++) {
        type.decodeDelimited(reader);
      }
      return records;
    },
    "protobuf-es"(capture) {
      let records = 0;
      for (const reader = new BinaryReader(capture); reader.pos < reader.len; records++) {
        fromBinary(descriptor, reader.bytes());
      }
      return records;
    },
  };
}

await init();
console.log(`Node ${process.version}, ${cpus()[0]?.model}. MB/s, best of ${ROUNDS} alternating rounds.\n`);
console.log("| Workload | zeroparser | protobufjs | protobuf-es | Lead |\n|---|---:|---:|---:|---:|");
let product = 1;
for (const workload of WORKLOADS) {
  const stem = resolve(process.env.INIT_CWD ?? ".", folder, workload);
  const capture = readFileSync(`${stem}.pb`);
  const field = Object.values(contenders(stem)).map((read) => ({ read, speed: 0 }));
  const counts = new Set();
  for (let round = 0; round < ROUNDS; round++) {
    for (const contender of field) {
      const start = performance.now();
      counts.add(contender.read(capture));
      contender.speed = Math.max(contender.speed, capture.length / 1000 / (performance.now() - start));
    }
  }
  assert.equal(counts.size, 1, "the contenders disagree on the count of valid records");
  const speeds = field.map(({ speed }) => speed);
  const lead = (speeds[0] ?? 0) / Math.max(...speeds.slice(1));
  product *= lead;
  console.log(`| ${workload} | ${speeds.map(Math.round).join(" | ")} | ${lead.toFixed(1)}x |`);
}
console.log(`| Geometric mean | | | | ${(product ** (1 / WORKLOADS.length)).toFixed(1)}x |`);
