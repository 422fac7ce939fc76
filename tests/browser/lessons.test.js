import assert from "node:assert/strict";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { colourCount, download, drop, path, ready, shownResult, shownRow, site, sum, unfold } from "./actions.js";
import { ROOT } from "./site.js";

const STILL = { reducedMotion: "reduce" };
const near = (found, wanted) => wanted.every((value, index) => Math.abs(found[index] - value) < 1e-3);

const share = ({ attributions }, isIn) => sum(attributions.filter((_, index) => isIn(index)).map(Math.abs)) / sum(attributions.map(Math.abs));
const inTag = (row) => share(row, (pixel) => [pixel % 24, Math.floor(pixel / 24)].every((place) => place >= 1 && place <= 3));
const onWaves = (row) => share(row, (step) => Math.abs(((step + 300 - row.sample.indexOf(Math.max(...row.sample))) % 100) - 15) <= 10);

/** The eight letters with the largest attributions, in their order. */
function spelt({ sample, attributions }) {
  const letters = Array.from({ length: 80 }, (_, place) => [0, 1, 2, 3].map((letter) => 80 * letter + place));
  const sizes = letters.map((features) => sum(features.map((feature) => attributions[feature])));
  const least = sizes.toSorted((a, b) => b - a)[7];
  return letters.filter((_, place) => sizes[place] >= least).map((features) => "ACGT"[features.findIndex((own) => sample[own])]).join("");
}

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
  images: {
    1: ({ negative_share, baseline_score }) => negative_share < 0.01 && near([baseline_score], [0.5]),
    3: ({ negative_share, baseline }) => negative_share > 0.3 && baseline.every((value) => value === 0),
  },
  digits: {
    1: ({ target, against, attributions, sample }) => target === 4 && against === 9 && attributions.every((value, pixel) => sample[pixel] > 0 || value === 0),
    2: ({ delta, baseline_score }) => near([baseline_score], [0.5]) && delta.filter((value) => value !== 0).length > 200 && Math.max(...delta.map(Math.abs)) < 0.6,
    3: ({ attributions, delta }) => {
      const [missing, atTop] = [28, 12].map((lines) => sum(attributions.filter((_, pixel) => pixel < 28 * lines && delta[pixel] < 0)));
      return missing > 0.5 * sum(attributions) && atTop > 0.75 * missing;
    },
  },
  axioms: {
    1: ({ attributions }) => near(attributions, [2 / 3, 1 / 3]),
    2: ({ attributions, score }) => near([...attributions, score], [0, 0, 1]),
    3: ({ attributions, score }) => near([...attributions, score], [0, 0, 1]),
    4: ({ attributions }) => near([sum(attributions)], [1]) && attributions[0] > 0.8,
  },
  // The columns 0, 3, 4 and 10 are age, ejection fraction, creatinine and smoking.
  reasons: {
    2: ({ sample, column_attributions: columns }) => sample[0] === 66 && sample[5] === 2.5 && columns[0] > 0.15 * sum(columns),
    3: ({ column_attributions: columns, baseline_score, sample }) => baseline_score > 0.99 && sample[8] === 138 && columns.every((own) => Math.abs(own) <= -columns[7]),
    4: ({ column_attributions: columns, column_opposing: opposing }) => Math.abs(columns[4] / sum(columns) - 0.39) < 0.05 && columns[0] < 0.04 * sum(columns) && opposing[10] < 0,
    5: ({ column_attributions: columns, reference }) => reference.point[5] > 1.4 && columns[4] < 0.34 * sum(columns),
    6: ({ column_attributions: columns }) => columns[10] < -0.03,
  },
  cheat: { 2: (row) => inTag(row) < 0.05, 3: (row) => inTag(row) > 0.7, 4: (row) => inTag(row) === 0 },
  heartbeats: { 1: (row) => onWaves(row) > 0.5, 2: (row) => onWaves(row) < 0.5 },
  motif: { 1: (row) => spelt(row) === "TGACGTCA", 2: (row) => spelt(row) === "TGACGTCA" },
  diagnosis: { 1: ({ negative_share }) => negative_share < 0.01, 3: ({ negative_share }) => negative_share > 0.1 },
};

for (const file of readdirSync(join(ROOT, "www/lessons")).filter((name) => name.endsWith(".json"))) {
  const name = file.replace(".json", "");
  test(`every step of the lesson ${name} shows what it speaks of`, async () => {
    const { steps } = JSON.parse(readFileSync(join(ROOT, "www/lessons", file)));
    const { page, errors } = await site.visit("", STILL);
    await page.selectOption("#lesson", name);
    for (const [index, { title, view, controls = [] }] of steps.entries()) {
      await ready(page);
      assert.deepEqual([await page.textContent("#lesson-title"), await page.textContent("#notices"), errors], [title, "", []]);
      assert.equal(new URL(page.url()).hash, `#lesson=${name}${index ? `&step=${index + 1}` : ""}`);
      assert.ok(view?.includes("quiz") || (await colourCount(page, ["images", "digits", "cheat", "heartbeats", "motif"].includes(name) ? "#bars" : "#map")) > 100);
      for (const id of controls) assert.ok(await page.isVisible(`#lesson-panel #${id}`), `step ${index + 1}: ${id}`);
      const claim = CLAIMS[name][index + 1];
      const row = claim && (await shownRow(page));
      assert.ok(!claim || claim(row), `step ${index + 1}: ${JSON.stringify(row)?.slice(0, 900)}`);
      await page.click("#next-step");
    }
    await ready(page);
    assert.notEqual(await page.inputValue("#lesson"), name);
  });
}

test("with the list of lessons hidden, a lesson leads to no other", async () => {
  const { page } = await site.visit("#lesson=baseline&step=4&hide=lessons");
  await ready(page);
  await page.click("#next-step");
  await ready(page);
  assert.equal(new URL(page.url()).hash, "#lesson=baseline&hide=lessons");
});

test("a patient's reasons are held back until the student has guessed, and then stand beside the truth", async () => {
  const { page } = await site.visit("#lesson=reasons");
  await ready(page);
  assert.match(await page.textContent("#quiz-table"), /creatinine2\.5[\d.]+ to 1\.\d/);
  assert.ok(!(await page.isVisible("#bars")));
  await page.selectOption("#guess", "sodium");
  assert.match(await page.textContent("#verdict"), /You guessed sodium\. The true main reason is creatinine\. “Optimal” blames \w+ most/);
  await page.goto(`${site.address}#lesson=reasons&step=3`);
  await ready(page);
  assert.match(await page.textContent("#verdict"), /“Zero” gives its longest bar to sodium/);
  await page.goto(`${site.address}#lesson=reasons&step=4`);
  await ready(page);
  assert.match(await page.textContent("#verdict"), /“Contrast” finds it/);
  await page.click("#bars-figure >> text=Table");
  // The simulation gives creatinine the term 1.8 × (value − 1.1), less its mean over the cohort of about 0.16.
  const [name, , effect] = await page.$$eval("#bars-table tr:nth-child(2) > *", (cells) => cells.map((cell) => cell.textContent));
  assert.ok(name === "creatinine" && Math.abs(effect - (1.8 * 1.4 - 0.16)) < 0.05, `${name} ${effect}`);
  await page.goto(`${site.address}#dataset=cohort&quiz=on&row=5`);
  await ready(page);
  assert.ok((await page.isVisible("#guess")) && !(await page.isVisible("#bars")));
});

function writeLesson(...views) {
  writeFileSync(path("doses.csv"), `dose,age,kind\n${Array.from({ length: 40 }, (_, row) => `${row},${row % 5},${+(row > 20)}`).join("\n")}`);
  writeFileSync(path("own.json"), JSON.stringify({ format: 1, title: "Own", steps: views.map((view) => ({ title: view, text: "Look.", view })) }));
}

test("each step of a dropped lesson shows the data that it names, in the saved file too", async () => {
  writeLesson("dataset=spiral", "data=doses.csv");
  const { page } = await site.visit();
  await drop(page, path("own.json"), path("doses.csv"));
  await ready(page);
  await download(page, "#save-single-file", "course.html");
  for (const tab of [page, (await site.visit(pathToFileURL(path("course.html")).href)).page]) {
    assert.equal((await shownResult(tab)).settings.request.data.name, "spiral");
    await tab.click("#next-step");
    assert.deepEqual((await shownResult(tab)).features, ["dose", "age"]);
  }
});

test("a teacher can copy the view of their own data into a lesson", async () => {
  writeLesson("");
  const { page } = await site.visit("#baseline=mean");
  await drop(page, path("doses.csv"));
  await ready(page);
  await page.click("#next-row");
  const wanted = await shownRow(page);
  writeLesson(await page.inputValue("#share-view"));
  const student = (await site.visit()).page;
  await drop(student, path("own.json"), path("doses.csv"));
  assert.deepEqual(await shownRow(student), wanted);
});

test("a later step undoes an earlier one's theme and hidden parts, and Share keeps its ticks", async () => {
  writeLesson("theme=dark&hide=words", "row=3");
  const { page } = await site.visit();
  await drop(page, path("own.json"));
  await ready(page);
  const looks = async () => [await page.getAttribute("html", "data-theme"), await page.isVisible("#sentences")];
  assert.deepEqual(await looks(), ["dark", false]);
  await unfold(page);
  await page.check("#parts [value=save]");
  for (const [button, wanted] of [["#next-step", ["", true]], ["#previous-step", ["dark", false]]]) {
    await page.click(button);
    await ready(page);
    assert.deepEqual([await looks(), await page.isChecked("#parts [value=save]")], [wanted, true]);
  }
});
