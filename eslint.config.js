import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["dist", "target"] },
  js.configs.recommended,
  { files: ["src/**", "www/support.js"], languageOptions: { sourceType: "script", globals: globals.browser } },
  { files: ["www/**"], languageOptions: { sourceType: "script", globals: { ...globals.worker, wasm_bindgen: "readonly" } } },
  { files: ["www/single_file.js"], languageOptions: { sourceType: "module", globals: { ...globals.browser, __wbg_init: "readonly" } } },
  // These run in Node, and hand functions to the browser.
  { files: ["tests/**", "benches/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
