"""The web page with the user's model and data in it."""

import base64
import html
import os
import tempfile
import urllib.parse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from . import _keywords, _rows
from ._core import Error, Session
from ._inputs import Inputs
from ._onnx import with_names
from ._parts import are_parts
from ._results import Result, framed
from ._rows import is_frame, is_loader, is_path
from ._text import are_texts

PAGE = Path(__file__).with_name("footpoint.html")
# What the page, or the exported model, takes care of in another way.
NOT_IN_LINK = ("data", "model", "classes", "output")
# Before a name, it keeps a file in memory from hiding one on the disk.
HELD = "held for the page/"


class Playground:
    """The whole page as one HTML document. A notebook shows it in the cell. `contents` says what of yours is in it."""

    def __init__(self, page: str, contents: list[str], session: Session) -> None:
        self.html, self.contents, self._session = page, contents, session

    def save(self, path: str | os.PathLike[str]) -> None:
        """Whoever gets the file can read the data and the model in it."""
        self._session.save_bytes(self.html.encode(), path)

    def _repr_html_(self) -> str:
        return framed(self.html, 900)


def playground(
    model: Any,
    data: Any,
    path: str | os.PathLike[str] | None = None,
    *,
    row: int = 0,
    hide: Iterable[str] = (),
    link: str = "",
    page: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Playground:
    """footpoint's web page on your model and data: in a notebook's cell or, with a `path`, as one HTML file.

    The model must export to ONNX. It, the data and the settings are as for `explain`. The page gets only the
    columns that the model takes and the labels, and ids only if `id=` names their column. What went in is printed.

    row: The row that is explained first.
    hide: Parts of the page to leave out, such as "lessons" and "share".
    link: Any other keys of the page's links, as in "view=umap&theme=dark".
    page: The file footpoint.html, if this package was built without it. FOOTPOINT_PAGE can name it too.
    """
    template = _template(page)
    if settings.get("layer") is not None:
        raise Error("the page cannot explain from layer=")
    if settings.get("files") is not None:
        raise Error("the page cannot read a table that lists files=; give a folder of them, with one for each class")
    if are_parts(data) or is_loader(data) or are_texts(model, data, settings) or settings.get("preprocess") is not None:
        raise Error("the page takes one array, frame or folder, and no texts or preprocess=. Share a report instead")
    given = Inputs("explain", model, data, settings)
    own = _predictions(given, row)
    files, keys, contents = _files(given, own)
    _check(given, files, keys, own, row)
    keys |= {"row": "" if "ids" in keys else str(row), "hide": hide if isinstance(hide, str) else ",".join(hide)}
    start = urllib.parse.urlencode({key: value for key, value in keys.items() if value}) + "&" * bool(link) + link
    # These are the tags that the page itself adds when it saves a single file.
    tag = '<script type="text/plain" data-saved {}="{}">{}</script>\n'
    tags = [tag.format("data-start", html.escape(start), "")]
    for name, content in files.items():
        encoded = "data:application/octet-stream;base64," + base64.b64encode(content).decode()
        tags.append(tag.format("data-path", html.escape(name), encoded))
    result = Playground(template.read_text(encoding="utf-8") + "".join(tags), contents, given.session)
    if path is not None:
        if os.path.exists(path) and os.path.samefile(path, template):
            raise Error(f"{path} would replace an input")
        result.save(path)
    if contents:
        print("Whoever gets this page can read these:", *contents, sep="\n  ")
    return result


def _template(page: str | os.PathLike[str] | None) -> Path:
    named = page or os.environ.get("FOOTPOINT_PAGE")
    if not named and not PAGE.exists():
        raise Error(
            "this footpoint was built without its web page, as an install from git is. In a clone of the repository, "
            "scripts/add-page builds the page and adds it. Or name a release's footpoint.html with page= or "
            "FOOTPOINT_PAGE"
        )
    text = Path(named or PAGE).read_text(encoding="utf-8")
    if "footpointPack" not in text or '<script type="text/plain" data-saved=' in text or "data-saved data-" in text:
        raise Error(f"{named} is not footpoint.html as it was built, with nothing saved in it")
    return Path(named or PAGE)


def _predictions(inputs: Inputs, row: int) -> Result:
    """The cheapest run that reads and checks everything."""
    settings, quick = inputs.typed, {"steps": ["1"], "baseline": ["zero"], "method": ["ig"]}
    quick |= {} if "ids" in settings else {"rows": [str(row)]}
    inputs.typed = {name: items for name, items in settings.items() if name not in ("toward", "order", "via")}
    try:
        return Result(inputs.run(None, quick, readings=False))
    finally:
        inputs.typed = settings


def _files(given: Inputs, own: Result) -> tuple[dict[str, bytes], dict[str, str], list[str]]:
    """The files to pack, the keys of the link that opens them, and their contents in words."""
    typed = given.typed
    keys = {name.replace("_", "-"): ",".join(items) for name, items in typed.items() if name not in NOT_IN_LINK}
    if any(items == [name] for name, items in typed.items() if name in ("baseline", "toward", "via", "expect")):
        raise Error("on the page, baseline= and toward= take names, and no rows")
    for name in ("baseline", "toward", "via", "mask", "atlas", "atlas_names"):
        if any(os.path.isfile(item) for item in typed.get(name, [])):
            raise Error(f"the page takes no file for {name}=")
    keys["baseline"], _, keys["amount"] = keys.get(
        "baseline", _keywords.table("explain")["baseline"].default[0]
    ).partition(":")
    keys["group"] = "; ".join(typed.get("group", []))

    def add(key: str, name: str, content: bytes) -> None:
        keys[key] = HELD + name
        given.session.hold_file(keys[key], content)

    data, model = given.data, given.model
    if is_frame(data):
        add("data", "data.csv", data.to_csv(index="ids" in typed and "id" not in typed, index_label="").encode())
        if "label" not in keys and "label" not in data.columns:
            keys["label"] = "(none)"
    elif not isinstance(data, str):
        add("data", "data.npy" if given.labels is None else "data.npz", _rows.to_numpy_file(data, given.labels))
    elif os.path.exists(data):
        keys["data"] = typed["data"][0]
    else:
        keys["dataset"] = data

    if is_path(model):
        keys["model"], keys["output"] = typed["model"][0], ",".join(typed.get("output", []))
    elif given.lent:
        with given.lent[0].borrowed():
            add("model", "model.onnx", given.lent[0].to_onnx())
    elif model is not None:
        add("model", "model.onnx", model if isinstance(model, bytes) else model.SerializeToString())
    try:
        packed, changed, contents = given.session.pack(keys)
    except Error as error:
        raise Error(f"the page cannot run this: {str(error).replace(HELD, '')}") from None
    files, keys = dict(packed), keys | changed
    if "classes" in typed and keys.get("model", "").endswith(".onnx"):
        files[keys["model"]] = with_names(files[keys["model"]], "class_names", own.classes)
    return files, keys, contents


def _check(given: Inputs, files: dict[str, bytes], keys: dict[str, str], own: Result, row: int) -> None:
    """Fails here if the page would: the exported model must load within its limits, and predict the same."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        model = Path(folder, keys["model"]) if "model" in keys else None
        packed = Inputs("explain", model, keys.get("dataset") or Path(folder, keys["data"]), {}, for_page=True)
        packed.typed |= {name: items for name, items in given.typed.items() if name not in (*NOT_IN_LINK, "ignore")}
        rewritten = {"output": keys.get("output") or None, "ignore": keys.get("ignore") or None}
        packed.typed |= _keywords.typed("explain", rewritten, packed.name_rows)
        try:
            theirs = _predictions(packed, row)
        except Error as error:
            raise Error(f"the page cannot run this: {str(error).replace(folder + os.sep, '')}") from None
    is_regression = own._header["score"] == "output"
    exported, yours = (result.arrays["score" if is_regression else "probabilities"][0] for result in (theirs, own))
    if not np.allclose(exported, yours, rtol=1e-4, atol=1e-3, equal_nan=True):
        raise Error(f"the exported model predicts {exported}, and yours {yours}")
