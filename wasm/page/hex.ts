import { element, reveal } from "./dom.js";
import type { RecordPart } from "./session.js";

/** Bytes drawn at once. A longer record is paged. */
const PAGE_BYTES = 2048;
const narrow = matchMedia("(max-width: 700px)");

/** The bytes of a field: tag and length from `start`, the value from `valueStart`. */
export interface Span {
  start: number;
  valueStart: number;
  end: number;
}

/** A part of a record, and the bytes to mark. */
export interface Marked extends Pick<RecordPart, "bytes" | "first" | "length"> {
  faultAt: number | undefined;
  isUnknown(at: number): boolean;
}

/** The hex view of one record. */
export class HexView {
  /** Called with the byte under the pointer, or with nothing when the pointer leaves. */
  onHover: (at: number | undefined) => void = () => {};
  /** Called with the byte that was clicked. */
  onPick: (at: number) => void = () => {};
  /** Called with a byte that is wanted, but is in another part of the record. */
  onLeave: (at: number) => void = () => {};

  readonly #lines = element("div", "bytes");
  readonly #earlier = element("button", "", "Earlier");
  readonly #later = element("button", "", "Later");
  readonly #start = Object.assign(element("input", ""), { type: "number", min: "0" });
  readonly #pager = element("div", "bar", this.#earlier, element("label", "choice", "Byte", this.#start), this.#later);
  #record: Marked = { bytes: new Uint8Array(), first: 0, length: 0, faultAt: undefined, isUnknown: () => false };
  #first = 0;
  #cells: { at: number; cell: HTMLElement }[] = [];
  #selected: Span | undefined;

  constructor(root: HTMLElement) {
    root.append(this.#lines, this.#pager);
    const byteOf = ({ target }: Event) =>
      target instanceof HTMLElement && target.dataset.at ? Number(target.dataset.at) : undefined;
    this.#lines.addEventListener("pointerover", (event) => this.onHover(byteOf(event)));
    this.#lines.addEventListener("pointerleave", () => this.onHover(undefined));
    this.#lines.addEventListener("click", (event) => {
      const at = byteOf(event);
      if (at !== undefined) this.onPick(at);
    });
    this.#earlier.addEventListener("click", () => this.goTo(this.#first - PAGE_BYTES));
    this.#later.addEventListener("click", () => this.goTo(this.#first + PAGE_BYTES));
    this.#start.addEventListener("change", () => this.goTo(Math.max(Math.trunc(this.#start.valueAsNumber) || 0, 0)));
    narrow.addEventListener("change", () => this.#draw(this.#first));
  }

  show(record: Marked): void {
    this.#record = record;
    this.#selected = undefined;
    this.#draw(record.first);
  }

  select(span: Span | undefined): void {
    this.#selected = span;
    for (const { at, cell } of this.#cells) {
      cell.classList.toggle("selected", holds(span, at));
      cell.classList.toggle("head", span !== undefined && at < span.valueStart);
    }
  }

  hover(span: Span | undefined): void {
    for (const { at, cell } of this.#cells) cell.classList.toggle("hover", holds(span, at));
  }

  /** Brings any byte of the record into view. */
  goTo(at: number): void {
    const { first, bytes, length } = this.#record;
    if (at >= first && Math.min(at + 1, length) <= first + bytes.length) this.reveal(at);
    else this.onLeave(at);
  }

  /** Brings a byte into view, or the nearest one of this part. */
  reveal(wanted: number): void {
    const at = Math.max(Math.min(wanted, this.#length() - 1), this.#record.first);
    const first = at - (at % PAGE_BYTES);
    if (first !== this.#first) this.#draw(first);
    const found = this.#cells.find((entry) => entry.at === at);
    if (found) reveal(this.#lines, found.cell);
  }

  /** A record that ends too early has its fault one past the last byte. */
  #length(): number {
    const { length, faultAt } = this.#record;
    return faultAt === length ? length + 1 : length;
  }

  #draw(first: number): void {
    const columns = narrow.matches ? 8 : 16;
    const length = this.#length();
    const end = Math.min(first + PAGE_BYTES, length);
    this.#first = first;
    this.#cells = [];
    this.#lines.replaceChildren();
    this.#lines.style.setProperty("--columns", String(columns));
    for (let start = first; start < end; start += columns) {
      const digits = element("span", "digits");
      const letters = element("span", "letters");
      for (let at = start; at < Math.min(start + columns, end); at++) {
        const byte = this.#record.bytes[at - this.#record.first];
        const isPrintable = byte !== undefined && byte >= 0x20 && byte < 0x7f;
        digits.append(this.#cell(at, byte?.toString(16).padStart(2, "0") ?? "--"));
        letters.append(this.#cell(at, isPrintable ? String.fromCharCode(byte) : "·"));
      }
      // Decimal, like every offset in an error.
      const offset = element("span", "offset", String(start).padStart(String(length).length));
      this.#lines.append(element("div", "line", offset, digits, letters));
    }
    this.#lines.scrollTop = 0;
    this.#pager.hidden = length <= PAGE_BYTES;
    this.#earlier.disabled = first === 0;
    this.#later.disabled = end === length;
    this.#start.value = String(first);
    this.select(this.#selected);
  }

  #cell(at: number, text: string): HTMLElement {
    const mark = at === this.#record.faultAt ? "fault" : this.#record.isUnknown(at) ? "unknown" : "";
    const cell = element("span", mark, text);
    cell.dataset.at = String(at);
    cell.title = `byte ${at}`;
    this.#cells.push({ at, cell });
    return cell;
  }
}

function holds(span: Span | undefined, at: number): boolean {
  return span !== undefined && span.start <= at && at < span.end;
}
