"""A real `atres view`, and a real Chromium on it."""

import io
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from atres_ros.readers.cloud_files import read_ply
from atres_ros.scene.geometry import unit

ATRES = [sys.executable, "-c", "import sys; from atres_ros.cli.main import main; sys.exit(main())"]
NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
CHROMIUM = next(filter(None, map(shutil.which, NAMES)), None)
ONLY_LOCALHOST = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
PATIENCE_MS = 600_000  # for the models, which download on first use
expect.set_options(timeout=60_000)

# Software WebGL takes seconds for a frame of a cloud, and viser asks for one each second. So draw only for a picture.
DRAW_ON_DEMAND = """
for (const name of ["drawArrays", "drawElements", "drawArraysInstanced", "drawElementsInstanced", "clear"]) {
  const draw = WebGL2RenderingContext.prototype[name];
  WebGL2RenderingContext.prototype[name] = function (...args) { if (window.isDrawing) draw.apply(this, args); };
}
const getContext = HTMLCanvasElement.prototype.getContext;
HTMLCanvasElement.prototype.getContext = function (kind, options) {
  return getContext.call(this, kind, {...options, preserveDrawingBuffer: true, antialias: false});
};
new MutationObserver(() => {  // the notice of software WebGL covers the view
  for (const notice of document.querySelectorAll(".mantine-Notification-root"))
    if (notice.textContent.includes("WebGL")) notice.style.display = "none";
}).observe(document, {childList: true, subtree: true});
window.drawOnce = async () => {
  const frame = () => new Promise(requestAnimationFrame);
  window.__viserMutable.requestRender();
  for (let n = 0; n < 5; n++) await frame();
  window.__viserMutable.requestRender();
  window.isDrawing = true;
  await frame();
  window.isDrawing = false;
};
"""
LABELS = """() => {
  const {camera, canvas, nodePoseData} = window.__viserMutable, nodes = window.__viserSceneTree.getState();
  const [w, x, y, z] = nodePoseData[""].wxyz;
  return Object.entries(nodes).filter(([, node]) => node?.message.type === "LabelMessage")
    .map(([name, node]) => {
      const at = camera.position.clone().fromArray(nodePoseData[name].position)
        .applyQuaternion({x, y, z, w}).project(camera);
      return [node.message.props.text, [(1 + at.x) / 2 * canvas.clientWidth, (1 - at.y) / 2 * canvas.clientHeight]];
    });
}"""


class View:
    def __init__(self, *args):
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        command = [*ATRES, "view", "--port", "0", *map(str, args)]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=self._errors, text=True)

    def __enter__(self):
        if not (found := re.search(r"http://\S+", self._process.stdout.readline())):
            raise RuntimeError(self.interrupt())
        self.url = found[0]
        return self

    def __exit__(self, *_):
        if self._process.poll() is None:
            print(self.interrupt())
        self._errors.close()

    def interrupt(self):
        """Ctrl-C. Returns the exit code, the rest of the output, and the errors."""
        self._process.send_signal(signal.SIGINT)
        try:
            output = self._process.communicate(timeout=60)[0]
        finally:
            self._process.kill()
        self._errors.seek(0)
        return self._process.returncode, output, self._errors.read()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic", ONLY_LOCALHOST])
        yield browser
        browser.close()


class Page:
    """What a user does in one tab."""

    def __init__(self, browser, url, width=900, height=700):
        self.tab = browser.new_page(viewport={"width": width, "height": height}, reduced_motion="reduce")
        self.tab.set_default_timeout(60_000)
        self.requests, self.crashes = [], []
        self.tab.on("request", lambda request: self.requests.append(request.url))
        self.tab.on("pageerror", lambda error: self.crashes.append(str(error)))
        self.tab.add_init_script(DRAW_ON_DEMAND)
        self.tab.goto(f"{url}?fixedDpr=1")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tab.close()

    def said(self, role):
        """The visible texts of a `markup.Role`."""
        return self.tab.locator(f".atres-{role}:visible")

    def sees(self, words, **options):
        expect(self.tab.get_by_text(words).first).to_be_visible(**options)

    def button(self, name):
        return self.tab.get_by_role("button", name=name)

    def upload(self, path):
        expect(self.button("Upload")).to_be_enabled()
        with self.tab.expect_file_chooser() as chooser:
            self.button("Upload").click()
        chooser.value.set_files(path)

    def box(self, label):
        return self.tab.locator(f"//label[.='{label}']/following::textarea[1]")

    def type(self, label, words):
        """With no pause before Enter."""
        self.box(label).fill(words[:-2])
        self.tab.keyboard.type(f"{words[-2:]}\n")

    def table(self, heading):
        """The rows of the table with this heading."""
        table = self.tab.locator("table", has=self.tab.locator(f"th:text-is('{heading}')"))
        return [row.split("\t") for row in table.locator("tr").all_inner_texts()[1:]]

    def picture(self, **options):
        self.tab.evaluate("drawOnce()")
        return Image.open(io.BytesIO(self.tab.screenshot(**options))).convert("RGB")

    def labels(self):
        """The text of each label in the 3D view, and the (x, y) at which the page draws it."""
        return self.tab.evaluate(LABELS)

    def download(self, path):
        with self.tab.expect_download() as download:
            self.button("Download the mask").click()
        download.value.save_as(path)
        return read_ply(path)

    def pixels(self, color):
        """The (x, y) in the 3D view that are vivid, in this colour's hue."""
        picture = np.asarray(self.picture(clip=self.tab.locator("canvas").first.bounding_box()))
        tints = picture - picture.mean(2, keepdims=True)
        along = tints @ unit(color - np.mean(color))
        return np.argwhere((along > 60) & (along > 0.96 * np.linalg.norm(tints, axis=2)))[:, ::-1]
