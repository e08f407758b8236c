// Runs the inputs through a worker, and shows what comes back.

import type { BadRecord, Report } from "#zeroparser";
import { byId, count, element, messageOf } from "./dom.js";
import { describePlace, showNoRecord, showRecord } from "./explorer.js";
import { inputs, showMessages, startForm } from "./form.js";
import type { Preview } from "./preview.js";
import { type Inputs, LISTED_ERRORS, Session } from "./session.js";

const progress = byId("progress", HTMLProgressElement);
const errors = byId("errors", HTMLElement);
const downloads = byId("downloads", HTMLElement);
const downloadNote = byId("download-note", HTMLElement);
const explorer = byId("explorer", HTMLElement);
const recordNumber = byId("record", HTMLInputElement);
const previewCard = byId("preview", HTMLElement);
const previewNote = byId("preview-note", HTMLElement);
const rowsField = byId("rows", HTMLInputElement);
const table = byId("table", HTMLElement);

/** The inputs that were checked, with their verdict and the worker that holds them. */
interface Checked {
  given: Inputs;
  report: Report;
  session: Session;
}

let module: WebAssembly.Module;
/** The message that the path of the table's rows was typed for. */
let shownMessage: string | undefined;
let checked: Checked | undefined;
const sessions = new Set<Session>();

function openSession(): Session {
  const session = new Session((fraction) => {
    progress.value = fraction;
  });
  sessions.add(session);
  progress.removeAttribute("value");
  progress.hidden = false;
  return session;
}

function showVerdict(tone: "good" | "bad" | "none" | "busy", verdict: string, detail: string): void {
  byId("result", HTMLElement).dataset.tone = tone;
  byId("verdict", HTMLElement).textContent = verdict;
  byId("detail", HTMLElement).textContent = detail;
  progress.hidden = tone !== "busy";
}

/** Stops all work, and hides what was made of earlier inputs. */
function reset(): void {
  for (const session of sessions) session.close();
  sessions.clear();
  checked = undefined;
  errors.replaceChildren();
  downloadNote.textContent = "";
  downloads.hidden = explorer.hidden = previewCard.hidden = true;
}

async function check(): Promise<void> {
  reset();
  const given = inputs();
  const session = openSession();
  showVerdict("busy", "Reading…", count(given.data.size, "byte"));
  let failure = "The schema doesn't load";
  try {
    const { names, chosen } = await session.call("loadSchema", module, given);
    showMessages(names, chosen);
    if (chosen !== shownMessage) rowsField.value = "";
    shownMessage = chosen;
    given.message = chosen ?? "";
    if (given.data.size === 0) return showVerdict("none", "No data yet", "Paste a payload or drop a capture.");
    failure = "The data can't be read";
    await session.call("loadCapture", given.data, given.options);
    checked = { given, session, report: await session.call("validate") };
  } catch (thrown) {
    return showVerdict("bad", failure, messageOf(thrown));
  }
  showReport(checked);
  if (checked.report.records === 0) return;
  await openRecord(checked.report.errors[0]?.record ?? 0);
  await openPreview();
}

const rowPath = () => rowsField.value.trim() || undefined;

async function openPreview(): Promise<void> {
  if (checked?.given.schema) await checked.session.call("preview", rowPath()).then(showPreview, showNoPreview);
}

function showReport({ given, report }: Checked): void {
  const { records, badRecords } = report;
  const all = count(records, "record");
  const good = `${all}, ${records === 1 ? "" : "all "}${given.schema ? "valid" : "well-formed"}`;
  const bad = `${badRecords.toLocaleString("en")} of ${all} ${badRecords === 1 ? "is" : "are"} bad`;
  const unknown = report.unknownFields.reduce((sum, tally) => sum + tally.count, 0);
  const facts = [
    given.message || "No schema",
    `${report.framing} framing${given.options.framing === "auto" ? ", detected" : ""}`,
    ...(report.confluent ? ["Confluent headers"] : []),
    count(given.data.size, "byte"),
    ...(report.skipped > 0 ? [count(report.skipped, "tombstone")] : []),
    ...(unknown > 0 ? [`${count(unknown, "unknown field")} in valid records`] : []),
    ...(report.errors.length === LISTED_ERRORS ? [`only the first ${LISTED_ERRORS} faults are listed`] : []),
  ];
  const detail = [facts.join(" · "), ...report.warnings].join("\n");
  showVerdict(badRecords > 0 ? "bad" : "good", badRecords > 0 ? bad : good, detail);
  downloads.hidden = !given.schema;
  for (const error of report.errors) {
    const place = element("span", "place", describePlace(error));
    const button = element("button", "", element("span", "name", `record ${error.record}`), place, error.error);
    button.addEventListener("click", () => openRecord(error.record, error));
    errors.append(element("li", "", button));
  }
}

async function openRecord(wanted: number, fault?: BadRecord, byte?: number): Promise<void> {
  if (!checked) return;
  const { report, session } = checked;
  const last = report.records + report.skipped - 1;
  const index = Math.min(Math.max(Math.trunc(wanted) || 0, 0), last);
  recordNumber.max = String(last);
  recordNumber.value = String(index);
  byId("previous", HTMLElement).ariaDisabled = String(index === 0);
  byId("next", HTMLElement).ariaDisabled = String(index === last);
  const reported = fault ?? report.errors.find((error) => error.record === index);
  errors.querySelectorAll("button").forEach((button, at) => {
    button.ariaCurrent = String(report.errors[at] === reported);
  });
  const around = byte ?? reported?.at ?? 0;
  const part = await session.call("record", index, around).catch(messageOf);
  explorer.hidden = false;
  if (typeof part === "object") showRecord(part, around, reported, (at) => openRecord(index, reported, at));
  else showNoRecord(part ?? "A tombstone, which holds no message.");
}

function showPreview({ columns, width, rows, skipped }: Preview & { skipped: BadRecord | undefined }): void {
  const heads = columns.map(({ name, type }) => element("th", "", name, element("span", "type", type)));
  const cell = (text: string | null) => {
    const made = element("td", text === null ? "absent" : "", text ?? "null");
    made.title = text ?? "";
    return made;
  };
  const body = element("tbody", "", ...rows.map((row) => element("tr", "", ...row.map(cell))));
  table.replaceChildren(element("table", "", element("thead", "", element("tr", "", ...heads)), body));
  const part = columns.length < width ? `, ${columns.length} of ${count(width, "column")}` : "";
  const without = skipped ? `. Bad ones are left out, such as record ${skipped.record}: ${skipped.error}` : "";
  previewNote.textContent = `Showing ${count(rows.length, "row")}${part}${without}.`;
  previewCard.hidden = false;
}

function showNoPreview(thrown: unknown): void {
  table.replaceChildren();
  previewNote.textContent = messageOf(thrown);
  previewCard.hidden = false;
}

/** Converts in a worker of its own, so that records can be explored meanwhile. */
async function download(format: "arrow" | "json", extension: string): Promise<void> {
  if (!checked || !progress.hidden) return;
  const { given } = checked;
  const session = openSession();
  const name = `${given.stem}.${extension}`;
  downloadNote.textContent = `Writing ${name}…`;
  try {
    await session.call("loadSchema", module, given);
    await session.call("loadCapture", given.data, given.options);
    const { blob, skipped } = await session.call("download", format, rowPath());
    const link = Object.assign(element("a", ""), { href: URL.createObjectURL(blob), download: name });
    link.click();
    // Browsers give no sign of when they have begun to save it.
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    const without = skipped > 0 ? `, without ${count(skipped, "bad record")}` : "";
    downloadNote.textContent = `Wrote ${name}, ${count(blob.size, "byte")}${without}.`;
  } catch (thrown) {
    downloadNote.textContent = `Can't write ${name}: ${messageOf(thrown)}`;
  }
  progress.hidden = true;
  session.close();
  sessions.delete(session);
}

rowsField.addEventListener("change", openPreview);
recordNumber.addEventListener("change", () => openRecord(recordNumber.valueAsNumber));
byId("previous", HTMLElement).addEventListener("click", () => openRecord(recordNumber.valueAsNumber - 1));
byId("next", HTMLElement).addEventListener("click", () => openRecord(recordNumber.valueAsNumber + 1));
byId("download-arrow", HTMLElement).addEventListener("click", () => download("arrow", "arrows"));
byId("download-json", HTMLElement).addEventListener("click", () => download("json", "jsonl"));

showVerdict("busy", "Loading…", "");
try {
  module = await WebAssembly.compile(await (await fetch("zeroparser_bg.wasm")).arrayBuffer());
  startForm(check, (cause) => {
    reset();
    showVerdict("bad", "The files can't be used", cause);
  });
} catch (thrown) {
  showVerdict("bad", "The decoder doesn't load", messageOf(thrown));
}
