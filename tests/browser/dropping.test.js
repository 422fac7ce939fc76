// Whatever is dropped is used, or named as left out.
import assert from "node:assert/strict";
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertAgrees, colourCount, download, drop, isWithinOnePercent, native, nativeRow, path, png, ready, shownResult, shownRow, site, table, type, write } from "./actions.js";
import { ROOT, settled } from "./site.js";

const CAPPED = join(ROOT, "www/lessons/capped.onnx");
const notices = (page) => page.textContent("#notices");

const pairs = (name, rows = 50) => table(name, "x1,x2", rows, (row) => `${(row % 9) / 4 - 1.1},${(row % 13) / 10 - 0.5}`);

test("several class folders are one data set, and so are several images", async () => {
  const { page } = await site.visit();
  for (let index = 0; index < 24; index++) {
    const paint = `(pen) => { pen.fillRect(0, 0, 7, 6); pen.fillStyle = "#fff"; pen.fillRect(${index % 2 ? 0 : 4}, ${index % 5}, 3, 2); }`;
    write(`${index % 2 ? "left" : "right"}/${index}.png`, await png(page, 7, 6, paint));
  }
  await drop(page, path("left"), path("right"));
  assert.deepEqual([(await shownResult(page)).classes, await notices(page)], [["left", "right"], ""]);
  await drop(page, path("left/1.png"), path("right/2.png"), path("left/3.png"), join(ROOT, "tests/fixtures/methods/cnn.onnx"));
  await settled(page);
  assert.match(await page.textContent("#notes"), /Read 3 images/);
});

test("a folder's table and model are opened, and its other files are listed", async () => {
  pairs("project/data/rows.csv");
  write("project/out/model.onnx", readFileSync(CAPPED));
  write("project/train.py", "import torch");
  const { page } = await site.visit();
  await drop(page, path("project"));
  const { request } = (await shownResult(page)).settings;
  assert.deepEqual([request.data.name, request.model.file, request.task.explain.baseline], ["rows.csv", "model.onnx", "contrast"]);
  assert.match(await notices(page), /Left out.*"project\/train\.py"/);
});

test("a side file is known by its content, and is saved with its model", async () => {
  const original = join(ROOT, "tests/fixtures/onnx/side/model.onnx");
  // The name has as many letters as the one that it replaces.
  write("split.onnx", Buffer.from(readFileSync(original, "latin1").replaceAll("model.onnx.data", "my-weights.data"), "latin1"));
  copyFileSync(`${original}.data`, path("my-weights.data"));
  const rows = table("wide.data", "a,b,c,d", 60, (row) => [3, 7, 11, 13].map((step) => ((row * step) % 17) - 8).join());
  const { page } = await site.visit("#baseline=zero");
  await drop(page, rows, path("split.onnx"), path("my-weights.data"));
  await ready(page);
  assert.deepEqual([await page.inputValue("#dataset"), await notices(page)], ["wide.data", ""]);
  const names = [];
  page.on("download", (file) => names.push(file.suggestedFilename()));
  await Promise.all([page.waitForEvent("download", () => names.length === 2), download(page, "#save-model", "first")]);
  assert.deepEqual(names.sort(), ["my-weights.data", "split.onnx"]);
});

test("samples, a baseline file and expected predictions are taken as the command line takes them", async () => {
  const files = [pairs("rows.csv"), pairs("samples.csv", 4), table("baseline.csv", "x1,x2", 4, (row) => `${-row},-1`), CAPPED];
  const { page } = await site.visit();
  await drop(page, ...files);
  await ready(page);
  await type(page, "#row", "2");
  const shown = await shownRow(page);
  native(`explain --data rows.csv --samples samples.csv --baseline baseline.csv --model ${CAPPED} --out all.json`);
  assertAgrees(shown, JSON.parse(readFileSync(path("all.json"))).explanations[2]);
  assert.deepEqual(shown.baseline, [-2, -1]);
  await drop(page, table("expected.csv", "p", 4, () => "0.99"));
  assert.equal(await settled(page), "error");
  assert.match(await page.textContent("#error"), /expected\.csv/);
});

test("the label guess passes over a feature that the model names, and a model alone asks for its table", async () => {
  const line = (row) => `${row},${row % 2}`;
  table("training.csv", "dose,smoker,ill", 60, (row) => `${line(row)},${+(row + 9 * (row % 2) > 35)}`);
  native("train --data training.csv --label ill --out ill.safetensors");
  const { page } = await site.visit();
  await drop(page, path("ill.safetensors"));
  assert.equal(await settled(page), "error");
  assert.match(await page.textContent("#error"), /"ill\.safetensors" is open\. Now drop its table, with 2 features/);
  await drop(page, table("new.csv", "dose,smoker", 60, line));
  assert.deepEqual([(await shownResult(page)).features, await page.textContent("#label-guess")], [["dose", "smoker"], "Guess: none"]);
});

test("a wrong file, or a lesson with a typo, changes nothing", async () => {
  const { page } = await site.visit("#lesson=baseline&step=2");
  const before = await shownRow(page);
  const wrong = [
    [[write("paper.pdf", "%PDF-1.7\n\0\0")], /paper\.pdf/],
    [[write("broken.onnx", "not a model"), pairs("fine.csv")], /broken\.onnx.*Nothing was changed/],
    [[write("typo.json", '{"format": 1, "titel": ""}'), pairs("fine.csv")], /titel.*Nothing was changed/],
  ];
  for (const [files, cause] of wrong) {
    await drop(page, ...files);
    await ready(page);
    assert.match(await notices(page), cause);
    assert.deepEqual([await shownRow(page), new URL(page.url()).hash, await page.locator("#dataset [data-added]").count()], [before, "#lesson=baseline&step=2", 0]);
  }
});

test("a photo and an ImageNet model need nothing else, and the top classes can be chosen from", async () => {
  const model = join(ROOT, "tests/fixtures/thousand.onnx");
  const { page } = await site.visit();
  // On flat blocks this model's ReLUs sit at their kink, where rounding must not decide the gradient.
  const paint = (pen) => {
    for (let index = 0; index < 300; index++) {
      pen.fillStyle = `hsl(${index * 7} 80% ${20 + (index % 3) * 30}%)`;
      pen.fillRect(16 * (index % 20), 16 * Math.floor(index / 20), 16, 16);
    }
  };
  await drop(page, write("photo.png", await png(page, 320, 240, paint)), model);
  await ready(page);
  assert.match(await notices(page), /resized to 224 × 224.*ImageNet's class names, mean and std/);
  assert.ok((await colourCount(page, "#bars")) > 500);
  const names = await page.$$eval("#chances li > :first-child", (all) => all.map((own) => own.textContent));
  assert.ok(names.length === 5 && names.every((name) => /[a-z]/.test(name)), `${names}`);
  const flags = "--resize 224x224 --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225 --steps 32";
  assert.ok(isWithinOnePercent(await shownRow(page), nativeRow(`--data photo.png --model ${model} ${flags}`)));
  const own = await site.visit();
  await drop(own.page, path("photo.png"), model.replace("thousand.onnx", "thousand-scaling.onnx"));
  assert.ok(isWithinOnePercent(await shownRow(own.page), await shownRow(page)));
  assert.match(await notices(own.page), /It scales its input itself/);
  await page.selectOption("#why", names[1]);
  const shown = await shownResult(page);
  assert.equal(shown.classes[shown.explanations[0].target], names[1]);
  assert.ok(isWithinOnePercent(shown.explanations[0], nativeRow(`--data photo.png --model ${model} ${flags} --target ${shown.explanations[0].target}`)));
});

const uses = (page) => page.$$eval("#file-uses select", (all) => all.map((one) => `${one.dataset.file}: ${one.selectedOptions[0].text}`));

test("each file says what it is taken for, and can be taken for something else", async () => {
  const { page } = await site.visit();
  await drop(page, pairs("rows.csv"), CAPPED);
  await ready(page);
  await drop(page, pairs("prediabetes.csv", 9));
  await ready(page);
  assert.deepEqual(await uses(page), ["rows.csv: not in use", "capped.onnx: the model", "prediabetes.csv: the data"]);
  await page.selectOption('[data-file="prediabetes.csv"]', "samples");
  const { data, task } = (await shownResult(page)).settings.request;
  assert.deepEqual([data.name, task.explain.samples, (await uses(page)).includes("rows.csv: the data")], ["rows.csv", "prediabetes.csv", true]);
});

test("beside a model that names no features, a doubtful label is asked for and never guessed", async () => {
  const { page } = await site.visit();
  await drop(page, table("stay.csv", "days,dose,smoker", 40, (row) => `${row / 7},${row / 50 - 0.9},${row % 2}`), CAPPED);
  await settled(page);
  assert.match(await page.innerText("#failure[data-asks]"), /^Which column does the model predict\? It takes 2 of the 3 columns/);
  assert.deepEqual([await page.isVisible("#label"), await page.isVisible("#result")], [true, false]);
});

test("an image asks for its model, or is read as a digit", async () => {
  const { page } = await site.visit();
  const paint = (pen) => {
    Object.assign(pen, { fillStyle: "#e8e0d0", strokeStyle: "#203080", lineWidth: 7 }).fillRect(0, 0, 400, 300);
    pen.stroke(new Path2D("M220 40H330L265 210"));
  };
  await drop(page, write("seven.png", await png(page, 400, 300, paint)));
  await settled(page);
  assert.equal(await page.innerText("#failure[data-asks]"), '"seven.png" is open. Now drop a model for it.');
  for (const use of [() => page.selectOption('[data-file="seven.png"]', "digit"), () => drop(page, path("seven.png"))]) {
    await use();
    await ready(page);
    assert.deepEqual([await page.textContent("#chances .top > :first-child"), await uses(page)], ["7", ["seven.png: a digit to read"]]);
  }
});

test("an id offers all its rows, and says so if its row was dropped", async () => {
  const { page } = await site.visit();
  await drop(page, table("visits.csv", "who,dose,label", 60, (row) => `${row === 7 ? "lone," : `p${row % 20},${row}`},${+(row > 30)}`));
  await settled(page);
  await page.selectOption("#missing", "drop");
  await page.selectOption("#id", "who");
  await ready(page);
  await type(page, "#ids", "p3");
  await ready(page);
  assert.deepEqual(await page.locator("#rows-of-id button").allTextContents(), ["3", "23", "43"]);
  await page.click("#rows-of-id >> text=43");
  assert.equal((await shownRow(page)).row, 43);
  await type(page, "#ids", "lone");
  await settled(page);
  assert.match(await page.textContent("#error"), /"lone" was left out for its missing values/);
});
