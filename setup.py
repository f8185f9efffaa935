"""Packaging. Every source folder installs under the one import name `groundswell`."""

from setuptools import find_packages, setup

FOLDERS = ["formats", "models", "pipelines", "report", "runners", "transforms"]
PACKAGES = ["groundswell", "groundswell.commands"] + [
    f"groundswell.{package}"
    for folder in FOLDERS
    for package in find_packages(include=[folder, f"{folder}.*"])
]

setup(
    packages=PACKAGES,
    package_dir={"groundswell": "groundswell"} | {f"groundswell.{name}": name for name in FOLDERS},
    package_data={"": ["py.typed", "shipped/*", "shipped/*/*", "assets/*"]},
)
