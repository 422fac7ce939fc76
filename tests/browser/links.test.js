import assert from "node:assert/strict";
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { path, ready, shownResult, site } from "./actions.js";
import { FOR_RELEASE, ROOT, settled } from "./site.js";

const FORMAT_1 = join(ROOT, "tests/fixtures/format-1");
const LINKS = readFileSync(join(FORMAT_1, "links.txt"), "utf8").trim().split("\n");
for (const name of ["patients.csv", "model.safetensors", "lesson.json"]) copyFileSync(join(FORMAT_1, name), path(name));

test("the links of format 1 open whole", async () => {
  const { page } = await site.visit("", { reducedMotion: "reduce" });
  for (const link of LINKS) {
    await page.goto(site.address + link);
    await ready(page);
    assert.equal(await page.textContent("#notices"), "", link);
    const [given, kept] = [link, new URL(page.url()).hash].map((hash) => Object.fromEntries(new URLSearchParams(hash.slice(1))));
    // A link that names no baseline keeps the foot point, and now says so.
    const hasBaseline = ["baseline", "baseline-point", "lesson"].some((key) => key in given);
    assert.deepEqual(kept, hasBaseline ? given : { ...given, baseline: "optimal" });
  }
  // The last is the lesson's, whose view is that of the stored result.
  const [found, stored] = [(await shownResult(page)).explanations[0], JSON.parse(readFileSync(join(FORMAT_1, "result.json"))).explanations[2]];
  assert.ok(found.id === stored.id && Math.abs(found.attributions[1] - stored.attributions[1]) < 1e-3);
});

test("tables and images open on the contrast, the paper's sets on the foot point, and a link names either", FOR_RELEASE, async () => {
  const { page } = await site.visit("", { reducedMotion: "reduce" });
  for (const [set, baseline] of [["cancer", "contrast"], ["three", "optimal"], ["shapes-fixed", "contrast"], ["custom", "optimal"]]) {
    await ready(page);
    await page.reload();
    await ready(page);
    await page.selectOption("#dataset", set);
    assert.equal((await shownResult(page)).settings.request.task.explain.baseline, baseline);
    assert.equal(new URLSearchParams(new URL(page.url()).hash.slice(1)).get("baseline"), baseline);
  }
});

// LINK_CASES=2000 tries more.
test("a damaged link gives a result or a message, and never a fault", FOR_RELEASE, async () => {
  let state = 1;
  const pick = (items) => items[(state = (state * 48_271) % 2_147_483_647) % items.length];
  const pairs = LINKS.filter((link) => !link.includes("brain")).flatMap((link) => link.slice(1).split("&")).map((pair) => pair.split("="));
  const odd = ["", "0", "-1", "1e38", "1e-38", "1e39,0", "3e38,-3e38", "NaN", "99999999999999999999", "%00", "%E2%82", "é,é", "../", "//", "|", "<img src=x>", "on", "AAA", "index.html"];
  const { page, errors } = await site.visit("", { reducedMotion: "reduce" });
  for (let turn = 0; turn < (process.env.LINK_CASES ?? 25); turn++) {
    const pair = ([key, value]) => `${key}=${pick([value, value, pick(odd), pick(pairs)[1]])}`;
    const fragment = Array.from({ length: pick([1, 2, 4, 8]) }, () => pair(pick(pairs))).join("&");
    await page.goto(`${site.address}#${fragment}`);
    const message = (await settled(page)) === "error" ? await page.textContent("#error") : "";
    assert.doesNotMatch(message + (await page.textContent("#notices")), /The page failed|computation stopped/, fragment);
    assert.deepEqual([errors, await page.locator("img").count()], [[], 0], fragment);
  }
});
