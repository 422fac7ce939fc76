import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertAgrees, colourCount, download, drop, isWithinOnePercent, native, nativeRow, path, ready, shownRow, site, type } from "./actions.js";
import { FOR_RELEASE, ROOT, settled } from "./site.js";

const MODEL = join(ROOT, "tests/fixtures/methods/cnn.onnx");

test("the contrast explains a row against the chosen reference, as the page's command does", async () => {
  const { page } = await site.visit("#dataset=cancer&row=7");
  await ready(page);
  const sensitivity = await page.textContent("#question");
  assert.match(sensitivity, /sensitive/);
  assert.ok(!(await page.isVisible("#toward-kind")));
  await page.selectOption("#baseline", "contrast");
  await download(page, "#save-model", "footpoint.safetensors");
  const names = new Set();
  for (const [kind, amount, flag] of [["", "", ""], ["nearest", "5", "nearest:5"], ["row", "20", "20"]]) {
    await page.selectOption("#toward-kind", kind);
    if (amount) await type(page, "#toward-amount", amount);
    const shown = await shownRow(page);
    assert.ok(Math.abs(shown.baseline_score - 0.5) < 1e-4 && shown.negative_share < 0.01);
    assert.notEqual(await page.textContent("#question"), sensitivity);
    assert.notEqual(await page.textContent("#counterfactual"), "");
    assert.equal(new URLSearchParams(new URL(page.url()).hash).get("toward") ?? "", flag);
    assertAgrees(shown, nativeRow(`${(await page.textContent("#command")).replace("footpoint explain ", "")} --model footpoint.safetensors`));
    names.add(shown.reference.name);
  }
  assert.equal(names.size, 3);
  const restored = (await site.visit(page.url())).page;
  assert.deepEqual(await shownRow(restored), await shownRow(page));
  assert.deepEqual([await restored.inputValue("#toward-kind"), await restored.inputValue("#toward-amount")], ["row", "20"]);
  await page.selectOption("#baseline", "mean");
  await ready(page);
  assert.doesNotMatch(await page.textContent("#command"), /toward/);
});

test("every view copes with a baseline that has no boundary samples", FOR_RELEASE, async () => {
  const { page, errors } = await site.visit("", { reducedMotion: "reduce" });
  const views = ["activation=tanh&snap=on", "point=1,2", "play=walk", "method=gradient&toward=zero", "dataset=three", "dataset=painted", "dataset=cohort", "dataset=cancer&view=deepview", "dataset=cancer&toward=nearest:5&compare=baselines", "dataset=shapes-fixed&versus=optimal"];
  for (const view of views) {
    await page.goto(`${site.address}#baseline=contrast&${view}`);
    await ready(page);
    assert.deepEqual([await page.textContent("#notices"), errors], ["", []], view);
    assert.ok((await colourCount(page, view.includes("shapes") ? "#bars" : "#map")) > 30, view);
  }
  assert.match(await page.textContent("#versus-question"), /sensitive/);
});

test("a reference that a link cannot have gives a notice and the default", async () => {
  const { page } = await site.visit();
  for (const toward of ["far", "row", "mean:3", "nearest:x", "nearest:0", "blur", "99999"]) {
    await page.goto(`${site.address}#baseline=contrast&toward=${toward}`);
    await ready(page);
    assert.match(await page.textContent("#notices"), /toward .* is not available/, toward);
    assert.equal(new URL(page.url()).hash, "#baseline=contrast");
  }
});

test("on images through a CNN, the page's contrast is within 1% of the command line's on 95% of the rows", async () => {
  native("train --data shapes --seed 1 --channels 4 --hidden 16 --epochs 20 --out cnn.safetensors");
  native("data shapes --seed 1 --size 200 --out shapes.npz");
  native("explain --data shapes.npz --model cnn.safetensors --baseline contrast --out all.json");
  const { page } = await site.visit("#baseline=contrast");
  await drop(page, path("shapes.npz"), path("cnn.safetensors"));
  await ready(page);
  const [ours, theirs] = [await download(page, "#save-json", "page.json"), readFileSync(path("all.json"))].map((text) => JSON.parse(text).explanations);
  const agrees = (one, row) => isWithinOnePercent(ours[row], one);
  assert.ok(theirs.length === 200 && theirs.filter(agrees).length >= 190, `${theirs.filter(agrees).length} of ${theirs.length}`);
});

test("a lone image is told to use the contrast, which explains it against its blur", async () => {
  const { page } = await site.visit();
  const picture = await page.evaluate(() => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 7, height: 6 });
    const context = canvas.getContext("2d");
    for (let pixel = 0; pixel < 42; pixel++) {
      context.fillStyle = pixel % 3 ? "black" : "white";
      context.fillRect(pixel % 7, Math.floor(pixel / 7), 1, 1);
    }
    return canvas.toDataURL().split(",")[1];
  });
  writeFileSync(path("dots.png"), Buffer.from(picture, "base64"));
  await drop(page, path("dots.png"), MODEL);
  await type(page, "#pixel-max", "10");
  await page.selectOption("#baseline", "optimal");
  assert.equal(await settled(page), "error");
  assert.match(await page.textContent("#error"), /“Baseline: Contrast”/);
  await page.selectOption("#baseline", "contrast");
  const shown = await shownRow(page);
  assert.match(shown.reference.name, /blur/);
  assertAgrees(shown, nativeRow(`--data dots.png --pixel-max 10 --model ${MODEL} --baseline contrast`));
  assert.ok((await colourCount(page, "#bars")) > 30);
});
