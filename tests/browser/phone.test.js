import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PHONE, middle, picture, ready, shownRow, site, touch } from "./actions.js";
import { FOR_RELEASE, ROOT } from "./site.js";

/** The height that it takes to see all of these that are shown. */
function span(page, ...selectors) {
  return page.$$eval(selectors.join(), (all) => {
    const boxes = all.map((one) => one.getBoundingClientRect()).filter((box) => box.height > 0);
    return Math.max(...boxes.map((box) => box.bottom)) - Math.min(...boxes.map((box) => box.top));
  });
}

test("the page fits a phone, sharply, and the attributions are in sight while a finger drags the sample", async () => {
  const { page } = await site.visit("#lesson=baseline&step=4", PHONE);
  await ready(page);
  assert.ok(await page.$eval("#map", (canvas) => canvas.width === 3 * canvas.clientWidth));
  await page.$eval("#map", (canvas) => canvas.scrollIntoView());
  const [[x, y], before] = [await middle(page, "#sample-handle"), await picture(page, "#bars")];
  await touch(page, [[x, y], [x, y - 30], [x, y - 60]], async () => {
    await ready(page);
    assert.notEqual(await picture(page, "#bars"), before);
    assert.ok(await page.$eval("#bars", (canvas) => canvas.getBoundingClientRect().bottom <= innerHeight));
  });
  assert.ok((await shownRow(page)).sample[1] > 2.5);
});

test("a finger draws a digit, with the probabilities and the map in sight", async () => {
  const { page } = await site.visit("#dataset=digits", PHONE);
  await ready(page);
  const [x, y] = await middle(page, "#pad");
  await touch(page, [[x - 50, y - 60], [x + 50, y - 60], [x + 15, y], [x - 20, y + 70]]);
  await ready(page);
  assert.equal(await page.textContent("#chances .top > :first-child"), "7");
  assert.ok(await page.$eval("#bars", (canvas) => canvas.getBoundingClientRect().bottom <= innerHeight));
});

test("in every step of every lesson, its controls, the picture and the attributions fit one screen", FOR_RELEASE, async () => {
  const { page } = await site.visit("", { ...PHONE, deviceScaleFactor: 1, reducedMotion: "reduce" });
  for (const file of readdirSync(join(ROOT, "www/lessons")).filter((name) => name.endsWith(".json"))) {
    for (const index of JSON.parse(readFileSync(join(ROOT, "www/lessons", file))).steps.keys()) {
      const step = `#lesson=${file.replace(".json", "")}&step=${index + 1}`;
      await page.goto(site.address + step);
      await ready(page);
      const height = await span(page, "#lesson-controls", "#paint-tools", "#map", "#pad", "#bars", "#player", "#morph", "#quiz-panel");
      assert.ok(height <= 844, `${step} takes ${height}`);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390, step);
    }
  }
});
