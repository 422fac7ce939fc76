// "What if?": a row's values, and paint on an image.
import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, assertAgrees, download, drop, middle, nativeRow, picture, ready, shownResult, shownRow, site, table, touch, type } from "./actions.js";

const value = (name) => `#values [data-column="${name}"]`;

test("a changed row is explained as the command line explains those values, and the link holds it", async () => {
  const { page } = await site.visit("#dataset=cohort&baseline=contrast&row=4");
  const { features, explanations: [before] } = await shownResult(page);
  await page.fill(value("creatinine"), "1.3");
  await page.selectOption(value("smoking"), "current");
  const after = await shownRow(page);
  const changed = features.map((name, index) => after.sample[index] !== before.sample[index] && `${name} ${after.sample[index]}`);
  assert.deepEqual(changed.filter(Boolean), ["creatinine 1.3", "smoking=current 1", "smoking=never 0"]);
  const percent = (row) => `${Math.round(100 * row.probabilities[before.predicted])}%`;
  assert.equal(await page.innerText("#outcome"), `Probability of died ${percent(after)} was ${percent(before)}`);
  await download(page, "#save-model", "cohort.safetensors");
  assertAgrees(after, nativeRow(`--data cohort --model cohort.safetensors --point=${after.sample}`));
  assert.deepEqual(await shownRow((await site.visit(page.url())).page), after);
  await page.click("#undo-changes");
  assert.deepEqual(await shownRow(page), before);
  await page.click("#counterfactual button");
  assert.deepEqual((await shownRow(page)).sample, before.counterfactual.point);
  assert.match(await page.textContent("#headline"), /^The model says survived/);
  await page.click("#next-row");
  assert.deepEqual([(await shownRow(page)).row, await page.inputValue("#what-if")], [5, ""]);
  await page.goto(`${site.address}#dataset=cohort&what-if=smoking%3Dpipe`);
  await ready(page);
  assert.match(await page.textContent("#notices"), /cannot have "pipe" for "smoking"/);
});

test("a finger moves a slider of the user's own table, with the answer in sight", async () => {
  const { page } = await site.visit("", PHONE);
  await drop(page, table("own.csv", '"dose, in mg&h",a,b,c,label', 90, (row) => `${row},${row % 7},${row % 5},${row % 3},${+(row > 45)}`));
  await ready(page);
  const [[x, y], before] = [await middle(page, value("dose, in mg&h")), await picture(page, "#bars")];
  await touch(page, [[x, y], [x + 20, y], [x + 70, y]], async () => {
    await ready(page);
    assert.notEqual(await picture(page, "#bars"), before);
    assert.deepEqual(await middle(page, value("dose, in mg&h")), [x, y]);
    assert.ok(await page.$eval("#bars", (canvas) => canvas.getBoundingClientRect().top + 80 <= innerHeight));
  });
  assert.ok((await shownRow(page)).sample[0] > 80);
  const title = await page.textContent("#row-title");
  await type(page, "#threshold", "0.9");
  await ready(page);
  assert.equal(await page.textContent("#row-title"), title);
});

test("a painted tag fools the model that cheats, and not the honest one", async () => {
  const { page } = await site.visit("#lesson=cheat&step=5");
  await ready(page);
  assert.match(await page.textContent("#headline"), /says healthy/);
  const { width } = await page.locator("#pad").boundingBox();
  await page.click("#pad", { position: { x: 0.1 * width, y: 0.1 * width } });
  for (const [model, answer] of [["b", /says ill/], ["a", /says healthy/]]) {
    await page.selectOption("#model", `model-${model}.safetensors`);
    await ready(page);
    assert.match(await page.textContent("#headline"), answer);
    assert.match(await page.textContent("#notes"), /Accuracy 1\.000/);
    assert.match(await page.textContent("#row-title"), /with your changes/);
  }
});
