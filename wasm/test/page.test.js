// The page, driven in Chromium.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { extname, join } from "node:path";
import { after, test } from "node:test";
import { startBrowser } from "./browser.js";
import { rowsOf } from "./rows.js";
import { corpus, delimited, field, hex, jsonLines, path, scratch, zstd } from "./support.js";

/** @typedef {import("playwright-core").Page} Page */

const { browser, url, stop } = await startBrowser();
after(stop);

/**
 * A test that starts from a first visit. Any script error, dialog or request to another host fails it.
 * @type {(name: string, steps: (page: Page) => Promise<void>, options?: import("playwright-core").BrowserContextOptions) => void}
 */
function visit(name, steps, options) {
  test(name, async (context) => {
    const page = await browser.newPage(options);
    context.after(() => page.close());
    const problems = /** @type {string[]} */ ([]);
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
    page.on("dialog", (dialog) => problems.push(dialog.message()) && dialog.dismiss());
    page.on("request", (request) => request.url().includes(url) || problems.push(request.url()));
    await page.goto(url);
    await shows(page, "#verdict", "1 of 6 records is bad");
    await shows(page, "#table", "Lisbon");
    await steps(page);
    assert.deepEqual(problems, []);
  });
}

/** @type {(page: Page, selector: string, text: string) => Promise<void>} */
const shows = (page, selector, text) => page.locator(selector, { hasText: text }).first().waitFor();

/** The hex digits of the bytes that have a class. @type {(page: Page, mark: string) => Promise<string>} */
const marked = async (page, mark) => (await page.locator(`.digits .${mark}`).allTextContents()).join("");

/** @type {(page: Page) => Promise<string | null>} */
const selectedName = (page) => page.locator("[aria-selected=true] > .row > .name").textContent();

/** @type {(page: Page, selector: string, files: Record<string, Buffer>) => Promise<void>} */
async function drop(page, selector, files) {
  const contents = Object.entries(files).map(([name, bytes]) => ({ name, bytes: [...bytes] }));
  const dataTransfer = await page.evaluateHandle((given) => {
    const transfer = new DataTransfer();
    for (const { name, bytes } of given) transfer.items.add(new File([new Uint8Array(bytes)], name));
    return transfer;
  }, contents);
  await page.dispatchEvent(selector, "drop", { dataTransfer });
}

/** @type {(page: Page, button: string) => Promise<Buffer>} */
async function download(page, button) {
  const [file] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: button }).click()]);
  await shows(page, "#download-note", `${extname(file.suggestedFilename())},`);
  return readFileSync(await file.path());
}

visit("the example opens on its broken record", async (page) => {
  await shows(page, "#detail", "shop.Order · hex framing, detected");
  await shows(page, "#errors", "field items.name");
  assert.equal(await page.inputValue("#record"), "3");
  assert.equal(await marked(page, "fault"), "e9");
  assert.equal(await marked(page, "unknown"), field(9, "SPRING").toString("hex"));
  assert.equal(await selectedName(page), "name");
  assert.equal(await page.locator("#table tbody tr").count(), 5);
  const cells = await page.locator("#table td").allTextContents();
  assert.deepEqual(cells.slice(0, 3), ["9007199254740993", "2026-03-02T10:00:00Z", "PAID"]);
});

visit("the tree and the bytes light each other", async (page) => {
  await page.locator(".row", { hasText: "Lyon" }).click();
  assert.equal(await marked(page, "selected"), field(2, "Lyon").toString("hex"));
  await page.locator(".row", { hasText: "SPRING" }).hover();
  assert.equal(await marked(page, "hover"), field(9, "SPRING").toString("hex"));
  await page.locator('.digits [data-at="1"]').hover();
  assert.equal(await page.locator(".row.hover .name").textContent(), "id");
  await page.locator('.digits [data-at="1"]').click();
  assert.equal(await selectedName(page), "id");
});

visit("the keyboard reaches records and fields", async (page) => {
  await page.focus("#errors button");
  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  await shows(page, "#tree", "Nairobi");
  for (const key of ["Tab", "Tab", "Tab", "ArrowDown", "ArrowRight"]) await page.keyboard.press(key);
  assert.equal(await selectedName(page), "seconds");
  for (const key of ["ArrowLeft", "ArrowLeft", "ArrowDown"]) await page.keyboard.press(key);
  assert.equal(await selectedName(page), "customer");
  assert.equal(await marked(page, "head.selected"), "2211");
});

visit("dropped files are checked and converted", async (page) => {
  const files = { "shop.proto": corpus("schemas/shop.proto"), "orders.pb": corpus("captures/orders-damaged.pb") };
  await drop(page, "header", files);
  await shows(page, "#verdict", "2 of 20 records are bad");
  await page.locator("#errors button", { hasText: "record 7" }).click();
  assert.equal(await page.inputValue("#record"), "7");
  const expected = jsonLines(corpus("captures/orders.jsonl")).filter((_, at) => at < 20 && at !== 3 && at !== 7);
  assert.deepEqual(jsonLines(await download(page, "Download JSON")), expected);
  assert.equal(rowsOf(await download(page, "Download Arrow")).length, 18);
  await shows(page, "#download-note", "without 2 bad records");
});

visit("a descriptor set, another message, and Confluent headers", async (page) => {
  await page.setInputFiles("#schema-files", path("corpus/schemas/shop.binpb"));
  await page.setInputFiles("#data-file", path("corpus/captures/orders.kafka"));
  await shows(page, "#verdict", "20 records, all valid");
  await shows(page, "#detail", "u32be framing, detected · Confluent headers");
  await page.locator(".row").first().click();
  assert.equal(await page.locator(".digits .selected").first().getAttribute("data-at"), "6");
  await page.getByRole("button", { name: "Next record" }).click();
  await page.selectOption("#message", "shop.Address");
  await page.fill("#data-text", field(1, "Oslo").toString("base64"));
  await shows(page, "#table", "Oslo");
});

visit("the table can have a row for each nested message", async (page) => {
  await page.getByLabel("One row per").fill("itms");
  await page.keyboard.press("Enter");
  await shows(page, "#preview-note", "did you mean items");
  await page.getByLabel("One row per").fill("items");
  await page.keyboard.press("Enter");
  await shows(page, "#preview-note", "7 rows");
  assert.deepEqual(rowsOf(await download(page, "Download Arrow"))[0], { name: "Green tea", quantity: 2, price: 4.5 });
});

visit("under a binary framing, pasted text is the whole capture", async (page) => {
  await page.selectOption("#framing", "grpc");
  await page.fill("#data-text", "00 00000002 08\r\n07 00 0000\n0002 0809\n");
  await shows(page, "#verdict", "2 records, all valid");
  await page.fill("#data-text", hex("00 00000002 0807").toString("base64"));
  await shows(page, "#verdict", "1 record, valid");
  await page.fill("#data-text", "{ not bytes }");
  await shows(page, "#detail", "neither hex nor base64");
});

visit("with no schema it shows the wire format", async (page) => {
  await page.getByRole("button", { name: "Clear the schema" }).click();
  await page.fill("#data-text", "08 96 01 12 02 68 69");
  await shows(page, "#verdict", "1 record, well-formed");
  await shows(page, "#tree", "150");
  await shows(page, "#tree", "hi");
  assert.ok(await page.locator("#downloads").isHidden());
});

visit("mistakes are explained, and can be mended", async (page) => {
  await page.fill("#schema-text", 'syntax = "proto3";\nimport "lib/b.proto";\nmessage A { B b = 1; }');
  await shows(page, "#detail", "lib/b.proto");
  assert.ok(await page.locator("#explorer").isHidden());
  await drop(page, "#schema-card", { "a.binpb": hex("ff") });
  await shows(page, "#detail", "descriptor set");
  await drop(page, "#schema-card", { "a.proto": Buffer.from('import "lib/b.proto"; message A { optional B b = 1; }') });
  await drop(page, "#data-card", { "a.zst": zstd });
  await drop(page, "#schema-card", { "b.proto": Buffer.from("message B {}") });
  await shows(page, "#detail", "zstd");
  await page.getByRole("button", { name: "Load the example" }).click();
  await shows(page, "#verdict", "1 of 6 records is bad");
});

visit("HTML in a payload, schema or file name stays text", async (page) => {
  const html = "<img src=x onerror=alert(1)><b>bold";
  const record = Buffer.concat([field(4, field(2, html)), field(99, html)]);
  await drop(page, "#data-card", { [`${html}.pb`]: delimited(record, record) });
  for (const pane of ["#tree", "#table"]) await shows(page, pane, html);
  assert.equal(await page.locator("img, b").count(), 0);
  await download(page, "Download JSON");
  await drop(page, "#schema-card", {
    [`${html}.proto`]: Buffer.from(`import "${html}"; message A { optional B b = 1; }`),
  });
  await shows(page, "#detail", html);
  assert.equal(await page.locator("img, b").count(), 0);
});

visit("a long record is drawn in parts, and opens at its fault", async (page) => {
  const items = Buffer.concat(Array(10_000).fill(field(5, field(1, "tea"))));
  await page.selectOption("#framing", "single");
  await drop(page, "#data-card", { "long.pb": Buffer.concat([items, field(5, field(1, hex("ff")))]) });
  await shows(page, "#record-fault", `byte ${items.length + 4}`);
  assert.equal(await marked(page, "fault"), "ff");
  assert.equal(await selectedName(page), "name");
  await page.locator(".row", { hasText: "600 earlier fields" }).click();
  await shows(page, "#tree", "400 earlier fields");
  await page.getByLabel("Byte", { exact: true }).fill("7000");
  await page.keyboard.press("Enter");
  await shows(page, "#record-place", "bytes 0 to 65535");
  await page.locator('.digits [data-at="7004"]').click();
  assert.equal(await marked(page, "selected"), field(1, "tea").toString("hex"));
  assert.ok((await page.locator(".row").count()) < 1000);
});

visit("100 MB shows progress, and the page stays in use", async (page) => {
  const orders = corpus("captures/orders.pb");
  const file = join(scratch(), "large.pb");
  writeFileSync(file, Buffer.concat([...Array(4300).fill(orders), corpus("captures/orders-damaged.pb")]));
  await page.setInputFiles("#schema-files", path("corpus/schemas/shop.proto"));
  // The page's own thread sees these values only if it is free while the work goes on.
  const fractions = await page.evaluateHandle(() => {
    const [bar, seen] = [document.querySelector("progress"), new Set()];
    if (bar) new MutationObserver(() => bar.hidden || seen.add(bar.value)).observe(bar, { attributes: true });
    return seen;
  });
  await page.setInputFiles("#data-file", file);
  await shows(page, "#verdict", "2 of 860,020 records are bad");
  await shows(page, "#record-fault", "UTF-8");
  assert.equal(await page.inputValue("#record"), "860003");
  assert.ok((await fractions.evaluate((seen) => seen.size)) > 20);

  await page.getByRole("button", { name: "Download JSON" }).click();
  await page.getByRole("button", { name: "Load the example" }).click();
  await shows(page, "#verdict", "1 of 6 records is bad");
});

visit(
  "a phone in the dark needs no sideways scrolling",
  async (page) => {
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
    assert.ok(await page.locator(".bytes").evaluate((pane) => pane.scrollWidth <= pane.clientWidth));
    assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(17, 20, 24)");
  },
  { viewport: { width: 360, height: 740 }, colorScheme: "dark", isMobile: true },
);
