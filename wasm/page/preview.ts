import { type Data, DataType, type Field, RecordBatchReader, Type, Vector } from "apache-arrow";

const ROWS = 50;
const COLUMNS = 100;
const CELL_LENGTH = 200;

/** The top left corner of a table, as text. */
export interface Preview {
  columns: { name: string; type: string }[];
  /** The count of columns, of which `columns` may be only the first. */
  width: number;
  rows: (string | null)[][];
}

/** Reads the first rows of an Arrow IPC stream, and pulls no more chunks than those need. */
export function preview(stream: (batchRows: number) => Iterable<Uint8Array>): Preview {
  const reader = RecordBatchReader.from(stream(ROWS)).open();
  const fields: Field[] = reader.schema.fields;
  const batch = reader.next().value;
  reader.cancel();
  const shown: Data[] = batch?.data.children.slice(0, COLUMNS) ?? [];
  return {
    columns: fields.slice(0, COLUMNS).map(({ name, type }) => ({ name, type: typeName(type) })),
    width: fields.length,
    rows: Array.from({ length: batch?.numRows ?? 0 }, (_, row) =>
      shown.map((data) => (data.getValid(row) ? clip(format(data, row, false)) : null)),
    ),
  };
}

function typeName(type: DataType): string {
  return DataType.isInt(type) || DataType.isFloat(type) ? String(type) : (Type[type.typeId] ?? "");
}

function clip(text: string): string {
  return text.length > CELL_LENGTH ? `${text.slice(0, CELL_LENGTH)}…` : text;
}

/** Joins the items from `start` to `end`, stopping once the cell is full. */
function join(start: number, end: number, item: (index: number) => string): string {
  let text = "";
  for (let index = start; index < end && text.length <= CELL_LENGTH; index++) {
    text += (index > start ? ", " : "") + item(index);
  }
  return text;
}

/** Walks the buffers itself, because the library rounds times to a double's precision. */
function format(data: Data, index: number, isNested = true): string {
  const { type, children } = data;
  if (!data.getValid(index)) return "null";
  const child = children[0] as Data;
  if (DataType.isStruct(type)) {
    const present = children.flatMap((member, at) => (member.getValid(index) ? [at] : []));
    const member = (at: number) => `${type.children[at]?.name}: ${format(children[at] as Data, index)}`;
    return `{${join(0, present.length, (at) => member(present[at] as number))}}`;
  }
  if (DataType.isList(type)) {
    return `[${join(data.valueOffsets[index], data.valueOffsets[index + 1], (at) => format(child, at))}]`;
  }
  if (DataType.isMap(type)) {
    const entry = (at: number) => child.children.map((part) => format(part, at)).join(": ");
    return `{${join(data.valueOffsets[index], data.valueOffsets[index + 1], entry)}}`;
  }
  if (DataType.isTimestamp(type)) return formatTime(data.values[index]);
  if (DataType.isDuration(type)) return `${data.values[index]} µs`;
  const value: unknown = new Vector([data]).get(index);
  if (value instanceof Uint8Array) {
    return Array.from(value.subarray(0, CELL_LENGTH), (byte) => byte.toString(16).padStart(2, "0")).join("");
  }
  if (typeof value === "string") {
    const quoted = JSON.stringify(clip(value));
    return isNested ? quoted : clip(value).replace(/[\r\n]/g, "↵");
  }
  return data.values instanceof Float32Array ? formatFloat32(Number(value)) : String(value);
}

function formatTime(micros: bigint): string {
  const fraction = ((micros % 1_000_000n) + 1_000_000n) % 1_000_000n;
  const seconds = new Date(Number((micros - fraction) / 1000n)).toISOString().slice(0, -".000Z".length);
  return `${seconds}${fraction ? `.${String(fraction).padStart(6, "0")}` : ""}Z`;
}

/** The fewest digits that give the same 32-bit float, so that 0.1 is not 0.10000000149011612. */
function formatFloat32(value: number): string {
  const candidates = Array.from({ length: 9 }, (_, digits) => Number(value.toPrecision(digits + 1)));
  return String(candidates.find((candidate) => Math.fround(candidate) === value) ?? value);
}
