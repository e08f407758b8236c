import * as core from "../build/core.js";
import { ZeroparserError } from "./error.js";
import { call, checked, durable, encode, init, initSync, view } from "./module.js";
import { convert, findRecord, report } from "./run.js";
import type {
  ArrowOptions,
  Bytes,
  CaptureOptions,
  CaptureRecord,
  FieldTree,
  InspectOptions,
  JsonOptions,
  PresetOptions,
  Report,
  ValidateOptions,
} from "./types.js";

export type * from "./types.js";
export { initSync, ZeroparserError };
export default init;

/** A set of message definitions. */
export class Schema {
  readonly #schema: () => core.Schema;

  private constructor(make: () => object) {
    this.#schema = durable(make as () => core.Schema);
  }

  /** Compiles proto2 or proto3 text, given by file name. Google's well-known types are built in. */
  static fromProto(files: Readonly<Record<string, string | Bytes>>): Schema {
    if (typeof files !== "object" || files === null || ArrayBuffer.isView(files)) {
      throw new ZeroparserError("usage", 'expected .proto text by file name, such as { "shop.proto": text }');
    }
    const decoder = new TextDecoder();
    const names = Object.keys(files);
    const texts = Object.values(files).map((text) => (typeof text === "string" ? text : decoder.decode(view(text))));
    return new Schema(() => core.Schema.fromSources(names, texts));
  }

  /** Loads a `FileDescriptorSet`, as `protoc --include_imports -o FILE` writes. */
  static fromDescriptorSet(bytes: Bytes): Schema {
    const copy = view(bytes).slice();
    return new Schema(() => core.Schema.fromDescriptorSet(copy));
  }

  /** The full names of the messages, in declaration order. */
  messageNames(): string[] {
    return call(() => this.#schema().messageNames());
  }

  /** The message with this full name or unambiguous short one. With no name, the only one that can be meant. */
  message(name?: string): MessageType {
    if (name !== undefined && typeof name !== "string") throw new ZeroparserError("usage", "expected a message's name");
    return new Message(durable(() => this.#schema().message(name)));
  }
}

/** One message of a `Schema`, with which captures are read. */
export interface MessageType {
  /** The name with its package, such as `shop.Order`. */
  readonly fullName: string;
  /** Checks every record, and reports the bad ones. */
  validate(capture: Bytes, options?: ValidateOptions): Report;
  /** One line of ProtoJSON for each record. */
  toJson(capture: Bytes, options?: JsonOptions): string;
  /** The UTF-8 of `toJson` in pieces, each made when it is asked for. */
  toJsonChunks(capture: Bytes, options?: JsonOptions): Generator<Uint8Array<ArrayBuffer>, void>;
  /** The records as a table, in the Arrow IPC stream format. */
  toArrow(capture: Bytes, options?: ArrowOptions): Uint8Array<ArrayBuffer>;
  /** The bytes of `toArrow` in pieces, each made when it is asked for. */
  toArrowChunks(capture: Bytes, options?: ArrowOptions): Generator<Uint8Array<ArrayBuffer>, void>;
  /** The record that this message's report numbers `record`, or nothing if there is none. */
  readRecord(capture: Bytes, record: number, options?: CaptureOptions): CaptureRecord | undefined;
  /** The fields of one message, with their byte ranges. Damage is reported in the result, not thrown. */
  inspect(message: Bytes, options?: InspectOptions): FieldTree;
}

class Message implements MessageType {
  readonly fullName: string;
  readonly #message: () => core.Message;

  constructor(message: () => core.Message) {
    this.#message = message;
    this.fullName = call(() => message().fullName());
  }

  validate(capture: Bytes, options?: ValidateOptions): Report {
    return report((host, encoded) => this.#message().validate(host, encoded), capture, options);
  }

  toJson(capture: Bytes, options?: JsonOptions): string {
    const decoder = new TextDecoder();
    const parts = Array.from(this.toJsonChunks(capture, options), (chunk) => decoder.decode(chunk));
    return whole("toJsonChunks", () => parts.join(""));
  }

  toJsonChunks(capture: Bytes, options?: JsonOptions): Generator<Uint8Array<ArrayBuffer>, void> {
    return convert((host, encoded) => this.#message().toJson(host, encoded), capture, options);
  }

  toArrow(capture: Bytes, options?: ArrowOptions): Uint8Array<ArrayBuffer> {
    const chunks = [...this.toArrowChunks(capture, options)];
    const stream = whole("toArrowChunks", () => new Uint8Array(chunks.reduce((sum, { length }) => sum + length, 0)));
    let position = 0;
    for (const chunk of chunks) {
      stream.set(chunk, position);
      position += chunk.length;
    }
    return stream;
  }

  toArrowChunks(capture: Bytes, options?: ArrowOptions): Generator<Uint8Array<ArrayBuffer>, void> {
    return convert((host, encoded) => this.#message().toArrow(host, encoded), capture, options);
  }

  readRecord(capture: Bytes, record: number, options?: CaptureOptions): CaptureRecord | undefined {
    return findRecord(
      (host, number, encoded) => this.#message().readRecord(host, number, encoded),
      capture,
      record,
      options,
    );
  }

  inspect(message: Bytes, options?: InspectOptions): FieldTree {
    const [bytes, encoded] = [view(message), encode(checked(options))];
    return JSON.parse(call(() => this.#message().inspect(bytes, encoded)));
  }
}

/** Joins a result, which JavaScript refuses past its longest string or array. */
function whole<T>(instead: string, join: () => T): T {
  try {
    return join();
  } catch (cause) {
    throw new ZeroparserError("memory", `the result is too long to hold in one piece; use ${instead}`, { cause });
  }
}

function presetMessage(options: PresetOptions): Message {
  const { preset } = checked(options);
  if (typeof preset !== "string") throw new ZeroparserError("usage", "with no schema, the option preset is needed");
  return new Message(durable(() => core.presetMessage(preset)));
}

/** A preset's table of the records, in the Arrow IPC stream format. */
export function toArrow(capture: Bytes, options: PresetOptions): Uint8Array<ArrayBuffer> {
  return presetMessage(options).toArrow(capture, options);
}

/** The bytes of `toArrow` in pieces, each made when it is asked for. */
export function toArrowChunks(capture: Bytes, options: PresetOptions): Generator<Uint8Array<ArrayBuffer>, void> {
  return presetMessage(options).toArrowChunks(capture, options);
}

/** Checks that every record is well-formed protobuf, with no schema. */
export function validate(capture: Bytes, options?: ValidateOptions): Report {
  return report(core.validate, capture, options);
}

/** The fields of one message with no schema: nested messages and strings are told by their looks. */
export function inspect(message: Bytes, options?: InspectOptions): FieldTree {
  const [bytes, encoded] = [view(message), encode(checked(options))];
  return JSON.parse(call(() => core.inspect(bytes, encoded)));
}

/**
 * The record that a report numbers `record`, or nothing if there is none.
 * For a message's report, use its own `readRecord`, because a schema helps to split a capture.
 */
export function readRecord(capture: Bytes, record: number, options?: CaptureOptions): CaptureRecord | undefined {
  return findRecord(core.readRecord, capture, record, options);
}
