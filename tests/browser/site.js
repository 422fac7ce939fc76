// Serves the built site from a sub-path, as a plain static server would, and opens it in Chromium.
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const SITE = process.env.SITE ?? join(ROOT, "dist");
/** The options of a test that is too slow for every run. */
export const FOR_RELEASE = { skip: process.env.RELEASE !== "true" && "RELEASE=true runs it" };
const PREFIX = "/course/week-3/";
const UPLOADS = "course-files/";
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm", ".svg": "image/svg+xml" };

/** The files of the folder `uploads` are served under course-files/. */
export async function openSite(uploads = "") {
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url, "http://localhost");
    const name = pathname.startsWith(PREFIX) ? pathname.slice(PREFIX.length) || "index.html" : "absent";
    const body = await readFile(name.startsWith(UPLOADS) ? join(uploads, name.slice(UPLOADS.length)) : join(SITE, name)).catch(() => null);
    response.writeHead(body ? 200 : 404, { "content-type": TYPES[extname(name)] ?? "text/plain" }).end(body);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const address = `http://127.0.0.1:${server.address().port}${PREFIX}`;
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
  return {
    address,
    /** A new tab at a fragment or an address, with what it has asked for and the errors that it has raised. */
    async visit(fragment = "", options = {}, prepare = async () => {}) {
      // A test has at most a few tabs in use, and each holds a worker's memory.
      await Promise.all(browser.contexts().slice(0, -2).map((old) => old.close()));
      const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, ...options });
      const page = await context.newPage();
      const [requests, errors] = [[], []];
      context.on("request", (request) => requests.push(request.url()));
      page.on("pageerror", (error) => errors.push(error.message));
      await prepare(page);
      await page.goto(new URL(fragment, address).href);
      return { page, requests, errors };
    },
    async close() {
      await browser.close();
      server.close();
    },
  };
}

/** Waits for the work to end, and gives `ready` or `error`. */
export async function settled(page) {
  await page.waitForSelector("body:not([data-state=busy])", { timeout: 120_000 });
  return page.getAttribute("body", "data-state");
}
