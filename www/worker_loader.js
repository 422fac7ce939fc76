// The query names the build. Passing it on keeps a browser from pairing a cached worker with a newer page.
const binary = self.name === "starter" ? "starter" : "worker";
importScripts(`${binary}.js${location.search}`);
wasm_bindgen({ module_or_path: `${binary}_bg.wasm${location.search}` }).catch(reportError);
