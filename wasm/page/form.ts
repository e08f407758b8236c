// The two cards that take a schema and data.

import type { Framing } from "#zeroparser";
import { byId, count, messageOf } from "./dom.js";
import exampleData from "./example/orders.txt";
import exampleSchema from "./example/shop.proto";
import type { Inputs } from "./session.js";

const TYPING_PAUSE_MS = 250;
const DATA_HINT = "Paste hex or base64, one record a line, or drop a capture.";

const schemaText = byId("schema-text", HTMLTextAreaElement);
const schemaFile = byId("schema-file", HTMLSelectElement);
const messageChoice = byId("message", HTMLSelectElement);
const dataText = byId("data-text", HTMLTextAreaElement);
const framing = byId("framing", HTMLSelectElement);
const confluent = byId("confluent", HTMLInputElement);
const SCHEMA_HINT = schemaText.placeholder;

let schema: Map<string, string> | File = new Map();
let dataFile: File | undefined;
let isExampleSchema = false;

function setSchema(given: Map<string, string> | File): void {
  schema = given;
  isExampleSchema = false;
  const names = given instanceof Map ? [...given.keys()] : [];
  schemaFile.replaceChildren(...names.map((name) => new Option(name, name)));
  byId("schema-file-choice", HTMLElement).hidden = names.length === 0;
  schemaText.placeholder = given instanceof File ? describe(given) : SCHEMA_HINT;
  showSchemaFile();
}

function showSchemaFile(): void {
  schemaText.value = (schema instanceof Map && schema.get(schemaFile.value)) || "";
}

function setData(given: File | string): void {
  dataFile = given instanceof File ? given : undefined;
  dataText.value = given instanceof File ? "" : given;
  dataText.placeholder = dataFile ? describe(dataFile) : DATA_HINT;
}

function describe(file: File): string {
  return `Using ${file.name}, ${count(file.size, "byte")}.\nPaste or drop something else to replace it.`;
}

const isProto = (file: File) => /\.proto$/i.test(file.name);

/** Text files join those already loaded, so that a missing import can be added after its error. */
async function openSchema(files: File[]): Promise<void> {
  const [first] = files;
  if (!first) return;
  if (!files.every(isProto)) {
    if (files.length > 1) throw new Error("Give .proto files, or one descriptor set.");
    return setSchema(first);
  }
  const texts = await Promise.all(files.map(async (file) => [file.name, await file.text()] as const));
  const earlier = schema instanceof Map && !isExampleSchema ? [...schema] : [];
  setSchema(new Map([...texts, ...earlier.filter(([name]) => !files.some((file) => file.name === name))]));
}

function openData(files: File[]): void {
  if (files.length > 1) throw new Error("Give one capture at a time.");
  if (files[0]) setData(files[0]);
}

/** `.proto` files are a schema wherever they land. Any other file is data, unless it lands on the schema's card. */
async function openDropped(files: File[], isOnSchema: boolean): Promise<void> {
  const isSchema = (file: File) => isOnSchema || isProto(file);
  await openSchema(files.filter(isSchema));
  openData(files.filter((file) => !isSchema(file)));
}

function loadExample(): void {
  setSchema(new Map([["shop.proto", exampleSchema]]));
  isExampleSchema = true;
  setData(exampleData);
  messageChoice.replaceChildren();
  framing.value = "auto";
  confluent.checked = false;
}

/** What the cards hold now. */
export function inputs(): Inputs {
  const isBlank = schema instanceof Map && [...schema.values()].every((text) => !text.trim());
  return {
    schema: isBlank ? undefined : schema,
    message: messageChoice.value,
    data: dataFile ?? new Blob([dataText.value.trim()]),
    stem: dataFile?.name.replace(/(.)\..*/, "$1") ?? "records",
    options: {
      framing: framing.value as Framing | "auto",
      compression: /\.snappy$/i.test(dataFile?.name ?? "") ? "snappy" : "auto",
      confluent: confluent.checked || undefined,
    },
  };
}

/** Fills the list of messages. */
export function showMessages(names: string[], chosen: string | undefined): void {
  messageChoice.replaceChildren(...(chosen ? [] : [new Option("no schema", "")]));
  for (const name of names) messageChoice.add(new Option(name, name, false, name === chosen));
  messageChoice.disabled = !chosen;
}

/** Loads the example, and calls `onChange` now and after every change. */
export function startForm(onChange: () => void, onProblem: (cause: string) => void): void {
  const apply = async (change: () => void | Promise<void>) => {
    try {
      await change();
      onChange();
    } catch (thrown) {
      onProblem(messageOf(thrown));
    }
  };
  let pause: ReturnType<typeof setTimeout> | undefined;
  const afterTyping = () => {
    clearTimeout(pause);
    pause = setTimeout(onChange, TYPING_PAUSE_MS);
  };

  schemaText.addEventListener("input", () => {
    if (schema instanceof Map && schema.size > 0) schema.set(schemaFile.value, schemaText.value);
    else setSchema(new Map([["pasted.proto", schemaText.value]]));
    afterTyping();
  });
  dataText.addEventListener("input", () => {
    if (dataFile) setData(dataText.value);
    afterTyping();
  });
  schemaFile.addEventListener("change", showSchemaFile);
  for (const choice of [messageChoice, framing, confluent]) choice.addEventListener("change", onChange);

  const buttons = { example: loadExample, "schema-clear": () => setSchema(new Map()), "data-clear": () => setData("") };
  for (const [id, change] of Object.entries(buttons)) {
    byId(id, HTMLButtonElement).addEventListener("click", () => apply(change));
  }
  for (const [id, open] of Object.entries({ "schema-files": openSchema, "data-file": openData })) {
    const picker = byId(id, HTMLInputElement);
    picker.addEventListener("change", () => {
      const files = [...(picker.files ?? [])];
      // Otherwise picking the same file again, after editing it, would change nothing.
      picker.value = "";
      void apply(() => open(files));
    });
  }

  const [schemaCard, dataCard] = [byId("schema-card", HTMLElement), byId("data-card", HTMLElement)];
  for (const type of ["dragover", "dragleave", "drop"] as const) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      const isOnSchema = event.target instanceof Node && schemaCard.contains(event.target);
      schemaCard.classList.toggle("dropping", type === "dragover" && isOnSchema);
      dataCard.classList.toggle("dropping", type === "dragover" && !isOnSchema);
      const files = [...event.dataTransfer.files];
      if (type === "drop") void apply(() => openDropped(files, isOnSchema));
    });
  }

  void apply(loadExample);
}
