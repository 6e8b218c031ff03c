"""A page of Tubula's in headless Chromium, seen as a user sees it: by its text and its pixels."""

import base64
import io
from pathlib import Path

import numpy as np
from PIL import Image


class Tab:
    def __init__(self, page):
        self.page = page
        self.errors = []
        self.requests = []
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("request", lambda request: self.requests.append(request.url))

    def open(self, path):
        self.page.goto(Path(path).resolve().as_uri())
        return self.page

    def rows(self):
        return self.page.eval_on_selector_all(
            "tbody tr", "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
        )

    def chosen(self):
        """The id in the marked row, or None."""
        cells = self.page.locator('tr[aria-selected="true"] td:first-child').all_text_contents()
        assert len(cells) <= 1
        return int(cells[0]) if cells else None

    def pixels(self, selector="#view"):
        """A canvas as RGB, after it has had the time to draw."""
        url = self.page.locator(selector).evaluate("""async (canvas) => {
            for (let frame = 0; frame < 2; ++frame) await new Promise(requestAnimationFrame);
            return canvas.toDataURL();
        }""")
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).convert("RGB"), int)

    def marked(self, selector="#view"):
        """x and y of the pixels that have the pink of the chosen branch."""
        red, green, blue = np.moveaxis(self.pixels(selector), 2, 0)
        return np.argwhere((red > 150) & (red > 2 * green) & (blue > 1.5 * green) & (red > blue))[:, ::-1]

    def click(self, place, selector="#view"):
        self.page.click(selector, position={"x": float(place[0]), "y": float(place[1])})
