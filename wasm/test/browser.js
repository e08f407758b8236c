// Serves the built page, and opens it in Chromium: the one on the PATH, or the one that CHROMIUM names.

import { execFileSync } from "node:child_process";
import { context } from "esbuild";
import { chromium } from "playwright-core";
import { path } from "./support.js";

export async function startBrowser() {
  const server = await context({});
  const { port } = await server.serve({ servedir: path("wasm/site"), host: "127.0.0.1", port: 0 });
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  return { browser, url: `http://127.0.0.1:${port}/`, stop: () => Promise.all([browser.close(), server.dispose()]) };
}
