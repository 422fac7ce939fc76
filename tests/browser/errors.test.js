// An error leaves the way out in sight, and a browser that cannot run the page says so.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { colourCount, drop, path, ready, shownRow, site, type, unfold } from "./actions.js";
import { SITE, settled } from "./site.js";

const LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const dot = (kind, across, up) => [12, 6, 0].map((shift) => LETTERS[(((kind << 16) | (across << 8) | up) >> shift) & 63]).join("");
const visible = (page, ...ids) => Promise.all(ids.map((id) => page.isVisible(id)));

test("a painting that cannot be learnt stays, with its brush, even after a reload", async () => {
  const blue = Array.from({ length: 360 }, (_, index) => dot(0, 10 + 12 * (index % 20), 10 + 13 * Math.floor(index / 20)));
  const orange = [[70, 75], [166, 88], [82, 166], [178, 179]].map(([across, up]) => dot(1, across, up));
  const { page } = await site.visit(`#dataset=painted&layers=1&width=1&paint=${[...blue, ...orange].join("")}`);
  assert.equal(await settled(page), "error");
  assert.deepEqual(await visible(page, "#error", "#map", "#brush", "#clear-painting"), [true, true, true, true]);
  assert.ok((await colourCount(page, "#map")) > 20);
  await page.click("#clear-painting");
  assert.match(await page.textContent("#advice"), /Paint at least/);
});

test("a row or a pixel that does not exist leaves the picture and its controls", async () => {
  const { page } = await site.visit("#dataset=shapes-fixed&baseline=mean&versus=none&row=1");
  await ready(page);
  for (const [id, value, mend] of [["#pixel", "-1", () => type(page, "#pixel", "3")], ["#row", "200000", () => page.click("#previous-row")]]) {
    await type(page, id, value);
    assert.equal(await settled(page), "error");
    assert.deepEqual(await visible(page, "#bars", id, "#stale-note"), [true, true, true]);
    await mend();
    await ready(page);
  }
});

test("the arrows pass over a row that was dropped, also from its error", async () => {
  const rows = Array.from({ length: 60 }, (_, row) => `${row === 5 ? "" : row},${row % 2 ? "f" : "m"},${+(row > 30)}`);
  writeFileSync(path("gap.csv"), `dose,"Sex, at birth",label\n${rows.join("\n")}`);
  const { page } = await site.visit();
  await drop(page, path("gap.csv"));
  await settled(page);
  await page.selectOption("#missing", "drop");
  await ready(page);
  await type(page, "#row", "5");
  assert.equal(await settled(page), "error");
  for (const [button, row] of [["#next-row", 6], ["#previous-row", 4], ["#next-row", 6]]) {
    await page.click(button);
    assert.equal((await shownRow(page)).row, row);
  }
  // Names are taken as the page shows them.
  await type(page, "#fix", "Sex, at birth");
  await type(page, "#target", "class 1");
  const { target, column_attributions } = await shownRow(page);
  assert.deepEqual([target, column_attributions[1]], [1, null]);
});

test("what cannot apply is not offered, and is taken back when the data changes", async () => {
  const { page } = await site.visit("#dataset=shapes-fixed&baseline=blur&versus=none");
  await ready(page);
  const offered = () => page.$$eval("#baseline option:enabled, #toward-kind option:enabled", (all) => all.filter((own) => own.value === "blur").length);
  assert.equal(await offered(), 2);
  await page.selectOption("#dataset", "three");
  await ready(page);
  assert.deepEqual([await offered(), await page.inputValue("#baseline")], [0, "optimal"]);
  assert.match(await page.textContent("#notices"), /“Blur” does not suit this data/);
  await unfold(page);
  assert.equal(await page.textContent("#threshold-name"), "Threshold for class 1");
});

const SINGLE_FILE = pathToFileURL(join(SITE, "footpoint.html")).href;
for (const [lack, address, remove] of [
  ["WebAssembly with SIMD", "", "WebAssembly.validate = () => false"],
  ["Web Workers", "", "delete window.Worker"],
  ["Web Workers", SINGLE_FILE, "delete window.Worker"],
  ["DecompressionStream", SINGLE_FILE, "delete window.DecompressionStream"],
]) {
  test(`a browser without ${lack} is told so${address && ", in the single file"}`, async () => {
    const { page } = await site.visit(address, {}, (page) => page.addInitScript(remove));
    await page.waitForLoadState("networkidle");
    assert.deepEqual([await settled(page), await page.isVisible("#error")], ["error", true]);
    assert.match(await page.textContent("#error"), new RegExp(`this browser lacks ${lack}\\.`));
  });
}

test("a page whose code does not arrive says so", async () => {
  const { page } = await site.visit("", {}, (page) => page.route(/page.*wasm/, (route) => route.abort()));
  assert.equal(await settled(page), "error");
  assert.match(await page.textContent("#error"), /could not be loaded/);
});
