// Opens a file that is the page or holds it in a frame, and prints the row's result as the page saves it.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { settled } from "../browser/site.js";

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
try {
  const tab = await browser.newPage();
  // A slow machine takes its time over a page of several megabytes.
  tab.setDefaultTimeout(180_000);
  await tab.goto(pathToFileURL(process.argv[2]).href);
  const page = tab.frames().at(-1);
  if ((await settled(page)) !== "ready") throw new Error(await page.textContent("#error"));
  await page.$eval("#save", (panel) => (panel.open = true));
  const [file] = await Promise.all([tab.waitForEvent("download"), page.click("#save-row")]);
  process.stdout.write(readFileSync(await file.path()));
} finally {
  await browser.close();
}
