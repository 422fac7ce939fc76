// What a user does in the page, and what the tests compare it with.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after } from "node:test";
import { openSite, settled } from "./site.js";

const scratch = mkdtempSync(join(tmpdir(), "footpoint-"));
export const path = (name) => join(scratch, name);
export const site = await openSite(scratch);
after(async () => {
  await site.close();
  rmSync(scratch, { recursive: true });
});

export function native(line) {
  execFileSync(process.env.FOOTPOINT, line.split(" "), { cwd: scratch, stdio: "pipe" });
}

export function nativeRow(line) {
  native(`explain ${line} --out native.json`);
  return JSON.parse(readFileSync(path("native.json"))).explanations[0];
}

export async function ready(page) {
  assert.equal(await settled(page), "ready", await page.textContent("#error"));
}

/** Presses a button, and gives the file that it saves. */
export async function saved(page, button) {
  await unfold(page);
  return (await Promise.all([page.waitForEvent("download", { timeout: 120_000 }), page.click(button)]))[0];
}

export async function download(page, button, name) {
  const file = await saved(page, button);
  await file.saveAs(path(name));
  await ready(page);
  return readFileSync(path(name), "utf8");
}

export async function shownResult(page) {
  await ready(page);
  return JSON.parse(await download(page, "#save-row", "page.json"));
}

/** Drops files and folders on the page, as a file manager does. */
export async function drop(page, ...files) {
  const session = await page.context().newCDPSession(page);
  await page.waitForSelector("body[data-started]");
  for (const type of ["dragEnter", "dragOver", "drop"]) {
    await session.send("Input.dispatchDragEvent", { type, x: 5, y: 5, data: { items: [], files, dragOperationsMask: 1 } });
  }
  await session.detach();
}

/** A PNG of this size, which `paint` is given the context of. */
export async function png(page, width, height, paint) {
  const text = await page.evaluate(`(() => {
    const canvas = Object.assign(document.createElement("canvas"), { width: ${width}, height: ${height} });
    (${paint})(canvas.getContext("2d"));
    return canvas.toDataURL().split(",")[1];
  })()`);
  return Buffer.from(text, "base64");
}

export async function type(page, id, text) {
  await unfold(page);
  await page.fill(id, text);
  await page.press(id, "Enter");
}

/** Within 1e-4, which is relative for values above 1. */
export function assertAgrees(ours, theirs) {
  assert.deepEqual([ours.row, ours.target, ours.against], [theirs.row, theirs.target, theirs.against]);
  for (const field of ["baseline", "delta", "cumulated_gradients", "attributions", "score", "baseline_score"]) {
    const [found, wanted] = [[ours[field] ?? []].flat(), [theirs[field] ?? []].flat()];
    assert.equal(found.length, wanted.length);
    wanted.forEach((value, index) => {
      const allowed = 1e-4 * Math.max(1, Math.abs(value));
      assert.ok(Math.abs(found[index] - value) <= allowed, `${field}[${index}]: ${found[index]} against ${value}`);
    });
  }
}

/** What is promised of the contrast on images, whose search passes rounding on. */
export function isWithinOnePercent({ attributions: ours }, { attributions: theirs }) {
  const length = (values) => Math.sqrt(sum(values.map((value) => value ** 2)));
  return Boolean(ours && theirs) && length(theirs.map((value, index) => value - ours[index])) <= 0.01 * length(theirs);
}

export function colourCount(page, id) {
  return page.$eval(id, (canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return new Set(new Uint32Array(data.buffer)).size;
  });
}

export function unfold(page) {
  return page.$$eval("details", (folds) => folds.forEach((fold) => (fold.open = true)));
}

export async function middle(page, selector) {
  await page.locator(selector).scrollIntoViewIfNeeded();
  const { x, y, width, height } = await page.locator(selector).boundingBox();
  return [x + width / 2, y + height / 2];
}

/** From an element's middle, by so many pixels. `whileHeld` runs before the button is let go. */
export async function dragBy(page, selector, across, down, whileHeld = async () => {}) {
  const [x, y] = await middle(page, selector);
  await page.mouse.move(x, y);
  await page.mouse.down();
  await page.mouse.move(x + across, y + down, { steps: 8 });
  await whileHeld();
  await page.mouse.up();
}

export async function shownRow(page) {
  return (await shownResult(page)).explanations[0];
}

/** Writes a table with a line for each row, and gives its path. */
export function table(name, header, rows, line) {
  return write(name, `${header}\n${Array.from({ length: rows }, (_, row) => line(row)).join("\n")}\n`);
}

export function write(name, content) {
  mkdirSync(dirname(path(name)), { recursive: true });
  writeFileSync(path(name), content);
  return path(name);
}

export const PHONE = { viewport: { width: 390, height: 844 }, deviceScaleFactor: 3, hasTouch: true, isMobile: true };

/** Leads a finger through some places. `whileHeld` runs before it is lifted. */
export async function touch(page, places, whileHeld = async () => {}) {
  const screen = await page.context().newCDPSession(page);
  for (const [index, [x, y]] of places.entries()) {
    await screen.send("Input.dispatchTouchEvent", { type: index ? "touchMove" : "touchStart", touchPoints: [{ x, y }] });
  }
  // Chromium hands the page a finger's moves with its next frames.
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
  await whileHeld();
  await screen.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
}

export const picture = (page, id = "#map") => page.$eval(id, (canvas) => canvas.toDataURL());
export const sum = (values) => values.reduce((total, value) => total + value, 0);
