import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { after, before, test } from "node:test";
import { ROOT, openSite, settled } from "./site.js";

const scratch = mkdtempSync(join(tmpdir(), "footpoint-"));
const path = (name) => join(scratch, name);
let site;
before(async () => (site = await openSite()));
after(async () => {
  await site.close();
  rmSync(scratch, { recursive: true });
});

function native(line) {
  execFileSync(process.env.FOOTPOINT, line.split(" "), { cwd: scratch, stdio: "pipe" });
}

function nativeRow(line) {
  native(`explain ${line} --out native.json`);
  return JSON.parse(readFileSync(path("native.json"))).explanations[0];
}

async function ready(page) {
  assert.equal(await settled(page), "ready", await page.textContent("#error"));
}

async function download(page, button, name) {
  const [file] = await Promise.all([page.waitForEvent("download"), page.click(button)]);
  await file.saveAs(path(name));
  await ready(page);
  return readFileSync(path(name), "utf8");
}

async function shownResult(page) {
  await ready(page);
  return JSON.parse(await download(page, "#save-row", "page.json"));
}

async function drop(page, ...paths) {
  const files = paths.map((each) => [basename(each), [...readFileSync(each)]]);
  await page.evaluate((files) => {
    const dataTransfer = new DataTransfer();
    files.forEach(([name, bytes]) => dataTransfer.items.add(new File([new Uint8Array(bytes)], name)));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }, files);
}

async function type(page, id, text) {
  await page.fill(id, text);
  await page.press(id, "Enter");
}

/** Within 1e-4, which is relative for values above 1. */
function assertAgrees(ours, theirs) {
  assert.deepEqual([ours.row, ours.target, ours.against], [theirs.row, theirs.target, theirs.against]);
  for (const field of ["baseline", "delta", "cumulated_gradients", "attributions", "score", "baseline_score"]) {
    const [found, wanted] = [[ours[field]].flat(), [theirs[field]].flat()];
    assert.equal(found.length, wanted.length);
    wanted.forEach((value, index) => {
      const allowed = 1e-4 * Math.max(1, Math.abs(value));
      assert.ok(Math.abs(found[index] - value) <= allowed, `${field}[${index}]: ${found[index]} against ${value}`);
    });
  }
}

function colourCount(page, id) {
  return page.$eval(id, (canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return new Set(new Uint32Array(data.buffer)).size;
  });
}

test("with no click it explains a row in a worker, from a sub-path, and asks nothing of other hosts", async () => {
  const { page, requests, errors } = await site.visit();
  await ready(page);
  assert.match(await page.textContent("#summary"), /goes from 0\.500 to/);
  assert.match(await page.textContent("#notes"), /Holdout accuracy 0\.9.*2,000 of 2,000 walks/);
  assert.ok((await colourCount(page, "#map")) > 200 && (await colourCount(page, "#bars")) > 20);
  assert.equal(page.workers().length, 1);
  assert.deepEqual(["starter_bg.wasm", "worker_bg.wasm"].map((name) => requests.some((url) => url.includes(name))), [true, false]);
  assert.deepEqual([requests.filter((url) => !url.startsWith(site.address)), errors], [[], []]);
});

test("a click picks the row under it, and the link restores it", async () => {
  const { page } = await site.visit();
  await ready(page);
  const { width } = await page.locator("#map").boundingBox();
  const samples = [];
  for (const [x, y] of [[0.2, 0.8], [0.9, 0.1]]) {
    await page.click("#map", { position: { x: x * width, y: y * width } });
    samples.push((await shownResult(page)).explanations[0].sample);
  }
  assert.ok(samples[0].every((value) => value < 0) && samples[1].every((value) => value > 0), `${samples}`);
  const restored = await site.visit(new URL(page.url()).hash);
  assert.deepEqual((await shownResult(restored.page)).explanations[0].sample, samples[1]);
});

test("dragging the sample explains the point under the pointer", async () => {
  const { page } = await site.visit();
  const before = (await shownResult(page)).explanations[0].sample;
  const handle = await page.locator("#handle").boundingBox();
  const [x, y] = [handle.x + handle.width / 2, handle.y + handle.height / 2];
  await page.mouse.move(x, y);
  await page.mouse.down();
  await page.mouse.move(x, y - 150, { steps: 5 });
  await page.mouse.up();
  const { sample, baseline_score } = (await shownResult(page)).explanations[0];
  assert.ok(Math.abs(sample[0] - before[0]) < 0.05 && sample[1] > before[1] + 2, `${before} became ${sample}`);
  assert.ok(Math.abs(baseline_score - 0.5) < 1e-4);
  assert.match(await page.textContent("#row-title"), /^The point/);
  assert.ok(Math.abs((await page.locator("#handle").boundingBox()).y - (handle.y - 150)) < 2);
});

for (const [dataset, baseline] of [["spiral", "optimal"], ["three", "nearest"], ["cancer", "optimal"], ["cancer", "mean"]]) {
  test(`it agrees with the native build on ${dataset} from the ${baseline} baseline`, async () => {
    const { page } = await site.visit(`#dataset=${dataset}&seed=3&baseline=${baseline}&row=11`);
    const result = await shownResult(page);
    await download(page, "#save-model", "page.safetensors");
    assertAgrees(result.explanations[0], nativeRow(`--data ${dataset} --seed 3 --baseline ${baseline} --rows 11 --model page.safetensors`));
  });
}

test("changing a control drops the running job", async () => {
  // Every message from the worker is recorded on its way to the page.
  const record = (page) =>
    page.addInitScript(() => {
      window.heard = [];
      window.Worker = class extends Worker {
        constructor(...parameters) {
          super(...parameters);
          this.addEventListener("message", ({ data }) => data.Job && window.heard.push(data.Job));
        }
      };
    });
  const { page } = await site.visit("#dataset=spiral", {}, record);
  await page.waitForFunction(() => {
    if (document.getElementById("status").textContent !== "Training…") return false;
    const control = document.getElementById("dataset");
    control.value = "cancer";
    return control.dispatchEvent(new Event("change"));
  });
  await ready(page);
  assert.match(await page.textContent("#summary"), /benign|malignant/);
  const finished = await page.evaluate(() => window.heard.filter(({ event }) => event.Done).map(({ job }) => job));
  assert.deepEqual(finished, [2]);
});

test("a link's invalid values give notices and the defaults", async () => {
  const { page } = await site.visit("#dataset=<b>moons&seed=-4&baseline=zero");
  await ready(page);
  assert.match(await page.textContent("#notices"), /"<b>moons" is not available.*seed "-4"/);
  assert.equal(new URL(page.url()).hash, "#baseline=zero");
});

test("a dropped table is read, a gap in it is named, and its text stays text", async () => {
  const rows = Array.from({ length: 90 }, (_, row) => {
    const dose = (row * 37) % 50;
    return `${row === 4 ? "" : `${dose},5`};${row % 3 ? "no" : "yes"};${row % 7};${dose > 24 ? "ill" : "well"}`;
  });
  writeFileSync(path("lab.csv"), `Trial 7;;;\n<img src=x> dose;smoker;visit;Diagnosis\n${rows.join("\n")}\n`);
  const { page, requests } = await site.visit();
  await drop(page, path("lab.csv"));
  assert.equal(await settled(page), "error");
  assert.match(await page.textContent("#error"), /row 4 \(line 7\), column "<img src=x> dose": the value is missing.*Drop the row/);
  await page.selectOption("#missing", "drop");
  const result = await shownResult(page);
  assert.deepEqual([result.columns, result.classes], [["<img src=x> dose", "smoker", "visit"], ["ill", "well"]]);
  assert.match(await page.textContent("#sentences"), /<img src=x> dose is/);
  assert.equal(await page.locator("img").count(), 0);
  assert.equal((await download(page, "#save-csv", "all.csv")).trim().split("\n").length, 1 + 89 * 3);
  assert.match(await download(page, "#save-report", "report.html"), /Which features matter/);
  assert.ok(requests.every((url) => url.startsWith(site.address) || url.startsWith("blob:")));

  await page.goto(`file://${path("report.html")}`);
  const [figure] = await Promise.all([page.waitForEvent("download"), page.click("figure button")]);
  assert.match(readFileSync(await figure.path(), "utf8"), /^<svg xmlns=/);
});

test("a dropped ONNX model asks for its side file, and then agrees with the native build", async () => {
  const model = join(ROOT, "tests/fixtures/onnx/side/model.onnx");
  const rows = Array.from({ length: 60 }, (_, row) => [3, 7, 11, 13].map((step) => ((row * step) % 17) - 8).join(","));
  writeFileSync(path("wide.csv"), `a,b,c,d\n${rows.join("\n")}\n`);
  const { page } = await site.visit();
  await drop(page, model, path("wide.csv"));
  assert.equal(await settled(page), "error");
  assert.match(await page.textContent("#error"), /keeps its weights in "model\.onnx\.data"/);
  await drop(page, `${model}.data`);
  await ready(page);
  await page.selectOption("#baseline", "zero");
  await type(page, "#row", "5");
  assertAgrees((await shownResult(page)).explanations[0], nativeRow(`--data wide.csv --model ${model} --baseline zero --rows 5`));
});

test("a folder of images is learnt and shown as heat maps", async () => {
  const { page } = await site.visit();
  const pictures = await page.evaluate(() =>
    Array.from({ length: 24 }, (_, index) => {
      const canvas = Object.assign(document.createElement("canvas"), { width: 6, height: 6 });
      const context = canvas.getContext("2d");
      context.fillRect(0, 0, 6, 6);
      context.fillStyle = `rgb(255 255 255 / ${50 + index}%)`;
      context.fillRect(index % 2 ? 0 : 3, index % 5, 3, 2);
      return canvas.toDataURL().split(",")[1];
    }),
  );
  pictures.forEach((picture, index) => {
    const folder = path(`scans/${index % 2 ? "left" : "right"}`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${index}.png`), Buffer.from(picture, "base64"));
  });
  await page.setInputFiles("#open-folder", path("scans"));
  await page.waitForFunction(() => document.getElementById("dataset").value === "scans");
  const result = await shownResult(page);
  assert.deepEqual([result.shape, result.classes], [[1, 6, 6], ["left", "right"]]);
  assert.ok(!(await page.isVisible("#map")) && (await colourCount(page, "#bars")) > 30);
});

test("a worker that cannot load gives a message, and the next change starts another", async () => {
  const { page } = await site.visit("", {}, (page) => page.context().route(/starter_bg/, (route) => route.abort(), { times: 1 }));
  assert.equal(await settled(page), "error");
  await page.selectOption("#baseline", "mean");
  await ready(page);
});

test("it fits a phone", async () => {
  const { page } = await site.visit("#dataset=cancer", { viewport: { width: 360, height: 740 }, deviceScaleFactor: 3 });
  await ready(page);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  assert.ok(await page.$eval("#map", (canvas) => canvas.width === 3 * canvas.clientWidth));
});
