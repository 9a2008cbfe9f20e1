"""What a person does on the page."""

from playwright.sync_api import expect

expect.set_options(timeout=30_000)

CATCH_DOWNLOAD = """(what) => new Promise((resolve) => {
  let blob;
  URL.createObjectURL = (it) => ((blob = it), "");
  HTMLAnchorElement.prototype.click = async function () {
    resolve([this.download, [...new Uint8Array(await blob.arrayBuffer())]]);
  };
  document.querySelector(`#save-${what}`).click();
})"""


def shown(page, expression):
    return page.evaluate(f"async () => {{ const {{ state }} = await import('./state.js'); return {expression}; }}")


def pixel(page, *place):
    """Where a place in the data's units is in the window."""
    x, y = page.evaluate("async (place) => (await import('./plot.js')).plotFrame().pixel(place)", list(place))
    box = page.locator("#plot").bounding_box()
    return box["x"] + x, box["y"] + y


def choose(page, value):
    page.click(f"label:has(input[value={value}])")


def open_set(page, name):
    page.click(f"#sets [value={name}]")
    page.wait_for_selector(f"#sets [value={name}][aria-pressed=true]")


def expect_verdict(page, verdict):
    expect(page.locator("#verdict")).to_have_attribute("data-verdict", verdict)


def step(page, until):
    """Presses Step once, and waits for the count of updates."""
    page.click("#step")
    expect(page.locator("#counter")).to_contain_text(f"· {until} update")


def upload(page, name, text):
    page.set_input_files("#file", {"name": name, "mimeType": "text/csv", "buffer": text.encode()})


def download(page, what, folder):
    if not page.is_visible("#exports"):
        page.click("#export")
    if page.context.browser.browser_type.name != "chromium":  # Firefox does not tell its driver of a download
        name, content = page.evaluate(CATCH_DOWNLOAD, what)
        (folder / name).write_bytes(bytes(content))
        return folder / name
    with page.expect_download() as started:
        page.click(f"#save-{what}")
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def copied_link(page):
    page.click("#export")
    page.click("#copy-link")
    expect(page.locator("#exported")).to_contain_text("Copied")
    page.keyboard.press("Escape")
    return page.evaluate("copied")


def weights(page):
    return shown(page, "state.history[state.moment].progress.weights.flat(2)")
