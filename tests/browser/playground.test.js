import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import axe from "axe-core";
import { download, dragBy, middle, path, picture, ready, shownResult, shownRow, site, sum, type, unfold } from "./actions.js";
import { FOR_RELEASE, SITE, settled } from "./site.js";

const STILL = { reducedMotion: "reduce" };

test("dragging the sample explains the point under the pointer", async () => {
  const { page } = await site.visit();
  const before = (await shownResult(page)).explanations[0].sample;
  const height = () => page.$eval("#sample-handle", (handle) => handle.offsetTop);
  const heightBefore = await height();
  await dragBy(page, "#sample-handle", 0, -150);
  const { sample, baseline_score } = (await shownResult(page)).explanations[0];
  assert.ok(Math.abs(sample[0] - before[0]) < 0.05 && sample[1] > before[1] + 2, `${before} became ${sample}`);
  assert.ok(Math.abs(baseline_score - 0.5) < 1e-4);
  assert.match(await page.textContent("#row-title"), /^The point/);
  assert.ok(Math.abs((await height()) - (heightBefore - 150)) < 2);
});

test("the explanation follows a dragged baseline while it is held, and its signs flip", async () => {
  const { page } = await site.visit("#point=-2.5,0.9&baseline-point=-4.5,-2.5");
  const [before, gradients] = [await shownRow(page), await picture(page, "#gradients")];
  await dragBy(page, "#baseline-handle", 130, 0, async () => {
    await ready(page);
    assert.notEqual(await picture(page, "#gradients"), gradients);
  });
  const after = await shownRow(page);
  assert.ok(before.attributions[0] < 0 && after.attributions[0] > 0 && after.baseline[0] > -2.5, `${after.baseline}`);
  assert.deepEqual([after.sample, await page.inputValue("#baseline")], [before.sample, "point"]);
});

for (const activation of ["relu", "tanh"]) {
  test(`a baseline can be dragged along the boundary of a ${activation} network`, async () => {
    const { page } = await site.visit(`#snap=on&activation=${activation}`);
    const before = await shownRow(page);
    await dragBy(page, "#baseline-handle", 90, 110);
    const after = await shownRow(page);
    assert.ok(Math.abs(after.baseline_score - 0.5) <= 0.0011 && after.distance > before.distance + 0.2, JSON.stringify(after));
    assert.equal(after.row, before.row);
  });
}

test("the keyboard moves a path's corner, turns three features, and paints", async () => {
  const { page } = await site.visit("#lesson=axioms&step=4");
  const before = await shownRow(page);
  await page.focus("#corner-handle");
  for (let presses = 0; presses < 4; presses++) await page.keyboard.press("Shift+ArrowUp");
  const after = await shownRow(page);
  assert.ok(after.attributions[0] < before.attributions[0] - 0.1 && Math.abs(sum(after.attributions) - 1) < 1e-3);

  await page.selectOption("#lesson", "");
  await page.selectOption("#dataset", "three");
  await ready(page);
  const unturned = await picture(page);
  await page.press("#map", "ArrowRight");
  await page.waitForURL(/turn=35,22/);
  await dragBy(page, "#map", 60, 20);
  await page.waitForURL(/turn=65,32/);
  assert.notEqual(await picture(page), unturned);

  await page.selectOption("#dataset", "painted");
  await ready(page);
  await page.click("#clear-painting");
  await page.press("#brush-handle", "Enter");
  assert.equal((await page.inputValue("#paint")).length, 3);
});

test("a walk is stepped, played and paused, and waits for a user who wants no motion", async () => {
  const { page } = await site.visit("#play=walk&walk=1", STILL);
  await ready(page);
  assert.deepEqual([await page.textContent("#play-pause"), await page.inputValue("#frame")], ["Play", "0"]);
  const start = await picture(page, "#map-path");
  await page.click("#next-frame");
  assert.match(await page.textContent("#replay-words"), /^Step 1 of.*has pulled it/);
  assert.notEqual(await picture(page, "#map-path"), start);
  await page.click("#play-pause");
  await page.waitForFunction(() => document.getElementById("frame").value > 1);
  await page.click("#play-pause");
  assert.match(page.url(), new RegExp(`frame=${await page.inputValue("#frame")}`));
  await page.press("#scrubber", "End");
  assert.match(await page.textContent("#replay-text"), /probability 0\.50[01]\. .*boundary sample/);
});

test("the training plays by itself, from guessing to knowing", async () => {
  const { page } = await site.visit("#dataset=spiral&play=training");
  await ready(page);
  await page.waitForFunction(() => document.getElementById("frame").value > 0);
  const accuracyAt = async (key) => {
    await page.press("#scrubber", key);
    return parseFloat((await page.textContent("#replay-text")).match(/[\d.]+%/)[0]);
  };
  assert.ok((await accuracyAt("Home")) < 70 && (await accuracyAt("End")) > 98);
});

test("the network's and the search's controls reach the run", async () => {
  const { page } = await site.visit();
  await unfold(page);
  for (const [id, value] of Object.entries({ layers: "2", width: "6", activation: "leaky-relu", tolerance: "0.01" })) await page.selectOption(`#${id}`, value);
  await page.fill("#noise", "0.5");
  await page.fill("#gamma", "0.99");
  const { model, data, task } = (await shownResult(page)).settings.request;
  const { gamma, tolerance } = task.explain.search;
  assert.deepEqual([model.training.hidden, model.training.activation, data.draw.noise, gamma, tolerance], [[6, 6], "leaky-relu", 0.5, 0.99, 0.01]);
  const plain = await picture(page);
  await page.check("#regions");
  await ready(page);
  assert.notEqual(await picture(page), plain);
});

test("a painting is learnt, and a link carries it", async () => {
  const { page } = await site.visit("#dataset=painted");
  await ready(page);
  await page.click("#clear-painting");
  assert.equal(await settled(page), "error");
  assert.match(await page.textContent("#advice"), /Paint at least 4/);
  const [x, y] = await middle(page, "#map");
  for (const [brush, across] of [["blue", -100], ["orange", 140]]) {
    await page.selectOption("#brush", brush);
    await page.mouse.move(x + across, y - 180);
    await page.mouse.down();
    await page.mouse.move(x + across, y + 120, { steps: 30 });
    await page.mouse.up();
  }
  const result = await shownResult(page);
  const [x1, x2] = result.explanations[0].attributions;
  assert.ok(result.classes.join() === "blue,orange" && x1 > 5 * Math.abs(x2), `${x1}, ${x2}`);
  assert.deepEqual(await shownRow((await site.visit(new URL(page.url()).hash)).page), result.explanations[0]);
});

test("the brain's network is fetched on demand, and a click on a pixel shows its classes", async () => {
  const { page, requests } = await site.visit();
  await ready(page);
  assert.ok(!requests.some((url) => url.includes("safetensors")));
  await page.selectOption("#dataset", "brain");
  await ready(page);
  assert.ok(readFileSync(join(SITE, "models/brain-compact.safetensors")).length <= 1e6);
  const shares = await Promise.all(["#bars-heading", "#versus-heading"].map(async (id) => parseFloat((await page.textContent(id)).split(": ")[1])));
  assert.ok(shares[0] < 1 && shares[1] > 20, `${shares}`);
  const unringed = await picture(page, "#versus-bars");
  await page.check("#truth");
  assert.notEqual(await picture(page, "#versus-bars"), unringed);
  // The middle of the first of five panels, which are 12 pixels apart, beneath its title.
  const { width } = await page.locator("#versus-bars").boundingBox();
  await page.click("#versus-bars", { position: { x: (width - 4 * 12) / 10, y: 22 + 0.075 * width } });
  await ready(page);
  const pixel = Number(await page.inputValue("#pixel"));
  assert.deepEqual([Math.abs((pixel % 109) - 54) < 3, Math.abs(pixel / 109 - 45) < 3], [true, true]);
  await page.click("#histograms-figure >> text=Table");
  const counts = await page.$$eval("#histograms-table td", (cells) => cells.map((cell) => Number(cell.textContent)));
  assert.equal(sum(counts), 400);
});

test("the first explanation takes under 1.5 MB of downloads", FOR_RELEASE, async () => {
  const { page, requests } = await site.visit();
  await ready(page);
  const bytes = requests.reduce((sum, url) => sum + gzipSync(readFileSync(join(SITE, url.slice(site.address.length).split("?")[0] || "index.html"))).length, 0);
  assert.ok(bytes < 1.5e6, `${bytes}`);
});

test("every figure has a table, and downloads as SVG and PNG", async () => {
  const { page } = await site.visit("#point=-2.5,0.9", { colorScheme: "dark" });
  const row = await shownRow(page);
  for (const id of ["map", "bars", "gradients"]) {
    await page.click(`#${id}-figure >> text=Table`);
    assert.ok((await page.locator(`#${id}-table tr`).count()) > 2);
    assert.match(await download(page, `#${id}-figure >> text=SVG`, "figure.svg"), /^<svg xmlns=.*x1/s);
    await download(page, `#${id}-figure >> text=PNG`, "figure.png");
    assert.equal(readFileSync(path("figure.png")).readUInt32BE(16), 3 * (await page.$eval(`#${id}`, (canvas) => canvas.clientWidth)));
  }
  assert.equal(Number(await page.textContent("#bars-table tr:last-child td")), Number(row.attributions[1].toPrecision(4)));
});

test("a table has its chart's order and units", async () => {
  const { page } = await site.visit("#dataset=cancer&row=7&chart=bars");
  const { features, deviations, explanations: [{ attributions, delta }] } = await shownResult(page);
  await page.click("#bars-figure >> text=Table");
  const [header, first] = await page.$$eval("#bars-table tr", (lines) => lines.map((line) => [...line.children].map((cell) => cell.textContent)));
  const largest = attributions.indexOf(Math.max(...attributions));
  assert.deepEqual([header[2], first[0], Number(first[2])], ["Delta (in SDs)", features[largest], Number((delta[largest] / deviations[largest]).toPrecision(4))]);
});

test("an attribution of next to nothing is not drawn as a long bar", async () => {
  const lengths = [];
  for (const baseline of ["2,-1", "-2.5,0.9001"]) {
    const { page } = await site.visit(`#point=-2.5,0.9&baseline-point=${baseline}`);
    await ready(page);
    const bars = (await download(page, "#bars-figure >> text=SVG", "bars.svg")).matchAll(/<rect [^>]*width="(\d+)"[^>]*fill="#(?:0072B2|E28400)"/g);
    lengths.push(Math.max(...[...bars].map(([, width]) => width / 10)));
  }
  assert.ok(lengths[0] > 50 && lengths[1] < 3, `${lengths}`);
});

test("of two handles that overlap, the nearer is dragged", async () => {
  const { page } = await site.visit("#point=2,-1.4&baseline-point=2.15,-1.3");
  const before = await shownRow(page);
  await dragBy(page, "#baseline-handle", -80, -80);
  const after = await shownRow(page);
  assert.ok(`${after.sample}` === `${before.sample}` && after.baseline[0] < 1, JSON.stringify(after));
});

test("with a feature fixed, the baseline's handle stays on its mark", async () => {
  const { page } = await site.visit("#point=-2.5,0.9&baseline-point=2,-2&fix=x1");
  await ready(page);
  await dragBy(page, "#baseline-handle", 100, 20);
  assert.equal((await shownRow(page)).baseline[0], -2.5);
  assert.equal((await middle(page, "#baseline-handle"))[0], (await middle(page, "#sample-handle"))[0]);
});

test("a baseline off the picture is brought into view", async () => {
  const { page } = await site.visit("#row=3");
  await page.selectOption("#baseline", "constant");
  await type(page, "#amount", "40");
  const link = "#point=0,1&baseline-point=-30,25";
  for (const show of [async () => {}, () => page.goto(`${site.address}#point=0,1`), () => page.goto(site.address + link)]) {
    await show();
    await ready(page);
    const [x, y, side] = await page.$eval("#baseline-handle", (handle) => [parseFloat(handle.style.left), parseFloat(handle.style.top), handle.parentElement.clientWidth]);
    assert.ok(x > 50 && x < side && y > 0 && y < side - 50, `${x}, ${y} in ${side}`);
  }
});

for (const colorScheme of ["light", "dark"]) {
  test(`axe finds nothing serious in the ${colorScheme} theme`, colorScheme === "dark" ? FOR_RELEASE : {}, async () => {
    for (const view of ["lesson=axioms&step=5&x=1", "dataset=painted&play=walk", "dataset=brain&pixel=1141", "lesson=digits&step=3", "lesson=reasons&step=6"]) {
      const { page } = await site.visit(`#${view}`, { colorScheme, ...STILL });
      await ready(page);
      await unfold(page);
      await page.locator("text=Table >> visible=true").last().click();
      await page.evaluate(axe.source);
      const { violations } = await page.evaluate(() => window.axe.run());
      const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
      assert.deepEqual(serious.map(({ id, nodes }) => `${view}: ${id} at ${nodes.map(({ target }) => target)}`), []);
    }
  });
}
