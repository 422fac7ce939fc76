// What the page shows follows from its link and its files, whatever it showed before.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { dragBy, drop, middle, path, ready, site, table, type, unfold, write } from "./actions.js";
import { ROOT, settled } from "./site.js";

const STILL = { reducedMotion: "reduce" };
const FILES = [
  table("rare.csv", "dose,age,ward,outcome", 300, (row) => `${(row * 7) % 50},${20 + (row % 61)},${"ab"[row % 2]},${row % 29 ? "well" : "ill"}`),
  table("gaps.csv", "who,x1,x2,sex,fate", 80, (row) => `p${row >> 1},${row === 5 ? "" : (row % 9) / 4 - 1},${(row % 5) / 4},${"fm"[row % 2]},${row % 9 > 4}`),
  table("pairs.csv", "x1,x2", 40, (row) => `${(row % 9) / 4 - 1.1},${(row % 13) / 10 - 0.5}`),
  join(ROOT, "www/lessons/capped.onnx"),
  write("broken.onnx", "not a model"),
];
/** These would train or compare for too long. */
const SLOW = ["brain", "shapes", "heartbeats", "motif", "spiral", "images", "walk", "nearest", "deepview", "expected", "shapley", "training"];
const TEXTS = { row: ["3", "9999"], threshold: ["0.3", "cat=2"], target: ["1", "cat"], fix: ["x1"], pixel: ["9"], ids: ["p2"], ignore: ["who"], seed: ["2"] };

function snapshot(page) {
  return page.evaluate(() => {
    // Notices tell of the last action. An error keeps the last picture of its data, faded, as the way to mend it.
    const passing = `#notices, #share, #draft${document.body.dataset.state === "error" ? ", #result, #log, #stale-note" : ""}`;
    const shown = [...document.querySelectorAll("main *")].filter((one) => one.checkVisibility({ visibilityProperty: true }) && !one.closest(passing));
    const words = (one) => [...one.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE).map((node) => node.data.trim()).join("");
    const choices = (one) => (one.id === "lesson" ? "" : [...(one.options ?? [])].filter((own) => !own.hidden).map((own) => own.text).sort());
    const pixels = (one) => one.toDataURL && [...one.toDataURL()].reduce((hash, letter) => (31 * hash + letter.charCodeAt()) | 0, 0);
    const line = (one) => [one.tagName, one.id, words(one), one.value, one.checked, one.disabled, one.placeholder, choices(one), pixels(one)];
    return shown.map((one) => line(one).filter(Boolean).join(" ")).sort();
  });
}

/** Does one thing that a user could do now, and says what it was. */
async function act(page, pick) {
  const visible = (selector) => page.$$eval(selector, (all) => all.filter((one) => one.checkVisibility() && !one.disabled).map((one) => one.id));
  const choose = async (id) => {
    const values = await page.$$eval(`#${id} option`, (all) => all.filter((one) => !one.hidden).map((one) => one.value));
    const value = pick(values.filter((own) => !SLOW.includes(own)));
    await page.selectOption(`#${id}`, value);
    return `${id}=${value}`;
  };
  const among = async (selector, use) => {
    const id = pick(await visible(selector));
    return id && ((await use(id)) ?? id);
  };
  const press = (id) => page.click(`#${id}`);
  const actions = [
    () => among("#dataset", choose),
    () => among("#dataset, #lesson, #baseline", choose),
    () => among("select[id]:not(#share *, #cnn, #layers, #width)", choose),
    () => among("[type=checkbox][id]:not(#share *)", press),
    () => among("#next-row, #next-step, #clear-drawing, #clear-painting, #undo-changes, #map, #bars, #pad", press),
    () => among("#sample-handle, #baseline-handle, #pad, #morph", (id) => dragBy(page, `#${id}`, 25, 30)),
    () => among(Object.keys(TEXTS).map((id) => `#${id}`).join(), (id) => type(page, `#${id}`, pick(TEXTS[id]))),
    () => among("#values:has(input)", () => page.locator("#values input").first().press("End")),
    async () => {
      const files = [...new Set([pick(FILES), pick(FILES)])];
      await drop(page, ...files);
      return `drop ${files}`;
    },
    async () => {
      await (pick([true, true, false]) ? page.goBack() : page.reload());
      if (!page.url().startsWith(site.address)) await page.goForward();
      return "back or reload";
    },
  ];
  await settled(page);
  await unfold(page);
  return (await pick(actions)()) ?? act(page, pick);
}

// WALKS=100 takes more.
for (let walk = 1; walk <= (process.env.WALKS ?? 6); walk++) {
  test(`after random walk ${walk}, the page equals a fresh one with the same link and files`, async () => {
    let state = 7_919 * walk;
    const pick = (items) => items[Math.floor(((state = (state * 48_271) % 2_147_483_647) / 2_147_483_647) * items.length)];
    const [{ page, errors }, done] = [await site.visit("", STILL), []];
    while (done.length < 9) done.push(await act(page, pick));
    await settled(page);
    // A link that names a model uses it, where a model that is dropped alone waits for its data.
    if (await page.isVisible("#restart")) await page.click("#restart");
    const outcome = await settled(page);
    const link = await page.evaluate(() => history.state.split("#")[1]);
    const names = await page.$$eval("#file-uses select", (all) => all.map((one) => one.dataset.file));
    const fresh = (await site.visit("", STILL)).page;
    if (names.length > 0) await drop(fresh, ...names.map((name) => FILES.find((own) => own.endsWith(name))));
    await settled(fresh);
    await fresh.goto(`${site.address}#${link}&`);
    const [freshOutcome, notices] = [await settled(fresh), await fresh.textContent("#notices")];
    const story = `${done.join("; ")} gave #${link}`;
    assert.deepEqual(errors, [], story);
    // A link's faulty value gives way to the default, with the same error as a notice.
    if (outcome === "error" && notices) return assert.ok(notices.includes(await page.textContent("#error")), `${story}: ${notices}`);
    await Promise.all([page, fresh].map(unfold));
    const [walked, opened] = await Promise.all([page, fresh].map(snapshot));
    const only = (lines, others) => lines.filter((line) => !others.includes(line));
    assert.deepEqual([outcome, only(walked, opened)], [freshOutcome, only(opened, walked)], `${story}: ${only(walked, opened)} against ${only(opened, walked)}`);
  });
}

test("what was about the last data, label or drawing ends with it", async () => {
  const { page } = await site.visit("#dataset=digits&row=4&target=4&morph=9", STILL);
  await ready(page);
  await dragBy(page, "#pad", 0, 60);
  await ready(page);
  assert.deepEqual([await page.inputValue("#why"), await page.inputValue("#morph")], ["", "0"]);
  await drop(page, path("rare.csv"));
  await settled(page);
  await type(page, "#threshold", "ill=0.05");
  await ready(page);
  await page.selectOption("#label", "ward");
  assert.equal(await page.inputValue("#threshold"), "");
  await page.goto(`${site.address}#lesson=diagnosis&view=umap`);
  await ready(page);
  await page.selectOption("#dataset", "painted");
  await ready(page);
  const dots = await page.inputValue("#paint");
  await dragBy(page, "#map", 60, 0);
  assert.deepEqual([await page.isVisible("#lesson-panel"), (await page.inputValue("#paint")) === dots], [false, false]);
});

for (const width of [1280, 1024, 390]) {
  test(`nothing moves during a drag or on a click, ${width} pixels wide`, async () => {
    const { page } = await site.visit("#baseline=contrast&colour=red", { viewport: { width, height: 900 } });
    const tops = () => page.$$eval("#open-files, #map, #bars", (all) => all.map((one) => Math.round(one.getBoundingClientRect().top + scrollY)));
    await ready(page);
    const before = await tops();
    await dragBy(page, "#baseline-handle", -60, -60, async () => {
      await ready(page);
      assert.deepEqual((await tops()).slice(0, 2), before.slice(0, 2));
    });
    await page.mouse.click(...(await middle(page, "#map")));
    await ready(page);
    assert.deepEqual((await tops()).slice(0, width > 760 ? 3 : 2), before.slice(0, width > 760 ? 3 : 2));
  });
}
