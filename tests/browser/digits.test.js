import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { assertAgrees, nativeRow, picture, ready, shownRow, site, sum } from "./actions.js";
import { ROOT, SITE } from "./site.js";

// In shares of the pad's side.
const SEVEN = [[0.25, 0.2], [0.75, 0.2], [0.4, 0.85]];
const FOUR = [[[0.3, 0.15], [0.25, 0.55], [0.75, 0.55]], [[0.68, 0.15], [0.65, 0.9]]];

async function stroke(page, points, whileHeld = async () => {}) {
  await page.locator("#pad").scrollIntoViewIfNeeded();
  const { x, y, width } = await page.locator("#pad").boundingBox();
  for (const [index, [across, down]] of points.entries()) {
    await page.mouse.move(x + across * width, y + down * width, { steps: index ? 6 : 1 });
    if (index === 0) await page.mouse.down();
  }
  await whileHeld();
  await page.mouse.up();
  await ready(page);
}

const leading = (page) => page.textContent("#chances .top > :first-child");

test("the digits are fetched when they are opened, and open with the contrast, which agrees with the command line", async () => {
  const { page, requests } = await site.visit();
  await ready(page);
  assert.ok(!requests.some((url) => url.includes("digits")));
  await page.selectOption("#dataset", "digits");
  const shown = await shownRow(page);
  assert.deepEqual([new URL(page.url()).hash, await page.inputValue("#baseline")], ["#dataset=digits&baseline=contrast", "contrast"]);
  assert.match(await page.textContent("#notes"), /MNIST.*CC BY-SA/s);
  const command = (await page.textContent("#command")).replace("footpoint explain ", "").replace("digits.safetensors", join(ROOT, "www/models/digits.safetensors"));
  assertAgrees(shown, nativeRow(command));
  await page.selectOption("#dataset", "three");
  assert.equal(await page.inputValue("#baseline"), "optimal");
});

test("the probabilities and the map follow a stroke, and a link carries the drawing", async () => {
  const { page } = await site.visit("#dataset=digits&row=0");
  await ready(page);
  const before = await picture(page, "#bars");
  await stroke(page, SEVEN, async () => {
    await ready(page);
    assert.equal(await leading(page), "7");
    assert.notEqual(await picture(page, "#bars"), before);
  });
  assert.equal(await page.textContent("#row-title"), "Your drawing");
  assert.deepEqual(await shownRow((await site.visit(page.url())).page), await shownRow(page));
});

test("a small drawing in a corner is read as a large one is, and strokes are undone and cleared", async () => {
  const { page } = await site.visit("#dataset=digits");
  await ready(page);
  await stroke(page, SEVEN.map((point) => point.map((share) => 0.45 * share)));
  assert.equal(await leading(page), "7");
  const seven = await shownRow(page);
  await stroke(page, [[0.1, 0.4], [0.4, 0.4]]);
  assert.notDeepEqual((await shownRow(page)).sample, seven.sample);
  await page.click("#undo-stroke");
  assert.deepEqual(await shownRow(page), seven);
  await page.click("#clear-drawing");
  await ready(page);
  assert.deepEqual([new URL(page.url()).hash, await page.isVisible("#pad-hint")], ["#dataset=digits&baseline=contrast", true]);
});

test("why 4 and not 9 is answered by the missing top, which the slider closes", async () => {
  const { page } = await site.visit("#dataset=digits");
  await ready(page);
  for (const points of FOUR) await stroke(page, points);
  await page.selectOption("#why-not", "9");
  const { target, against, attributions, delta, score } = await shownRow(page);
  assert.deepEqual([target, against], [4, 9]);
  assert.ok(sum(attributions.filter((_, pixel) => pixel < 28 * 10 && delta[pixel] < 0)) > 0.4 * sum(attributions));
  const [meter, whole] = [() => page.$eval("#morph-meter", (own) => own.value), await picture(page, "#bars")];
  assert.ok(Math.abs((await meter()) - score) < 1e-4);
  await page.press("#morph", "End");
  assert.ok(Math.abs((await meter()) - 0.5) < 1e-3 && (await picture(page, "#bars")) !== whole);

  // Once it is a 9, "why not 9?" has no answer.
  await stroke(page, [[0.3, 0.15], [0.5, 0.1], [0.68, 0.15]]);
  assert.deepEqual([await leading(page), await page.inputValue("#why-not"), (await shownRow(page)).status], ["9", "", "ok"]);
});

test("the keyboard draws a digit, in the single file", async () => {
  const { page } = await site.visit(`${pathToFileURL(join(SITE, "footpoint.html"))}#dataset=digits`, { offline: true });
  await ready(page);
  await page.focus("#pad");
  for (const key of ["Enter", "Shift+ArrowDown", "Shift+ArrowDown", "Enter", "Shift+ArrowRight"]) await page.keyboard.press(key);
  await ready(page);
  assert.deepEqual([await leading(page), (await page.inputValue("#drawing")).length], ["1", 7]);
});
