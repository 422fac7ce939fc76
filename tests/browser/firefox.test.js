// Playwright drives only its own patched Firefox, so Puppeteer drives the system's.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";
import { ready, site } from "./actions.js";
import { FOR_RELEASE, SITE } from "./site.js";

test("Firefox gives Chromium's explanation, from the site and from the single file, and drags it", FOR_RELEASE, async (context) => {
  const { page: inChromium } = await site.visit("#lesson=baseline");
  await ready(inChromium);
  const firefox = await puppeteer.launch({ browser: "firefox", executablePath: process.env.FIREFOX, defaultViewport: { width: 1280, height: 1100 } });
  context.after(() => firefox.close());
  for (const address of [site.address, pathToFileURL(join(SITE, "footpoint.html")).href]) {
    const page = await firefox.newPage();
    await page.goto(`${address}#lesson=baseline`);
    await page.waitForSelector("body[data-state=ready]", { timeout: 120_000 });
    assert.equal(await page.$eval("#sentences", (list) => list.textContent), await inChromium.textContent("#sentences"));
    const { x, y } = await (await page.$("#sample-handle")).boundingBox();
    await page.mouse.move(x + 16, y + 16);
    await page.mouse.down();
    await page.mouse.move(x + 16, y + 136, { steps: 4 });
    await page.mouse.up();
    await page.waitForFunction(() => document.getElementById("summary").textContent.startsWith("Predicted class 0"));
  }
});
