// A dropped scan and a small model: three slices that follow a click, and a map to save.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { gunzipSync, gzipSync } from "node:zlib";
import { assertAgrees, download, drop, nativeRow, path, picture, ready, saved, shownRow, site, type } from "./actions.js";
import { ROOT, settled } from "./site.js";

const MODEL = join(ROOT, "tests/fixtures/layers/sfcn.opset17.onnx");
const [I, J, K] = [5, 9, 6];
const HEADER = 352;

/** A cube of 90 mm, so that each slice is a square. Its first axis runs to the right, or with -1 to the left. */
function scan(name, direction = 1, seed = 1) {
  const file = Buffer.alloc(HEADER + 4 * I * J * K);
  const shorts = (at, values) => values.forEach((value, index) => file.writeInt16LE(value, at + 2 * index));
  const floats = (at, values) => values.forEach((value, index) => file.writeFloatLE(value, at + 4 * index));
  file.writeInt32LE(348);
  shorts(40, [3, I, J, K, 1, 1, 1, 1]);
  shorts(70, [16, 32]);
  floats(76, [1, 18, 10, 15]);
  floats(108, [HEADER]);
  shorts(254, [2]);
  floats(280, [18 * direction, 0, 0, -36 * direction, 0, 10, 0, -40, 0, 0, 15, -30]);
  file.write("n+1", 344);
  floats(HEADER, Array.from({ length: I * J * K }, (_, voxel) => Math.sin(seed * voxel ** 2)));
  mkdirSync(dirname(path(name)), { recursive: true });
  writeFileSync(path(name), gzipSync(file));
  return path(name);
}

/** Clicks one of the three slices, at shares of it from its top left, and gives the place that the figure then names. */
async function clickSlice(page, view, across, down) {
  const [{ width }, gap, title] = [await page.locator("#bars").boundingBox(), 4, 18];
  const side = Math.min((width - 2 * gap) / 3, 300);
  const x = width / 2 + (view - 1) * (side + gap) + (across - 0.5) * side;
  const before = await picture(page, "#bars");
  await page.click("#bars", { position: { x, y: title + down * side } });
  await page.waitForFunction((old) => document.getElementById("bars").toDataURL() !== old, before);
  await ready(page);
  const [, place, value] = (await page.getAttribute("#bars", "aria-description")).replaceAll("−", "-").match(/\((.*)\) mm: attribution (.*)/);
  return { place: place.split(", ").map(Number), value: Number(value) };
}

/** Of a line across the three slices, clear of the letters and the key. */
function shadesInSlices(page) {
  return page.$eval("#bars", (canvas) => new Set(new Uint32Array(canvas.getContext("2d").getImageData(0, canvas.height / 8, canvas.width, 1).data.buffer)).size);
}

for (const [handedness, direction] of [["right", 1], ["left", -1]]) {
  test(`the slices of a ${handedness}-handed scan follow a click, and its map is saved on its grid`, async () => {
    const { page, errors } = await site.visit("#baseline=zero");
    await drop(page, scan("head.nii.gz", direction), MODEL);
    const shown = await shownRow(page);
    assertAgrees(shown, nativeRow(`--data head.nii.gz --model ${MODEL} --baseline zero --steps 32`));
    assert.ok((await shadesInSlices(page)) >= J + 2 * I);

    // The top left of the view from above is the subject's left front.
    assert.deepEqual((await clickSlice(page, 2, 0.1, 0.05)).place.slice(0, 2), [-36, 40]);
    const { place, value } = await clickSlice(page, 1, 0.28, 0.25);
    assert.deepEqual(place, [-36, -20, 30]);
    const [i, j, k] = [direction > 0 ? 0 : I - 1, 2, 4];
    const wanted = shown.attributions[(i * J + j) * K + k];
    assert.ok(wanted !== 0 && Math.abs(value / wanted - 1) < 0.01, `${value} against ${wanted}`);

    await type(page, "#pixel", "0");
    await ready(page);
    assert.match(await page.getAttribute("#bars", "aria-description"), /36, .40, .30\) mm/);

    assert.equal((await saved(page, "#save-map")).suggestedFilename(), "head_attributions.nii.gz");
    await download(page, "#save-map", "map.nii.gz");
    const [map, source] = ["map.nii.gz", "head.nii.gz"].map((name) => gunzipSync(readFileSync(path(name))));
    assert.deepEqual(map.subarray(252, 328), source.subarray(252, 328));
    assert.equal(map.readFloatLE(HEADER + 4 * ((k * J + j) * I + i)), Math.fround(wanted));
    assert.deepEqual(errors, []);
  });
}

test("a folder of scans is one data set without its mask, and a scan that is cut short is refused by name", async () => {
  ["a", "b", "c", "brain_mask"].forEach((name, index) => scan(`cohort/${name}.nii.gz`, 1, index + 1));
  const { page } = await site.visit("#baseline=mean");
  await drop(page, path("cohort"), MODEL);
  assert.match((await shownRow(page)).id, /^[abc]\.nii\.gz$/);
  assert.match(await page.textContent("#notes"), /Read 3 scans of 5 × 9 × 6 voxels/);
  assert.match(await page.textContent("#notices"), /Left out.*brain_mask/);

  writeFileSync(path("short.nii"), gunzipSync(readFileSync(path("cohort/a.nii.gz"))).subarray(0, 1000));
  await drop(page, path("short.nii"));
  assert.equal(await settled(page), "error");
  assert.match(await page.textContent("#error"), /short\.nii.*cut short/);
});
