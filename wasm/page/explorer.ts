// The card that shows one record: its fields beside its bytes.

import type { Fault, WireField } from "#zeroparser";
import { byId, count } from "./dom.js";
import { HexView, type Span } from "./hex.js";
import type { RecordPart } from "./session.js";
import { fieldsAt, TreeView } from "./tree.js";

const tree = new TreeView(byId("tree", HTMLElement));
const hex = new HexView(byId("hex", HTMLElement));
const place = byId("record-place", HTMLElement);
const faultLine = byId("record-fault", HTMLElement);

/** The tree counts from the message, and the bytes from the payload, which may begin with a header. */
let messageStart = 0;

function spanOf(field: WireField | undefined): Span | undefined {
  if (!field) return undefined;
  const { start, valueStart, end } = field;
  return { start: start + messageStart, valueStart: valueStart + messageStart, end: end + messageStart };
}

tree.onHover = (field) => hex.hover(spanOf(field));
tree.onPick = (field) => {
  hex.reveal(field.start + messageStart);
  hex.select(spanOf(field));
};
hex.onHover = (at) => hex.hover(spanOf(tree.hoverAt(at === undefined ? at : at - messageStart)));
hex.onPick = (at) => hex.select(spanOf(tree.selectAt(at - messageStart)));

/** A fault's place, as the command line words it. */
export function describePlace({ at, field }: Fault): string {
  return field ? `byte ${at}, field ${field}` : `byte ${at}`;
}

/**
 * Shows a part of a record at its byte `around`, with any fault there selected.
 * `reported` is the verdict's fault, which may lie in the frame. `onLeave` is asked for other parts.
 */
export function showRecord(
  part: RecordPart,
  around: number,
  reported: Fault | undefined,
  onLeave: (at: number) => void,
): void {
  const { fields, fault: found } = part.tree;
  messageStart = part.messageStart;
  const fault = reported ?? (found && { ...found, at: found.at + messageStart });
  const isUnknown = (at: number) => fieldsAt(fields, at - messageStart).some((field) => field.unknown);
  tree.show({ fields, faultAt: fault && fault.at - messageStart });
  hex.show({ ...part, faultAt: fault?.at, isUnknown });
  hex.onLeave = onLeave;
  const facts = [
    `${count(part.length - messageStart, "byte")} at offset ${part.offset}`,
    ...(messageStart > 0 ? [`after a header of ${messageStart}`] : []),
    ...(part.bytes.length < part.length
      ? [`fields of bytes ${part.first} to ${part.first + part.bytes.length - 1}`]
      : []),
  ];
  place.textContent = facts.join(" · ");
  faultLine.textContent = fault ? `${describePlace(fault)}: ${fault.error}` : "";
  hex.reveal(around);
  if (fault?.at === around) hex.onPick(around);
}

/** Shows why there is no record to show. */
export function showNoRecord(cause: string): void {
  const empty = { offset: 0, messageStart: 0, length: 0, first: 0, bytes: new Uint8Array(), tree: { fields: [] } };
  showRecord(empty, 0, undefined, () => {});
  place.textContent = "";
  faultLine.textContent = cause;
}
