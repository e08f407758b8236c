// Everything that reads a schema or a capture, off the page's thread.

import * as zeroparser from "#zeroparser";
import { messageOf } from "./dom.js";
import { preview } from "./preview.js";
import { type Inputs, LISTED_ERRORS, type RecordPart, type Reply, type Request } from "./session.js";

/** One record can be a whole file, whose tree would be too large to send to the page. */
const PART_BYTES = 65_536;

let schema: zeroparser.Schema | undefined;
let message: zeroparser.MessageType | undefined;
let capture = new Uint8Array();
let options: zeroparser.CaptureOptions = {};

const reply = (content: Reply) => self.postMessage(content);
const onProgress = (bytesRead: number) => reply({ progress: bytesRead / capture.length });

function soleMessage(): string | undefined {
  try {
    return schema?.message().fullName;
  } catch {
    return undefined;
  }
}

function chosenMessage(): zeroparser.MessageType {
  if (!message) throw new Error("this needs a schema");
  return message;
}

const tasks = {
  /** Compiles the schema, and picks the message that was asked for or else the likeliest. */
  async loadSchema(module: WebAssembly.Module, inputs: Inputs) {
    zeroparser.initSync({ module });
    if (inputs.schema instanceof Blob) {
      schema = zeroparser.Schema.fromDescriptorSet(await inputs.schema.arrayBuffer());
    } else if (inputs.schema) {
      schema = zeroparser.Schema.fromProto(Object.fromEntries(inputs.schema));
    }
    const names = schema?.messageNames() ?? [];
    message = schema?.message(names.includes(inputs.message) ? inputs.message : (soleMessage() ?? names[0]));
    return { names, chosen: message?.fullName };
  },

  async loadCapture(data: Blob, captureOptions: zeroparser.CaptureOptions) {
    capture = new Uint8Array(await data.arrayBuffer());
    options = captureOptions;
  },

  validate() {
    const report = (message ?? zeroparser).validate(capture, { ...options, onProgress, maxErrors: LISTED_ERRORS });
    options = { ...options, framing: report.framing, confluent: report.confluent };
    return report;
  },

  /** The part of a record that holds the byte `around`. */
  record(index: number, around: number): RecordPart | undefined {
    const record = zeroparser.readRecord(capture, index, options);
    if (!record) return undefined;
    const { payload, offset, messageStart } = record;
    const within = Math.max(Math.min(around, payload.length - 1), 0);
    const first = within - (within % PART_BYTES);
    const range = { start: Math.max(first - messageStart, 0), end: first + PART_BYTES - messageStart };
    const tree = (message ?? zeroparser).inspect(payload.subarray(messageStart), range);
    return {
      offset,
      messageStart,
      length: payload.length,
      first,
      bytes: payload.slice(first, first + PART_BYTES),
      tree,
    };
  },

  preview() {
    return preview((batchRows) => chosenMessage().toArrowChunks(capture, { ...options, batchRows, onError: "skip" }));
  },

  download(format: "arrow" | "json") {
    let skipped = 0;
    const settings = { ...options, onProgress, rejects: () => skipped++ };
    const chunks = chosenMessage()[format === "arrow" ? "toArrowChunks" : "toJsonChunks"](capture, settings);
    return { blob: new Blob([...chunks]), skipped };
  },
};

export type Tasks = typeof tasks;

self.addEventListener("message", async ({ data: { id, task, parameters } }: MessageEvent<Request>) => {
  try {
    reply({ id, result: await (tasks[task] as (...given: unknown[]) => unknown)(...parameters) });
  } catch (thrown) {
    reply({ id, error: messageOf(thrown) });
  }
});
