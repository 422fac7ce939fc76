import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { download, drop, path, ready, saved, shownRow, site, type, unfold } from "./actions.js";
import { FOR_RELEASE } from "./site.js";

test("a patient is found by id, listed by id, and in the saved report", async () => {
  const line = (row) => `P${1000 + row},${row % 37},${(row * 7) % 11},${+(row % 37 > 18)}`;
  writeFileSync(path("ward.csv"), `patient,dose,age,label\n${Array.from({ length: 150 }, (_, row) => line(row)).join("\n")}`);
  const { page } = await site.visit();
  await drop(page, path("ward.csv"));
  await unfold(page);
  await page.selectOption("#id", "patient");
  await ready(page);
  await type(page, "#ids", "p1142");
  assert.equal((await shownRow(page)).row, 142);
  await page.click("#map-figure >> text=Table");
  assert.match(await page.textContent("#map-table"), /row 7 \(P1007\)/);
  assert.match(await download(page, "#save-report", "report.html"), /Row 142 \(P1142\)/);
  await page.click("#next-row");
  assert.deepEqual([(await shownRow(page)).id, await page.inputValue("#ids")], ["P1143", ""]);
});

test("a save goes on while the user does, and only its own Stop ends it", async () => {
  const { page } = await site.visit("#dataset=cancer");
  await ready(page);
  await unfold(page);
  const file = page.waitForEvent("download", { timeout: 120_000 });
  await page.evaluate(() => {
    ["save-csv", "save-json"].forEach((id) => document.getElementById(id).click());
    document.querySelector("#saves button").click();
    Object.assign(document.getElementById("dataset"), { value: "three" }).dispatchEvent(new Event("change"));
  });
  assert.equal((await file).suggestedFilename(), "footpoint.json");
  assert.equal(JSON.parse(readFileSync(await (await file).path())).explanations.length, 569);
  assert.deepEqual([(await shownRow(page)).sample.length, await page.textContent("#saves")], [3, ""]);
});

test("files are named after what they hold, and a figure says its row and baseline", FOR_RELEASE, async () => {
  const { page } = await site.visit("#dataset=three&row=12&baseline=mean");
  await ready(page);
  const names = [];
  for (const button of ["#save-report", "#save-aggregate", "#bars-figure >> text=PNG"]) names.push((await saved(page, button)).suggestedFilename());
  assert.deepEqual(names, ["report.html", "report-without-rows.html", "footpoint-row-12-mean-bars.png"]);
  assert.match(await download(page, "#bars-figure >> text=SVG", "bars.svg"), /Row 12.*from the baseline “Mean”/s);
});
