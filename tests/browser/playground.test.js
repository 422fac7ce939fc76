import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import axe from "axe-core";
import { colourCount, download, dragBy, middle, path, ready, shownResult, shownRow, site, unfold } from "./actions.js";
import { ROOT, SITE, settled } from "./site.js";

const STILL = { reducedMotion: "reduce" };
const picture = (page, id = "#map") => page.$eval(id, (canvas) => canvas.toDataURL());
const sum = (values) => values.reduce((total, value) => total + value);
const near = (found, wanted) => wanted.every((value, index) => Math.abs(found[index] - value) < 1e-3);

// What each step's words say of its view, by the step's number.
const CLAIMS = {
  baseline: {
    1: ({ attributions: [x1, x2], target }) => target === 1 && x1 > 5 * Math.abs(x2),
    2: ({ attributions: [x1, x2] }) => x1 < 0 && x2 > 0.9,
    3: ({ crossings }) => crossings === 2,
    4: ({ crossings, negative_share, baseline_score }) => crossings === 0 && negative_share === 0 && near([baseline_score], [0.5]),
  },
  walk: { 4: ({ baseline_score }) => Math.abs(baseline_score - 0.5) > 0.01 && Math.abs(baseline_score - 0.5) <= 0.3 },
  nearest: {
    1: ({ crossings, attributions, baseline_score }) => crossings > 0 && Math.min(...attributions) < -0.05 && Math.abs(baseline_score - 0.5) < 0.005,
    2: ({ crossings, angle }) => crossings === 0 && angle < 1,
    3: ({ angle, crossings }) => angle > 20 && crossings === 0,
  },
  reading: {
    1: ({ delta, cumulated_gradients }) => [delta, cumulated_gradients].every(([x1, x2]) => Math.abs(x2) > Math.abs(x1)),
    2: ({ delta, cumulated_gradients, attributions }) => delta[0] < 0 && cumulated_gradients[0] < 0 && attributions[0] > 0.4,
    3: ({ attributions, score }) => near([sum(attributions)], [score - 0.5]) && score < 0.95,
  },
  images: { 1: ({ negative_share, baseline_score }) => negative_share < 0.01 && near([baseline_score], [0.5]) },
  axioms: {
    1: ({ attributions }) => near(attributions, [2 / 3, 1 / 3]),
    2: ({ attributions, score }) => near([...attributions, score], [0, 0, 1]),
    3: ({ attributions, score }) => near([...attributions, score], [0, 0, 1]),
    4: ({ attributions }) => near([sum(attributions)], [1]) && attributions[0] > 0.8,
  },
  // The columns 0, 4 and 10 are age, creatinine and smoking.
  reasons: {
    1: ({ sample, column_attributions: columns }) => sample[0] === 66 && sample[5] === 2.5 && columns[0] > 0.15 * sum(columns),
    2: ({ column_attributions: columns }) => columns[4] > 0.55 * sum(columns) && columns[0] < 0.02 * sum(columns),
    3: ({ column_attributions: columns, reference }) => reference.point[5] > 1.4 && columns[4] < 0.55 * sum(columns),
    4: ({ column_attributions: columns, baseline_score }) => columns[10] < -0.03 && baseline_score < 0.4,
  },
  diagnosis: { 1: ({ negative_share }) => negative_share < 0.01, 3: ({ negative_share }) => negative_share > 0.1 },
};

for (const file of readdirSync(join(ROOT, "www/lessons")).filter((name) => name.endsWith(".json"))) {
  const name = file.replace(".json", "");
  test(`every step of the lesson ${name} shows what it speaks of`, async () => {
    const { steps } = JSON.parse(readFileSync(join(ROOT, "www/lessons", file)));
    const { page, errors } = await site.visit("", STILL);
    await page.selectOption("#lesson", name);
    for (const [index, { title }] of steps.entries()) {
      await ready(page);
      assert.deepEqual([await page.textContent("#lesson-title"), await page.textContent("#notices"), errors], [title, "", []]);
      assert.equal(new URL(page.url()).hash, `#lesson=${name}${index ? `&step=${index + 1}` : ""}`);
      assert.ok((await colourCount(page, name === "images" ? "#bars" : "#map")) > 100);
      const claim = CLAIMS[name][index + 1];
      const row = claim && (await shownRow(page));
      assert.ok(!claim || claim(row), `step ${index + 1}: ${JSON.stringify(row)?.slice(0, 900)}`);
      await page.click("#next-step");
    }
    await ready(page);
    assert.notEqual(await page.inputValue("#lesson"), name);
  });
}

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
  assert.ok(after.attributions[0] < before.attributions[0] - 0.1 && near([sum(after.attributions)], [1]));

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
  await page.click("#versus-bars", { position: { x: 112, y: 115 } });
  await ready(page);
  const pixel = Number(await page.inputValue("#pixel"));
  assert.deepEqual([Math.abs((pixel % 109) - 54) < 3, Math.abs(pixel / 109 - 45) < 3], [true, true]);
  await page.click("#histograms-figure >> text=Table");
  const counts = await page.$$eval("#histograms-table td", (cells) => cells.map((cell) => Number(cell.textContent)));
  assert.equal(sum(counts), 400);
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
  assert.equal(Number(await page.textContent("#bars-table tr:last-child td:last-child")), Number(row.attributions[1].toPrecision(4)));
});

for (const colorScheme of ["light", "dark"]) {
  test(`axe finds nothing serious in the ${colorScheme} theme`, async () => {
    for (const view of ["lesson=axioms&step=5&x=1", "dataset=painted&play=walk", "dataset=brain&pixel=1141"]) {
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

test("it fits a phone, sharply, and a finger drags the sample", async () => {
  const phone = { viewport: { width: 360, height: 740 }, deviceScaleFactor: 3, hasTouch: true, isMobile: true };
  const { page } = await site.visit("#lesson=baseline&step=4", phone);
  const before = await shownRow(page);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  assert.ok(await page.$eval("#map", (canvas) => canvas.width === 3 * canvas.clientWidth));
  const [[x, y], screen] = [await middle(page, "#sample-handle"), await page.context().newCDPSession(page)];
  for (const [type, up] of [["touchStart", 0], ["touchMove", 30], ["touchMove", 60], ["touchEnd"]]) {
    await screen.send("Input.dispatchTouchEvent", { type, touchPoints: type === "touchEnd" ? [] : [{ x, y: y - up }] });
  }
  assert.ok((await shownRow(page)).sample[1] > before.sample[1] + 2);
});

test("with the list of lessons hidden, a lesson leads to no other", async () => {
  const { page } = await site.visit("#lesson=baseline&step=4&hide=lessons");
  await ready(page);
  await page.click("#next-step");
  await ready(page);
  assert.equal(new URL(page.url()).hash, "#lesson=baseline&hide=lessons");
});
