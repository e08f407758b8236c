// Everything that reads a schema or a capture, off the page's thread.

import * as zeroparser from "#zeroparser";
import { messageOf } from "./dom.js";
import { preview } from "./preview.js";
import { type Inputs, LISTED_ERRORS, type RecordPart, type Reply, type Request } from "./session.js";

/** One record can be a whole file, whose tree would be too large to send to the page. */
const PART_BYTES = 65_536;

let schema: zeroparser.Schema | undefined;
let message: zeroparser.MessageType | undefined;
let capture: Uint8Array = new Uint8Array();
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

/** Under a binary framing, pasted text spells the whole capture, however its lines are wrapped. */
function unspell(text: string): Uint8Array {
  const line = new TextEncoder().encode(text.replace(/\s+/g, " "));
  for (const framing of ["hex", "base64"] as const) {
    const payload = zeroparser.readRecord(line, 0, { framing, compression: "none" })?.payload;
    // A line that can't be decoded comes back as it was.
    if (payload && payload.length < line.length) return payload;
  }
  throw new Error("The text is neither hex nor base64.");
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
    const isSpelled = ["auto", "hex", "base64"].includes(options.framing ?? "auto");
    if (!(data instanceof File || isSpelled)) capture = unspell(await data.text());
  },

  validate() {
    const report = (message ?? zeroparser).validate(capture, { ...options, onProgress, maxErrors: LISTED_ERRORS });
    options = { ...options, framing: report.framing, confluent: report.confluent };
    return report;
  },

  /** The part of a record that holds the byte `around`. */
  record(index: number, around: number): RecordPart | undefined {
    const record = (message ?? zeroparser).readRecord(capture, index, options);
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

  /** `skipped` is the first fault that kept a row out, which a valid record can have too. */
  preview(rows: string | undefined) {
    let skipped: zeroparser.BadRecord | undefined;
    const settings = { ...options, rows, rejects: (bad: zeroparser.BadRecord) => (skipped ??= bad) };
    const table = preview((batchRows) => chosenMessage().toArrowChunks(capture, { ...settings, batchRows }));
    return { ...table, skipped };
  },

  download(format: "arrow" | "json", rows: string | undefined) {
    let skipped = 0;
    const settings = { ...options, onProgress, rejects: () => skipped++ };
    const chunks =
      format === "arrow"
        ? chosenMessage().toArrowChunks(capture, { ...settings, rows })
        : chosenMessage().toJsonChunks(capture, settings);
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
