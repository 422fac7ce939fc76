import assert from "node:assert/strict";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { download, dragBy, drop, path, ready, shownResult, shownRow, site, type, unfold } from "./actions.js";
import { ROOT, SITE, settled } from "./site.js";

const SINGLE_FILE = join(SITE, "footpoint.html");
const pictures = (page) => page.$$eval("canvas", (all) => all.filter((one) => one.offsetParent).map((one) => one.toDataURL()));
/** The same server under another name is another origin. */
const elsewhere = (name) => `${site.address.replace("127.0.0.1", "localhost")}course-files/${name}`;

const LESSON = { format: 1, title: "Doses </script>", steps: [{ title: "<b>First</b>", text: "Look." }, { title: "Second", text: "Again.", view: "baseline=mean&row=3" }] };
function writeCourse(view) {
  writeFileSync(path("doses.csv"), `x1,x2,kind\n${Array.from({ length: 40 }, (_, row) => `${(row % 7) / 4 - 1},${(row % 5) / 4 - 0.4},${+(row % 7 > 3)}`).join("\n")}`);
  copyFileSync(join(ROOT, "www/lessons/capped.onnx"), path("own.onnx"));
  writeFileSync(path("doses.json"), JSON.stringify({ ...LESSON, view }));
}

test("a link restores the whole view, and Back and Forward retrace it", async () => {
  const { page } = await site.visit("#dataset=spiral&layers=3&regions=on&theme=dark");
  await ready(page);
  const first = await pictures(page);
  await dragBy(page, "#sample-handle", -40, 30);
  await ready(page);
  await dragBy(page, "#baseline-handle", 50, 50);
  await ready(page);
  await page.uncheck("#boundary");
  const last = await pictures(page);
  const restored = await site.visit(page.url());
  await ready(restored.page);
  assert.ok((await pictures(restored.page)).join() === last.join());
  for (const [move, wanted] of [["goBack", first], ["goForward", last]]) {
    for (let times = 0; times < 3; times++) await page[move]();
    await ready(page);
    assert.ok((await pictures(page)).join() === wanted.join(), move);
  }
});

test("a link's invalid values give notices and the defaults", async () => {
  const { page, requests } = await site.visit("#dataset=<b>moons&seed=-4&baseline=zero");
  await ready(page);
  assert.match(await page.textContent("#notices"), /"<b>moons" is not available.*seed "-4"/);
  assert.equal(new URL(page.url()).hash, "#baseline=zero");
  const wrong = ["row=99999", "target=cat", "fix=x9", "point=1,2,3", "baseline-point=NaN,1", "gamma=7", "paint=abc!", "hide=all", "step=9&lesson=axioms", "lesson=absent.json", "threshold=1", "snap=yes", "colour=red", "dataset=three&point=1,2", "baseline=blur", `data=${elsewhere("d.csv")}`, `lesson=${elsewhere("l.json")}`];
  for (const fragment of wrong) {
    await page.goto(`${site.address}#${fragment}`);
    await ready(page);
    assert.notEqual(await page.textContent("#notices"), "", fragment);
  }
  assert.deepEqual(requests.filter((url) => !url.startsWith(site.address)), []);
});

test("the Share panel asks for the public address, hides parts, and says what a link cannot carry", async () => {
  const { page } = await site.visit("#dataset=three");
  await ready(page);
  await unfold(page);
  assert.match(await page.textContent("#share-cautions"), /works only here/);
  await page.fill("#public-address", "https://example.org/ig/");
  for (const part of ["header", "save"]) await page.check(`#parts [value=${part}]`);
  const link = "https://example.org/ig/#dataset=three&baseline=optimal&hide=header,save";
  assert.deepEqual([await page.inputValue("#share-link"), await page.textContent("#share-cautions")], [link, ""]);
  assert.ok((await page.inputValue("#share-snippet")).startsWith(`<iframe src="${link.replaceAll("&", "&amp;")}"`));
  writeCourse("");
  await drop(page, path("doses.csv"));
  await ready(page);
  assert.match(await page.textContent("#share-cautions"), /cannot carry "doses\.csv"/);
  assert.equal(new URL(page.url()).hash, "");
});

test("several frames of another origin fit their height, and start only when seen", async () => {
  const maker = await site.visit("#baseline=zero&hide=header,notes");
  await ready(maker.page);
  await unfold(maker.page);
  await maker.page.check("#fit-height");
  const snippet = await maker.page.inputValue("#share-snippet");
  const second = snippet.replace("baseline=zero", "dataset=three").replace('loading="lazy"', "");
  writeFileSync(path("course.html"), `<!doctype html>${snippet}<div style="height: 4000px"></div>${second}`);
  const { page } = await site.visit(elsewhere("course.html"));
  const [top, bottom] = await Promise.all((await page.$$("iframe")).map((frame) => frame.contentFrame()));
  await ready(top);
  assert.deepEqual([await top.inputValue("#baseline"), await top.isVisible("h1"), await bottom.isVisible("#result"), page.workers().length], ["zero", false, false, 1]);
  const height = await top.$eval("body", (body) => Math.ceil(body.getBoundingClientRect().height));
  await page.waitForFunction((height) => document.querySelector("iframe").clientHeight === height, height);
  const entries = await page.evaluate(() => history.length);
  await top.selectOption("#baseline", "mean");
  await page.locator("iframe").last().scrollIntoViewIfNeeded();
  await ready(bottom);
  assert.deepEqual([await bottom.inputValue("#dataset"), await page.evaluate(() => history.length)], ["three", entries]);
});

test("the single file runs from a disk, lessons and images included, and asks for nothing", async () => {
  const { page, requests, errors } = await site.visit(`${pathToFileURL(SINGLE_FILE)}#lesson=axioms`, { offline: true });
  assert.deepEqual((await shownRow(page)).attributions.map((value) => value.toFixed(3)), ["0.667", "0.333"]);
  await page.selectOption("#lesson", "images");
  await ready(page);
  assert.deepEqual([requests.filter((url) => !/^(blob:|data:)|footpoint\.html/.test(url)), errors], [[], []]);
});

test("the single file runs in a sandboxed frame", async () => {
  writeFileSync(path("sandbox.html"), `<!doctype html><iframe sandbox="allow-scripts" src="${site.address}footpoint.html#dataset=three" width="900" height="900"></iframe>`);
  const { page, errors } = await site.visit(elsewhere("sandbox.html"));
  const frame = await (await page.$("iframe")).contentFrame();
  await ready(frame);
  await frame.selectOption("#baseline", "mean");
  await ready(frame);
  assert.deepEqual([await frame.evaluate(() => window.origin), errors], ["null", []]);
  assert.doesNotMatch(await frame.textContent("#summary"), /from 0\.500/);
});

test("a hosted copy loads a teacher's data, model and lesson from its own origin", async () => {
  writeCourse("data=course-files/doses.csv&model=course-files/own.onnx&label=kind");
  const { page } = await site.visit("#lesson=course-files/doses.json&step=2");
  const { settings, explanations } = await shownResult(page);
  assert.deepEqual([settings.request.data.name, settings.request.model.file, explanations[0].row], ["doses.csv", "own.onnx", 3]);
  await page.click("#previous-step");
  assert.deepEqual([await page.textContent("#lesson-title"), new URL(page.url()).hash], ["<b>First</b>", "#lesson=course-files/doses.json"]);
  await page.goto(`${site.address}#data=course-files/absent.csv`);
  assert.equal(await settled(page), "error");
  assert.match(await page.textContent("#error"), /absent\.csv" could not be loaded: the server answered 404/);
});

test("a saved single file holds the teacher's data, model and lesson, and no other opened file", async () => {
  writeCourse("data=doses.csv&model=own.onnx&label=kind");
  writeFileSync(path("private.csv"), "secret,label\n1,a\n");
  const { page } = await site.visit();
  await drop(page, path("private.csv"), path("doses.csv"), path("own.onnx"), path("doses.json"));
  await ready(page);
  await page.click("#next-step");
  const wanted = await shownRow(page);
  assert.doesNotMatch(await download(page, "#save-single-file", "saved.html"), /private\.csv/);

  const saved = (await site.visit(pathToFileURL(path("saved.html")).href, { offline: true })).page;
  assert.deepEqual([await shownRow(saved), await saved.textContent("#lesson-title")], [wanted, "Second"]);
  await saved.selectOption("#lesson", "baseline");
  await ready(saved);
  assert.doesNotMatch(await download(saved, "#save-single-file", "again.html"), /doses\.csv/);
  const again = (await site.visit(pathToFileURL(path("again.html")).href, { offline: true })).page;
  await ready(again);
  assert.equal(await again.inputValue("#lesson"), "baseline");
  assert.ok(readFileSync(path("again.html")).length < 1.01 * readFileSync(SINGLE_FILE).length);
});

/** What a single file holds beside the page itself, unpacked. */
const savedIn = (html) => html.slice(html.lastIndexOf("data-saved data-start")).replace(/base64,([^<]*)/g, (_, text) => atob(text));
const PATIENTS = `,x1,SECRET name,x2,record,kind\n${Array.from({ length: 40 }, (_, row) => `SECRET${row},${row % 7},SECRET ${row},${row % 5},R${row},${+(row % 7 > 3)}`).join("\n")}`;

test("a saved single file holds only the columns that are explained, and says which", async () => {
  writeFileSync(path("SECRET.csv"), PATIENTS);
  const { page } = await site.visit();
  await drop(page, path("SECRET.csv"));
  await settled(page);
  await type(page, "#ignore", "SECRET name, record");
  const wanted = await shownRow(page);
  assert.doesNotMatch(savedIn(await download(page, "#save-single-file", "few.html")), /SECRET|R39/);
  assert.equal(await page.textContent("#share-contents"), 'data.csv has 40 rows of the columns "x1", "x2", "kind".');
  const saved = (await site.visit(pathToFileURL(path("few.html")).href, { offline: true })).page;
  assert.deepEqual((await shownRow(saved)).attributions, wanted.attributions);

  await page.selectOption("#id", "record");
  await type(page, "#ignore", "SECRET name");
  await ready(page);
  const withIds = savedIn(await download(page, "#save-single-file", "ids.html"));
  assert.deepEqual([withIds.includes("R39"), withIds.includes("SECRET")], [true, false]);
});

test("Back after a reload asks the server for no dropped file", async () => {
  writeCourse("");
  const { page, requests } = await site.visit();
  await drop(page, path("doses.csv"));
  await ready(page);
  await page.selectOption("#dataset", "spiral");
  await ready(page);
  await page.reload();
  await ready(page);
  await page.goBack();
  await ready(page);
  assert.deepEqual(requests.filter((address) => address.includes("doses")), []);
});

test("a damaged or newer lesson is named, and the page goes on", async () => {
  const { page } = await site.visit();
  for (const [text, cause] of [['{"format": 2, "pages": []}', /newer format, so upgrade/], ['{"format": 1, "title": "x",\n"steps": [{"titel": ""}]}', /titel.*line 2/]]) {
    writeFileSync(path("bad.json"), text);
    await drop(page, path("bad.json"));
    await page.waitForFunction((cause) => cause.test(document.getElementById("notices").textContent), cause);
    await ready(page);
  }
});
