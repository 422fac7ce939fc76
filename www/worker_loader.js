// The query names the build. Passing it on keeps a browser from pairing a cached worker with a newer page.
importScripts(`worker.js${location.search}`);
wasm_bindgen({ module_or_path: `worker_bg.wasm${location.search}` }).catch(reportError);
