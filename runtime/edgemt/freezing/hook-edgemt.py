"""The language identifier's model, the catalogue and the server's page are not Python files."""

# ruff: noqa: N999  (PyInstaller prescribes the name)
from PyInstaller.utils.hooks import collect_data_files

datas = collect_data_files("edgemt") + collect_data_files("py3langid")
