// Times the built site in Chromium. The argument is a folder with the paper's CNN, ResNet-18 and their images.
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { gzipSync } from "node:zlib";
import { SITE, openSite, settled } from "../tests/browser/site.js";

const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.round(share * (values.length - 1))];

/** Notes the time of each pointer move, of each early prediction and sketch, and of each finished drawing. */
function watch(page) {
  return page.addInitScript(() => {
    window.times = { moved: [], predicted: [], sketched: [], ready: [] };
    window.Worker = class extends Worker {
      constructor(...settings) {
        super(...settings);
        this.addEventListener("message", ({ data }) => {
          const early = data.Job?.event.EarlyResult;
          if (early?.Prediction || early?.Sketch) window.times[early.Sketch ? "sketched" : "predicted"].push(performance.now());
        });
      }
    };
    addEventListener("pointermove", () => window.times.moved.push(performance.now()), true);
    const note = () => document.body.dataset.state === "ready" && window.times.ready.push(performance.now());
    new MutationObserver(note).observe(document, { subtree: true, attributeFilter: ["data-state"] });
  });
}

async function opening(site) {
  const [times, fetched] = [[], new Set(["index.html"])];
  for (let visit = 0; visit < 5; visit++) {
    const { page, requests } = await site.visit("", {}, watch);
    await settled(page);
    requests.filter((url) => url !== site.address).forEach((url) => fetched.add(basename(new URL(url).pathname)));
    times.push(await page.evaluate(() => window.times.ready[0]));
    await page.context().close();
  }
  console.log(`Browser, opening to the first explanation, with an empty cache: median ${quantile(times, 0.5).toFixed(0)} ms`);
  const bytes = [...fetched].reduce((sum, name) => sum + gzipSync(readFileSync(join(SITE, name))).length, 0);
  console.log(`Browser, bytes before the first explanation, gzipped: ${(bytes / 1e6).toFixed(2)} MB in ${fetched.size} files`);
}

async function dragging(site) {
  const { page } = await site.visit("#dataset=spiral", {}, watch);
  await settled(page);
  const [handle, map] = [await page.locator("#sample-handle").boundingBox(), await page.locator("#map").boundingBox()];
  await page.mouse.move(handle.x + handle.width / 2, handle.y + handle.height / 2);
  await page.mouse.down();
  const times = [];
  for (let step = 0; step < 100; step++) {
    await page.mouse.move(map.x + map.width * (0.25 + step / 200), map.y + map.width * 0.4);
    await settled(page);
    times.push(await page.evaluate(() => window.times.ready.at(-1) - window.times.moved.at(-1)));
  }
  const [median, slow] = [0.5, 0.95].map((share) => quantile(times, share).toFixed(1));
  console.log(`Browser, moving a sample to its redrawn explanation: median ${median} ms, 95th percentile ${slow} ms`);
  await page.context().close();
}

/** The pen is lifted in the middle of a job, as it is in real drawing. */
async function drawing(site) {
  const { page } = await site.visit("#dataset=digits", {}, watch);
  await settled(page);
  const { x, y, width } = await page.locator("#pad").boundingBox();
  const times = [];
  for (let digit = 0; digit < 30; digit++) {
    await page.mouse.move(x + 0.25 * width, y + 0.2 * width);
    await page.mouse.down();
    await page.mouse.move(x + (0.6 + digit / 150) * width, y + 0.2 * width, { steps: 10 });
    await page.mouse.move(x + (0.3 + digit / 100) * width, y + 0.85 * width, { steps: 10 });
    await page.mouse.up();
    await settled(page);
    times.push(await page.evaluate(() => ["predicted", "ready"].map((key) => window.times[key].at(-1) - window.times.moved.at(-1))));
    await page.click("#clear-drawing");
    await settled(page);
  }
  ["prediction", "contrast map"].forEach((name, index) => {
    const [median, slow] = [0.5, 0.95].map((share) => quantile(times.map((pair) => pair[index]), share).toFixed(0));
    console.log(`Browser, the end of a stroke to its ${name}: median ${median} ms, 95th percentile ${slow} ms`);
  });
  await page.context().close();
}

async function changing(site) {
  const { page } = await site.visit("#dataset=cohort&row=4", {}, watch);
  await settled(page);
  const times = [];
  for (let step = 0; step < 30; step++) {
    const start = await page.$eval('#values [data-column="age"]', (slider, age) => {
      Object.assign(slider, { value: age }).dispatchEvent(new Event("input", { bubbles: true }));
      return performance.now();
    }, 50 + step);
    await settled(page);
    times.push((await page.evaluate(() => window.times.ready.at(-1))) - start);
  }
  console.log(`Browser, a changed value to its explanation: median ${quantile(times, 0.5).toFixed(0)} ms`);
  await page.context().close();
}

async function photo(site, folder) {
  for (let visit = 0; visit < 2; visit++) {
    const { page } = await site.visit("", {}, watch);
    await settled(page);
    const start = await page.evaluate(() => performance.now());
    await page.setInputFiles("#open-files", ["resnet.onnx", "resnet.onnx.data", "photo.png"].map((name) => join(folder, name)));
    await page.waitForFunction(() => window.times.sketched.length && window.times.ready.at(-1) > window.times.sketched.at(-1), null, { polling: 500 });
    const ends = await page.evaluate(() => ["predicted", "sketched", "ready"].map((key) => window.times[key].at(-1)));
    const [named, sketched, ended] = ends.map((end) => ((end - start) / 1000).toFixed(1));
    console.log(`Browser, a photo in ResNet-18: its class after ${named} s, a first map after ${sketched}, and the end after ${ended}`);
    await page.context().close();
  }
}

/** Asks a worker of its own for one row with 64 nodes, once the model is loaded. */
async function gradient(site, folder) {
  const { page } = await site.visit();
  await settled(page);
  await page.evaluate(() => document.body.append(Object.assign(document.createElement("input"), { id: "timed", type: "file", multiple: true })));
  await page.setInputFiles("#timed", ["cnn.onnx", "cnn.onnx.data", "images.npy"].map((name) => join(folder, name)));
  const times = await page.evaluate(async () => {
    const worker = new Worker("worker_loader.js");
    const until = (isLast) => new Promise((resolve) => (worker.onmessage = ({ data }) => isLast(data) && resolve(data)));
    await until((data) => data.Ready);
    worker.postMessage({ AddFiles: [...document.getElementById("timed").files].map((file) => ({ path: file.name, file })) });
    const task = { explain: { baseline: "mean", steps: 64, rows: [{ start: 0, end: 0 }] } };
    const request = { seed: 0, data: { name: "images.npy", options: {} }, model: { file: "cnn.onnx" }, task };
    const times = [];
    for (let job = 0; job < 4; job++) {
      const start = performance.now();
      worker.postMessage({ Run: { job, request } });
      const { Job } = await until(({ Job }) => Job.event.Done || Job.event.Failed);
      if (Job.event.Failed) throw new Error(Job.event.Failed);
      times.push((performance.now() - start) / 64);
    }
    return times.slice(1);
  });
  console.log(`Browser, one gradient of the paper's CNN: median ${quantile(times, 0.5).toFixed(1)} ms`);
}

/** The longest stretches for which the page's own thread is busy: while a job runs, and otherwise, as when it draws a result. */
function watchThread(page) {
  return page.addInitScript(() => {
    let [last, isInJob, wasInJob] = [undefined, false, false];
    window.thread = { inJob: 0, otherwise: 0, firstDrawn: undefined };
    const beat = () => {
      const [now, kind] = [performance.now(), wasInJob && isInJob ? "inJob" : "otherwise"];
      window.thread[kind] = Math.max(window.thread[kind], now - (last ?? now));
      if (document.querySelector("#bars-figure:not([hidden]), #replay:not([hidden])")) window.thread.firstDrawn ??= now;
      [last, wasInJob] = [now, isInJob];
      setTimeout(beat);
    };
    addEventListener("TrunkApplicationStarted", beat);
    window.Worker = class extends Worker {
      constructor(...settings) {
        super(...settings);
        this.addEventListener("message", ({ data }) => {
          isInJob = Boolean(data.Job) && !data.Job.event.Done;
          wasInJob &&= isInJob;
        });
      }
    };
  });
}

async function blocking(site) {
  for (const view of ["dataset=spiral", "dataset=spiral&play=training", "dataset=three", "dataset=cancer&view=deepview", "dataset=cancer&compare=baselines", "dataset=brain", "dataset=digits"]) {
    const visits = [];
    for (let visit = 0; visit < 3; visit++) {
      const { page } = await site.visit(`#${view}`, {}, watchThread);
      await settled(page);
      visits.push(await page.evaluate(async () => ({ all: performance.now(), ...(await new Promise((resolve) => setTimeout(() => resolve(window.thread), 100))) })));
      await page.context().close();
    }
    const [first, all, inJob, otherwise] = ["firstDrawn", "all", "inJob", "otherwise"].map((key) => quantile(visits.map((visit) => visit[key]), 0.5).toFixed(0));
    console.log(`Browser, ${view}: first drawn after ${first} ms, and all after ${all}; the page's thread was held for ${inJob} ms in a job, and ${otherwise} outside`);
  }
}

const site = await openSite();
await opening(site);
await dragging(site);
await drawing(site);
await changing(site);
await blocking(site);
if (process.argv[2]) await photo(site, process.argv[2]);
if (process.argv[2]) await gradient(site, process.argv[2]);
await site.close();
