// Each setting belongs to a data set, a model or the view, and comes and goes with it.
import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertAgrees, drop, nativeRow, path, ready, shownResult, shownRow, site, type, unfold } from "./actions.js";
import { ROOT, settled } from "./site.js";

// The model puts out min(1, x1 + x2).
for (const name of ["first.onnx", "second.onnx"]) copyFileSync(join(ROOT, "www/lessons/capped.onnx"), path(name));
const RECORDS = Array.from({ length: 80 }, (_, row) => {
  const [x1, x2] = [(row % 9) / 4 - 1.1, (row % 5) / 4 - 0.5];
  return [`p${row}`, x1.toFixed(2), row === 6 ? 999 : x2, row % 4, x1 + x2 > 0 ? "survived" : "died"].join();
});
for (const name of ["ward.csv", "clinic.csv"]) writeFileSync(path(name), `who,x1,x2,visit,fate\n${RECORDS.join("\n")}\n`);
writeFileSync(path("bare.csv"), `${RECORDS.map((record) => record.replace(/^p\d+,/, "")).join("\n")}\n`);

const OF_TABLE = { label: "fate", id: "who", ignore: "visit", missing: "drop", "missing-codes": "999", decimal: "point", metric: "euclidean", row: "70", target: "died", against: "survived", fix: "x2" };
const OF_MODEL = { mean: "0.1, 0.1", std: "2, 2", threshold: "died=0.45" };

async function set(page, values) {
  await unfold(page);
  for (const [id, value] of Object.entries(values)) {
    await settled(page);
    const isList = await page.$eval(`#${id}`, (control) => control.tagName === "SELECT");
    await (isList ? page.selectOption(`#${id}`, value) : type(page, `#${id}`, value));
  }
  await settled(page);
}

async function values(page, ids) {
  return Object.fromEntries(await Promise.all(ids.map(async (id) => [id, await page.inputValue(`#${id}`)])));
}

async function open(page, ...names) {
  await drop(page, ...names.map(path));
  await settled(page);
}

async function shownRequest(page) {
  return (await shownResult(page)).settings.request;
}

async function ward() {
  const { page } = await site.visit();
  await open(page, "ward.csv", "first.onnx");
  await set(page, { ...OF_TABLE, ...OF_MODEL, baseline: "mean" });
  return page;
}

test("a model's settings leave with it, and come back with it", async () => {
  const page = await ward();
  const first = await shownResult(page);
  await set(page, { group: "both=x*", output: "absent" });
  await open(page, "second.onnx");
  const { model, threshold, data } = await shownRequest(page);
  assert.deepEqual([model.file, model.mean, model.std, model.groups, model.output, threshold], ["second.onnx", [], [], [], undefined, null]);
  assert.deepEqual(data, first.settings.request.data);
  await set(page, { model: "" });
  assert.equal((await shownRequest(page)).threshold, null);
  await set(page, { model: "first.onnx" });
  assert.deepEqual(await values(page, [...Object.keys(OF_MODEL), "group", "output"]), { ...OF_MODEL, group: "both=x*", output: "absent" });
  await set(page, { group: "", output: "" });
  assert.deepEqual(await shownRow(page), first.explanations[0]);
});

test("a model that replaces one of its name starts afresh, and the page says so", async () => {
  const page = await ward();
  await open(page, "first.onnx");
  assert.equal(await page.inputValue("#mean"), OF_MODEL.mean, "the very same file keeps its settings");
  copyFileSync(path("second.onnx"), path("first.onnx"));
  await open(page, "first.onnx");
  assert.match(await page.textContent("#notices"), /"first\.onnx" has replaced.*mean "0\.1, 0\.1", std "2, 2" and threshold/);
  assert.deepEqual((await shownRequest(page)).model.mean, []);
});

test("a visit to a built-in set or a lesson, and back, restores the table's settings and its model", async () => {
  const page = await ward();
  const before = await shownResult(page);
  await set(page, { dataset: "three" });
  await ready(page);
  assert.equal(new URL(page.url()).hash, "#dataset=three&metric=euclidean&baseline=mean");
  await set(page, { row: "3", seed: "4", threshold: "0.3", metric: "standardized", dataset: "ward.csv" });
  const after = await shownResult(page);
  assert.deepEqual([after.settings, after.explanations], [before.settings, before.explanations]);
  await set(page, { dataset: "three" });
  assert.deepEqual(await values(page, ["row", "seed", "threshold", "model"]), { row: "3", seed: "4", threshold: "0.3", model: "" });

  await page.selectOption("#lesson", "axioms");
  await set(page, { lesson: "", dataset: "ward.csv" });
  assert.deepEqual(await values(page, [...Object.keys({ ...OF_TABLE, ...OF_MODEL }), "model"]), { ...OF_TABLE, ...OF_MODEL, model: "first.onnx" });
});

test("another table takes the model with its settings, and none of the last table's", async () => {
  const page = await ward();
  await open(page, "clinic.csv");
  assert.deepEqual(await values(page, ["model", "std", "ignore", "missing-codes", "row", "fix"]), { model: "first.onnx", std: "2, 2", ignore: "", "missing-codes": "", row: "", fix: "" });
  await set(page, { model: "" });
  await open(page, "ward.csv");
  assert.deepEqual(await values(page, [...Object.keys(OF_TABLE), "model"]), { ...OF_TABLE, model: "first.onnx" });
});

test("a model that is opened before its data moves on to that data", async () => {
  const { page } = await site.visit("#dataset=three");
  await open(page, "ward.csv");
  await set(page, { dataset: "three" });
  await open(page, "first.onnx");
  assert.equal(await settled(page), "error");
  await open(page, "ward.csv");
  assert.equal(await page.inputValue("#model"), "first.onnx");
  await set(page, { dataset: "three" });
  assert.equal((await shownRequest(page)).model.file, null);
});

test("every control is a key of a link, but for those that only show one", async () => {
  const { page } = await site.visit();
  await ready(page);
  const ids = await page.$$eval("main :is(input, select)[id]:not(#share *, #draft *, [type=file])", (all) => all.map((control) => control.id));
  const unknown = [];
  for (const id of ids) {
    await page.goto(`${site.address}#${id}=`);
    await settled(page);
    if ((await page.textContent("#notices")).includes("is no setting")) unknown.push(id);
  }
  assert.deepEqual(unknown, ["toward-kind", "toward-amount", "scrubber", "why", "why-not", "brush-at"]);
});

test("a table with no header is read whole, and the page's command repeats its run", async () => {
  const { page } = await site.visit();
  await open(page, "bare.csv", "first.onnx");
  assert.match(await page.textContent("main"), /“No header”/);
  await page.check("#no-header");
  await set(page, { label: "x4", ignore: "x3", "missing-codes": "x2=999", missing: "drop", threshold: "died=0.4", row: "0" });
  const shown = await shownRow(page);
  assert.deepEqual(shown.sample, [-1.1, -0.5]);
  const command = await page.textContent("#command");
  ["--missing-codes x2=999", "--threshold died=0.4", "--no-header"].forEach((flag) => assert.ok(command.includes(flag), command));
  assertAgrees(shown, nativeRow(command.replace("footpoint explain ", "")));
});

test("a threshold is for the class that it names, in the explanation and in a walk", async () => {
  const results = [];
  for (const threshold of ["0%3D0.2", "0.8"]) {
    const { page } = await site.visit(`#threshold=${threshold}&row=5`, { reducedMotion: "reduce" });
    results.push(await shownRow(page));
    await page.selectOption("#play", "walk");
    await ready(page);
    await page.press("#scrubber", "End");
    assert.match(await page.textContent("#replay-text"), /class 0, with probability 0\.20\d.*threshold, 0\.2|class 1, with probability 0\.80\d.*threshold, 0\.8/);
  }
  assertAgrees(...results);
  assert.ok(Math.abs(results[0].baseline_score - [0.2, 0.8][results[0].target]) < 1e-3);
});

test("a folder's BMP and WebP images are read, and what is skipped is named", async () => {
  const { page } = await site.visit();
  const webp = await page.evaluate(() => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 4, height: 4 });
    canvas.getContext("2d").fillRect(0, 0, 4, 4);
    return canvas.toDataURL("image/webp").split(",")[1];
  });
  const bmp = (grey) => {
    const header = Buffer.alloc(54);
    header.write("BM");
    for (const [place, value] of [[2, 102], [10, 54], [14, 40], [18, 4], [22, 4], [26, 0x180001]]) header.writeUInt32LE(value, place);
    return Buffer.concat([header, Buffer.alloc(48, grey)]);
  };
  ["dark", "light"].forEach((name) => mkdirSync(path(`shades/${name}`), { recursive: true }));
  for (let index = 0; index < 10; index++) {
    writeFileSync(path(`shades/dark/${index}.webp`), Buffer.from(webp, "base64"));
    writeFileSync(path(`shades/light/${index}.bmp`), bmp(150 + 10 * index));
  }
  writeFileSync(path("shades/dark/moving.gif"), "GIF89a");
  await page.setInputFiles("#open-folder", path("shades"));
  await page.waitForFunction(() => document.getElementById("dataset").value === "shades");
  await unfold(page);
  await page.uncheck("#exif-orientation");
  const { classes, settings } = await shownResult(page);
  assert.deepEqual([classes, settings.request.data.options.exif_orientation, await page.isVisible("#label")], [["dark", "light"], false, false]);
  assert.match(await page.textContent("main"), /moving\.gif/);
  assert.match(await page.textContent("#command"), /--exif-orientation=off/);
});

test("a file with a built-in set's name is not taken for that set", async () => {
  writeFileSync(path("cohort"), `dose,label\n${Array.from({ length: 60 }, (_, row) => `${row},${row >= 30}`).join("\n")}`);
  const { page } = await site.visit();
  await drop(page, path("cohort"));
  assert.deepEqual((await shownResult(page)).features, ["dose"]);
});
