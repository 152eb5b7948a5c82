"""Takes docs/report.png, a picture of the top of the demo's report. It needs Chromium.

Usage: whichway demo FOLDER && python docs/report_picture.py FOLDER/results
"""

import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

FIRST_PHENOTYPE_ONLY = """
body > :not(main), main > :not(#findings, #phenotype-1), #findings > :not(.findings),
#findings-2, #phenotype-1 > :not(.overview, .verdict), .verdict:nth-of-type(n + 4),
.overview figcaption, details { display: none !important; }
"""

target = Path(__file__).with_name("report.png")
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1080, "height": 800}, device_scale_factor=1.25)
    page.goto((Path(sys.argv[1]) / "report.html").resolve().as_uri())
    page.add_style_tag(content=FIRST_PHENOTYPE_ONLY)
    page.locator("main").screenshot(path=target)
Image.open(target).convert("RGB").quantize(256, dither=Image.Dither.NONE).save(
    target, optimize=True
)
