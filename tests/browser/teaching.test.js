// A teacher's lesson shows what the teacher saw.
import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { download, drop, path, ready, shownResult, shownRow, site, table, type, unfold, write } from "./actions.js";
import { settled } from "./site.js";

const doses = (name, id = "who") => table(name, `${id},dose,age,kind`, 40, (row) => `p${row},${row},${row % 5},${+(row > 20)}`);
const lesson = (name, view, ...steps) => write(name, JSON.stringify({ format: 1, title: "Own", view, steps: steps.map((step) => ({ title: "A", text: "Look.", ...step })) }));
const task = async (page) => (await shownResult(page)).settings.request.task.explain;

test("a step's view wins over its lesson's, and a copied one takes nothing from it", async () => {
  const { page } = await site.visit("#row=7");
  await ready(page);
  const [copied, seen] = [await page.inputValue("#share-view"), await shownRow(page)];
  const shared = "dataset=custom&baseline=contrast&score=logit&point=1,1&baseline-point=2,2";
  await drop(page, lesson("own.json", shared, { view: copied }, { view: "row=3&baseline=mean" }));
  assert.deepEqual(await shownRow(page), seen);
  await page.click("#next-step");
  const { rows, baseline, score } = await task(page);
  assert.deepEqual([rows[0].start, baseline, score], [3, "mean", "logit"]);
});

test("a lesson finds the tables in its folder, hosted or dropped, and each has its own id", async () => {
  doses("course/first.csv");
  doses("course/second.csv", "code");
  lesson("course/own.json", "data=first.csv&id=who", {}, { view: "data=second.csv&ignore=code" });
  for (const open of [(page) => page.goto(`${site.address}#lesson=course-files/course/own.json`), (page) => drop(page, path("course"))]) {
    const { page } = await site.visit();
    await open(page);
    await page.waitForSelector("#lesson-panel");
    assert.match((await shownRow(page)).id, /^p\d/);
    await page.click("#next-step");
    assert.deepEqual([(await shownRow(page)).id, await page.inputValue("#dataset")], [undefined, "second.csv"]);
  }
});

test("hidden parts add up, but spare the controls that a step asks for", async () => {
  lesson("parts.json", "", { view: "hide=words&baseline=contrast", controls: ["baseline", "toward", "compare", "point", "data"] });
  const { page } = await site.visit("#lesson=course-files/parts.json&hide=baseline,save");
  await ready(page);
  const ids = ["#sentences", "#save", "#lesson-panel #baseline", "#lesson-panel #toward-kind", "#lesson-panel #check-axioms"];
  assert.deepEqual(await Promise.all(ids.map((id) => page.isVisible(id))), [false, false, true, true, true]);
});

test("a lesson before its table asks for it, and is still saved after its last step", async () => {
  const { page } = await site.visit();
  await drop(page, lesson("late.json", "data=late.csv&id=who", { title: "Only" }));
  await settled(page);
  assert.equal(await page.innerText("#failure[data-asks]"), 'The lesson is open. Now drop "late.csv".');
  await drop(page, doses("late.csv"));
  await ready(page);
  await page.click("text=Finish");
  await ready(page);
  await download(page, "#save-single-file", "late.html");
  const student = (await site.visit(pathToFileURL(path("late.html")).href)).page;
  await ready(student);
  assert.equal(await student.textContent("#lesson-title"), "Only");
});

test("a lesson is made on the page, reordered, tried and saved", async () => {
  const { page } = await site.visit("#dataset=three&baseline=mean&row=2");
  const seen = [];
  for (const [title, change] of [["Built in", async () => {}], ["Mine", () => drop(page, doses("mine.csv")).then(() => settled(page)).then(() => type(page, "#ignore", "who"))]]) {
    await change();
    seen.unshift((await shownRow(page)).attributions);
    await page.click("#add-step");
    await page.keyboard.type(title);
    await page.fill("#draft-steps > :last-child textarea", "<b>Words</b>");
  }
  await page.click("#draft-steps > :last-child >> text=Earlier");
  await page.click("#try-draft");
  await download(page, "#save-draft", "made.json");
  await download(page, "#save-draft-page", "made.html");
  const opens = [async () => page, async () => (await site.visit(pathToFileURL(path("made.html")).href)).page, async () => {
    const other = (await site.visit()).page;
    await drop(other, path("made.json"), path("mine.csv"));
    return other;
  }];
  for (const open of opens) {
    const tab = await open();
    for (const [index, title] of ["Mine", "Built in"].entries()) {
      assert.deepEqual([(await shownRow(tab)).attributions, await tab.textContent("#lesson-title"), await tab.textContent("#lesson-text")], [seen[index], title, "<b>Words</b>"]);
      await unfold(tab);
      await tab.click("#next-step");
    }
  }
});
