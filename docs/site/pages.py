"""MkDocs hooks that add the README, the gallery, the reference and the linked sources."""

import ast
import posixpath
import re
from functools import cache
from pathlib import Path

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[2]
LINK = re.compile(r"(?<=\]\()(?!http|#)[^)#]+")
SOURCES = ["cpp/include/covary", "docs/examples/embed", "bench/cpp", "licenses"]
FAMILIES = {"_base": "general", "distances": "prepare", "exploration": "tour"}


def listing(path: Path) -> str:
    language = {".py": "python", ".c": "c", ".h": "c", ".cpp": "cpp", ".hpp": "cpp"}
    return f"```{language.get(path.suffix, 'text')}\n{path.read_text(encoding='utf-8')}```\n"


def gallery() -> dict[str, str]:
    pages = {"gallery/index.md": "# Gallery\n\nEach picture leads to the program that draws it.\n"}
    for script in sorted((ROOT / "docs/examples").glob("*.py")):
        about = ast.get_docstring(ast.parse(script.read_text(encoding="utf-8"))) or ""
        about, name = about.partition(" Saves ")[0], script.stem
        picture = f"![{name}](../images/{name}.png)"
        title = name.replace("_", " ")
        pages[f"gallery/{name}.md"] = f"# {title}\n\n{about}\n\n{picture}\n\n{listing(script)}"
        pages["gallery/index.md"] += f"\n**{about}**\n\n[{picture}]({name}.md)\n"
    return pages


def reference() -> dict[str, str]:
    """A page for each family of public names, and for each public module."""
    package = griffe.load("covary", search_paths=[ROOT / "python"], allow_inspection=False)
    names = {module: [module] for module in ("plot", "datasets", "distributed")}
    for name in sorted(map(str, package.exports or []), key=str.lower):
        module = package[name].canonical_path.split(".")[1]
        names.setdefault(FAMILIES.get(module, module), []).append(name)
    return {
        f"reference/{family}.md": f"# {family.capitalize()}\n\n"
        + "\n\n".join(f"::: covary.{name}" for name in own)
        for family, own in sorted(names.items())
    }


def sources() -> dict[str, str]:
    pages = {"source/LICENSE.md": f"# Licence\n\n{listing(ROOT / 'LICENSE')}"}
    for folder in SOURCES:
        index = f"# {folder}\n\n"
        for path in sorted((ROOT / folder).iterdir()):
            pages[f"source/{folder}/{path.name}.md"] = f"# {path.name}\n\n{listing(path)}"
            index += f"- [{path.name}]({posixpath.basename(folder)}/{path.name}.md)\n"
        pages[f"source/{folder}.md"] = index
    return pages


@cache
def generated() -> dict[str, str]:
    readme = {"index.md": (ROOT / "README.md").read_text(encoding="utf-8")}
    return readme | gallery() | reference() | sources()


def on_config(config: MkDocsConfig) -> None:
    generated.cache_clear()
    for section in "gallery", "reference":
        pages = [name for name in generated() if name.startswith(f"{section}/")]
        config.nav.append({section.capitalize(): pages})


def on_files(files: Files, config: MkDocsConfig) -> None:
    for name, text in generated().items():
        files.append(File.generated(config, name, content=text))


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Links are written for the repository. Here they come to lead to the site's pages."""
    name = page.file.src_uri
    if "/" in name:
        return markdown

    def in_site(link: re.Match[str]) -> str:
        path = posixpath.normpath(link[0] if name == "index.md" else f"docs/{link[0]}")
        if path == "docs/examples":
            return "gallery/index.md"
        if example := re.fullmatch(r"docs/examples/(\w+)\.py", path):
            return f"gallery/{example[1]}.md"
        source = f"source/{path}.md"
        return source if source in generated() else path.removeprefix("docs/")

    return LINK.sub(in_site, markdown)
