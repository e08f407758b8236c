import type { WireField } from "#zeroparser";
import { count, element, reveal } from "./dom.js";

/** Siblings drawn at once. The others wait behind an item that draws them. */
const WINDOW = 200;
/** Messages start open until this many items are drawn. */
const OPEN_ITEMS = 300;

/** The fields that hold a byte, from the outermost in. */
export function fieldsAt(fields: readonly WireField[], at: number): WireField[] {
  let [low, high] = [0, fields.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((fields[middle]?.end ?? 0) <= at) low = middle + 1;
    else high = middle;
  }
  const field = fields[low];
  return field && field.start <= at ? [field, ...fieldsAt(field.fields ?? [], at)] : [];
}

/** A record's fields, and the byte at fault. */
export interface Outline {
  fields: WireField[];
  faultAt: number | undefined;
}

/** The field tree of one record, with the keys of the WAI-ARIA tree pattern. */
export class TreeView {
  /** Called with the field under the pointer, or with nothing when the pointer leaves. */
  onHover: (field: WireField | undefined) => void = () => {};
  /** Called with the field that was clicked, or reached by a key. */
  onPick: (field: WireField) => void = () => {};

  readonly #root: HTMLElement;
  #outline: Outline = { fields: [], faultAt: undefined };
  #items = new Map<WireField, HTMLElement>();
  readonly #fields = new WeakMap<Element, WireField>();

  constructor(root: HTMLElement) {
    this.#root = root;
    root.addEventListener("pointerover", (event) => {
      const item = itemOf(event);
      this.onHover(item ? this.#fields.get(item) : undefined);
    });
    root.addEventListener("pointerleave", () => this.onHover(undefined));
    root.addEventListener("click", (event) => {
      const item = itemOf(event);
      if (!item) return;
      this.#go(item);
      if (event.target instanceof Element && event.target.matches(".twisty")) this.#setOpen(item, !isOpen(item));
    });
    root.addEventListener("keydown", (event) => this.#onKey(event));
  }

  show(outline: Outline): void {
    this.#outline = outline;
    this.#items = new Map();
    this.#draw(this.#root, outline.fields, 0);
    this.#root.querySelector("[role=treeitem]")?.setAttribute("tabindex", "0");
  }

  /** Opens the tree down to the innermost field that holds a byte, and selects it. */
  selectAt(at: number): WireField | undefined {
    let [group, siblings]: [Element | null, WireField[]] = [this.#root, this.#outline.fields];
    const path = fieldsAt(siblings, at);
    for (const field of path) {
      if (group && !this.#items.get(field)?.isConnected) this.#draw(group, siblings, siblings.indexOf(field));
      const item = this.#items.get(field);
      if (!item) break;
      if (field === path.at(-1)) this.#select(item);
      else this.#setOpen(item, true);
      [group, siblings] = [item.querySelector("[role=group]"), field.fields ?? []];
    }
    return path.at(-1);
  }

  /** Lights the innermost drawn field that holds a byte. */
  hoverAt(at: number | undefined): WireField | undefined {
    this.#root.querySelector(".hover")?.classList.remove("hover");
    const path = at === undefined ? [] : fieldsAt(this.#outline.fields, at);
    const drawn = path.map((field) => this.#items.get(field)).findLast((item) => item?.isConnected);
    drawn?.firstElementChild?.classList.add("hover");
    return path.at(-1);
  }

  /** Draws the window of `fields` that holds the one at `index`. */
  #draw(group: Element, fields: WireField[], index: number): void {
    const first = index - (index % WINDOW);
    const more = (text: string, target: number) => {
      const item = treeItem(element("div", "row place", element("span", "twisty"), text));
      item.addEventListener("click", (event) => {
        event.stopPropagation();
        this.#draw(group, fields, target);
        this.#go(this.#items.get(fields[target] as WireField));
      });
      return item;
    };
    const rest = fields.length - first - WINDOW;
    group.replaceChildren(
      ...(first > 0 ? [more(`… ${count(first, "earlier field")}`, first - 1)] : []),
      ...fields.slice(first, first + WINDOW).map((field) => this.#item(field)),
      ...(rest > 0 ? [more(`… ${count(rest, "more field")}`, first + WINDOW)] : []),
    );
  }

  #item(field: WireField): HTMLElement {
    const { faultAt } = this.#outline;
    const row = element(
      "div",
      "row",
      element("span", "twisty"),
      element("span", "place", String(field.number || "?")),
      element("span", "name", field.name ?? (field.unknown ? "unknown" : "")),
      element("span", "value", field.value ?? ""),
      element("span", "type", field.type.replace(/.*\./, "")),
    );
    row.title = `${field.type}, bytes ${field.start} to ${field.end - 1}\n${field.value ?? ""}`;
    row.classList.toggle("unknown", field.unknown);
    row.classList.toggle("faulty", faultAt !== undefined && field.start <= faultAt && faultAt < field.end);
    const item = treeItem(row);
    this.#items.set(field, item);
    this.#fields.set(item, field);
    this.#setOpen(item, this.#items.size < OPEN_ITEMS);
    return item;
  }

  #setOpen(item: HTMLElement, open: boolean): void {
    const children = this.#fields.get(item)?.fields;
    if (!children?.length || item.ariaExpanded === String(open)) return;
    item.ariaExpanded = String(open);
    item.querySelector("[role=group]")?.remove();
    if (!open) return;
    const group = item.appendChild(element("div", ""));
    group.role = "group";
    this.#draw(group, children, 0);
  }

  #select(item: HTMLElement): void {
    for (const other of this.#root.querySelectorAll<HTMLElement>("[tabindex='0']")) {
      other.tabIndex = -1;
      other.ariaSelected = "false";
    }
    item.tabIndex = 0;
    item.ariaSelected = "true";
    reveal(this.#root, item.firstElementChild ?? item);
  }

  #go(item: HTMLElement | null | undefined): void {
    if (!item) return;
    this.#select(item);
    item.focus({ preventScroll: true });
    const field = this.#fields.get(item);
    if (field) this.onPick(field);
  }

  #onKey(event: KeyboardEvent): void {
    const item = itemOf(event);
    if (!item || event.altKey || event.ctrlKey || event.metaKey) return;
    const all = [...this.#root.querySelectorAll<HTMLElement>("[role=treeitem]")];
    const index = all.indexOf(item);
    const parent = item.parentElement?.closest<HTMLElement>("[role=treeitem]");
    const activate = () => (this.#fields.has(item) ? this.#setOpen(item, !isOpen(item)) : item.click());
    const actions: Record<string, () => void> = {
      ArrowDown: () => this.#go(all[index + 1]),
      ArrowUp: () => this.#go(all[index - 1]),
      ArrowRight: () => (isOpen(item) ? this.#go(all[index + 1]) : this.#setOpen(item, true)),
      ArrowLeft: () => (isOpen(item) ? this.#setOpen(item, false) : this.#go(parent)),
      Home: () => this.#go(all[0]),
      End: () => this.#go(all.at(-1)),
      Enter: activate,
      " ": activate,
    };
    const action = actions[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}

function treeItem(row: HTMLElement): HTMLElement {
  const item = element("div", "", row);
  item.role = "treeitem";
  item.tabIndex = -1;
  return item;
}

function itemOf({ target }: Event): HTMLElement | null {
  return target instanceof Element ? target.closest<HTMLElement>("[role=treeitem]") : null;
}

function isOpen(item: HTMLElement): boolean {
  return item.ariaExpanded === "true";
}
