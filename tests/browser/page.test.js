import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertAgrees, colourCount, download, drop, nativeRow, path, ready, shownResult, shownRow, site, type, unfold } from "./actions.js";
import { FOR_RELEASE, ROOT, settled } from "./site.js";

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
  assert.equal(finished.length, 1);
});

test("a table that is dropped in a built-in lesson leaves the lesson and its settings behind", async () => {
  writeFileSync(path("own.csv"), `a,b,c,label\n${Array.from({ length: 60 }, (_, row) => `${row},${row % 7},${row % 5},${+(row > 30)}`).join("\n")}`);
  const { page } = await site.visit("#lesson=axioms");
  await ready(page);
  await drop(page, path("own.csv"));
  const { features, score } = await shownResult(page);
  assert.deepEqual([features, score], [["a", "b", "c"], "probability"]);
  assert.deepEqual(await Promise.all(["#lesson-panel", "#model", "#label"].map((id) => page.isVisible(id))), [false, false, true]);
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
  assert.match(await page.textContent("#sentences"), /<img src=x> dose 32\.5, against/);
  assert.equal(await page.locator("img").count(), 0);
  assert.equal((await download(page, "#save-csv", "all.csv")).trim().split("\n").length, 1 + 89 * 3);
  assert.match(await download(page, "#save-report", "report.html"), /Which columns matter/);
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

test("a worker that dies in a job is restarted with the files and the settings", async () => {
  writeFileSync(path("kept.csv"), `a,b,label\n${Array.from({ length: 60 }, (_, row) => `${row},${row % 7},${+(row > 30)}`).join("\n")}`);
  const { page } = await site.visit();
  await drop(page, path("kept.csv"));
  await ready(page);
  await page.selectOption("#baseline", "mean");
  const before = await shownRow(page);
  // Running out of memory is a trap like this one.
  await page.workers().at(-1).evaluate(() => {
    self.postMessage = () => {
      throw new WebAssembly.RuntimeError("unreachable");
    };
  });
  await page.selectOption("#score", "logit");
  assert.equal(await settled(page), "error");
  assert.match(await page.textContent("#error"), /ran out of memory.*kept/);
  await page.click("#restart");
  const after = await shownRow(page);
  assert.deepEqual([after.sample, after.baseline], [before.sample, before.baseline]);
  assert.ok(Math.abs(1 / (1 + Math.exp(-after.score)) - before.score) < 1e-6);
});

test("training the paper's CNN tells the time left, and Stop ends it", async () => {
  const { page } = await site.visit("#dataset=brain&cnn=paper");
  await page.waitForFunction(() => /about \d.* left/.test(document.getElementById("time-left").textContent), null, { timeout: 120_000 });
  assert.equal(await page.textContent("#status"), "Training…");
  await page.click("#stop");
  assert.deepEqual([await settled(page), await page.textContent("#error")], ["error", "Stopped."]);
  await unfold(page);
  await page.selectOption("#cnn", "pretrained");
  await ready(page);
  assert.match(await page.textContent("#notes"), /Accuracy 0\.9[5-9]/);
});

test("the command that the page shows gives the page's numbers", async () => {
  const dragged = "#noise=1.5&seed=2&point=-2.5,0.9&baseline-point=2,-1&method=path&via-point=0,3&score=logit&threshold=0.4";
  for (const view of [dragged, "#baseline=nearest&count=20&row=3"]) {
    const { page } = await site.visit(view);
    const shown = await shownRow(page);
    await download(page, "#save-model", "footpoint.safetensors");
    const command = await page.textContent("#command");
    assertAgrees(shown, nativeRow(`${command.replace("footpoint explain ", "")} --model footpoint.safetensors`));
  }
});

test("a comparison fills its table, and a link restores it", FOR_RELEASE, async () => {
  const { page } = await site.visit("#dataset=cancer");
  await ready(page);
  await page.click("#compare-baselines");
  await ready(page);
  const table = await page.textContent("#comparison-table");
  assert.match(table, /neutrality.*Optimal0\.00.*Nearest boundary sample.*Zero/);
  assert.ok((await colourCount(page, "#deletion")) > 50);
  const restored = await site.visit(new URL(page.url()).hash);
  await ready(restored.page);
  assert.equal(await restored.page.textContent("#comparison-table"), table);
  await page.click("#compare-methods");
  await ready(page);
  assert.match(await download(page, "#save-comparison", "comparison.html"), /<h1>Comparison.*deeplift/s);
});

test("a comparison shows its rows as they come, with its Stop beside the button, and ends with advice", async () => {
  const { page } = await site.visit("#dataset=brain&versus=none&baseline=mean");
  await ready(page);
  await page.click("#compare-baselines");
  await page.waitForSelector("#comparison-table td", { timeout: 120_000 });
  assert.deepEqual([await page.getAttribute("body", "data-state"), await page.isVisible("#questions #stop")], ["busy", true]);
  await page.click("#stop");
  await ready(page);
  assert.ok(!(await page.isVisible("#comparison")));

  await page.goto(`${site.address}#compare=baselines`);
  await ready(page);
  assert.doesNotMatch(await page.textContent("#comparison-table"), /randomized/);
  assert.match(await page.textContent("#comparison"), /neutrality: how far.*Advice: choose the question/s);
  await page.click("#check-axioms");
  await ready(page);
  assert.match(await page.textContent("#comparison"), /completeness: the attributions add up.*Advice:.*Integrated Gradients/is);
});
