"""MkDocs hooks: a file outside `docs` that a page links to goes into the site, under `repository`.

So the same links work in a clone and in the site.
"""

import os
import re
from pathlib import Path

from mkdocs.structure.files import File

DOCS = Path(__file__).resolve().parent
LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")


def on_files(files, config):
    waiting = [DOCS / page.src_uri for page in files.documentation_pages()]
    while waiting:
        page = waiting.pop()
        for link in LINK.findall(page.read_text("utf-8")):
            target = (page.parent / link).resolve()
            if target.is_file() and not files.get_file_from_path(_in_site(target)):
                files.append(File.generated(config, _in_site(target), abs_src_path=str(target)))
                waiting += [target] if target.suffix == ".md" else []
    return files


def on_page_markdown(markdown, page, config, files):
    def moved(link):
        target = (Path(page.file.abs_src_path).parent / link[0]).resolve()
        if not target.is_file():
            return link[0]
        return Path(os.path.relpath(_in_site(target), Path(page.file.src_uri).parent)).as_posix()

    return LINK.sub(moved, markdown)


def _in_site(path):
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    return f"repository/{path.relative_to(DOCS.parent).as_posix()}"
