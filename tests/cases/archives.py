"""Edits saved models, to stand in for files that this machine cannot write."""

import zipfile


def rewrite(source, target, replacements):
    """Copies an archive with each key of `replacements`, which must occur, replaced in its text."""
    with zipfile.ZipFile(source) as archive:
        records = {name: archive.read(name) for name in archive.namelist()}
    texts = [name for name in records if name.endswith((".py", ".json", "data.pkl"))]
    for old, new in replacements.items():
        assert any(old in records[name] for name in texts), old
        for name in texts:
            records[name] = records[name].replace(old, new)
    with zipfile.ZipFile(target, "w") as archive:
        for name, content in records.items():
            archive.writestr(name, content)
