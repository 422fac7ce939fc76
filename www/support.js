// Says so if this browser cannot run the page, or the page's code does not arrive. It keeps to the oldest JavaScript.
(function () {
  var body = document.body;
  function fail(message) {
    body.setAttribute("data-state", "error");
    document.getElementById("error").textContent = message;
    document.getElementById("restart").hidden = true;
    document.getElementById("failure").hidden = false;
  }

  // A module with one function, whose parameter is a SIMD vector.
  var withSimd = [0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 1, 123, 0];
  var isPacked = document.querySelector("[data-path]") !== null;
  var lacks = [
    !(self.WebAssembly && WebAssembly.validate(new Uint8Array(withSimd))) && "WebAssembly with SIMD",
    !self.Worker && "Web Workers",
    isPacked && !self.DecompressionStream && "DecompressionStream",
  ].filter(Boolean);
  if (lacks.length > 0) {
    body.setAttribute("data-unsupported", "");
    fail("This page cannot run here, because this browser lacks " + lacks.join(" and ") + ". Open it in a current Chrome, Edge, Firefox or Safari.");
    return;
  }

  function failToStart() {
    if (!body.hasAttribute("data-started")) fail("The page's code could not be loaded. Check your connection, and reload the page.");
  }
  addEventListener("error", failToStart, true);
  addEventListener("unhandledrejection", failToStart);
})();
