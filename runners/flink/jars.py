"""The pinned Java programs, fetched once into the user's cache with pip and Maven."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from groundswell.formats.errors import GroundswellError

FLINK = "1.20.5"
FLINK_SERIES = FLINK.rpartition(".")[0]  # Beam's runner is built for each series
BEAM_RUNNER = "2.77.0"
KAFKA = "4.3.1"
ASSETS = Path(__file__).parent / "assets"

# Flink brings its own classes, and the cloud clients would be uploaded with every job for nothing.
_NOT_FOR_THE_RUNNER = ("org.apache.flink", "com.google.cloud", "com.google.api.grpc", "io.grpc", "org.slf4j")


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "groundswell"


def flink_jars() -> Path:
    return _cached(f"flink-{FLINK}", _fetch_flink)


def beam_jars() -> Path:
    """Beam's Flink runner, which holds the job server."""
    artifact = f"beam-runners-flink-{FLINK_SERIES}"
    fetch = partial(_fetch_with_maven, "org.apache.beam", artifact, BEAM_RUNNER, _NOT_FOR_THE_RUNNER)
    return _cached(f"{artifact}-{BEAM_RUNNER}", fetch)


def runner_class_path() -> list[Path]:
    """Flink and Beam, behind the class that keeps Beam's servers on loopback."""
    source = ASSETS / "ServerFactory.java"

    def compile_(jars: Path) -> None:
        options = ("-proc:none", "--release=11", "-cp", f"{beam_jars()}/*", "-d", "classes")
        _run("javac", *options, str(source), folder=jars.parent)
        _run("jar", "cf", str(jars / "loopback.jar"), "-C", "classes", ".", folder=jars.parent)

    name = f"loopback-{BEAM_RUNNER}-{zlib.crc32(source.read_bytes()):08x}"
    return [_cached(name, compile_) / "*", flink_jars() / "*", beam_jars() / "*"]


def kafka_jars() -> Path:
    return _cached(f"kafka-{KAFKA}", partial(_fetch_with_maven, "org.apache.kafka", "kafka_2.13", KAFKA, ()))


def java(jars: list[Path], *arguments: str) -> list[str]:
    """A command line for a JVM that shares its machine with others. Jars may end in `*`."""
    _require("java")
    opened = ("lang", "util", "util.concurrent", "util.concurrent.atomic", "io", "nio", "net", "time", "text")
    return [
        "java",
        "-XX:+UseSerialGC",
        "-XX:TieredStopAtLevel=1",  # these JVMs only move batches; optimising them costs more than it saves
        "-Djava.net.preferIPv4Stack=true",
        *(f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in opened),
        f"--class-path={os.pathsep.join(map(str, jars))}",
        *arguments,
    ]


def _cached(name: str, fetch: Callable[[Path], None]) -> Path:
    """A folder of jars. It appears whole or not at all."""
    folder = cache_folder() / name
    if not folder.exists():
        print(f"Preparing {name} in {folder.parent}", file=sys.stderr)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            (jars := Path(scratch, "jars")).mkdir()
            fetch(jars)
            if not folder.exists():
                jars.rename(folder)
    return folder


def _fetch_flink(jars: Path) -> None:
    # The Flink project publishes its distribution's jars in this package, and not through Maven.
    package = "apache-flink-libraries"
    _run(sys.executable, "-m", "pip", "download", "--no-deps", f"{package}=={FLINK}", folder=jars.parent)
    with tarfile.open(next(jars.parent.glob("*.tar.gz"))) as archive:
        for member in archive:
            name = Path(member.name).name
            if name.startswith(("flink-dist", "log4j")) and (file := archive.extractfile(member)):
                (jars / name).write_bytes(file.read())


def _fetch_with_maven(group: str, artifact: str, version: str, without: tuple[str, ...], jars: Path) -> None:
    exclusions = "".join(
        f"<exclusion><groupId>{name}</groupId><artifactId>*</artifactId></exclusion>" for name in without
    )
    (jars.parent / "pom.xml").write_text(
        "<project><modelVersion>4.0.0</modelVersion>"
        "<groupId>groundswell</groupId><artifactId>jars</artifactId><version>1</version>"
        f"<dependencies><dependency><groupId>{group}</groupId><artifactId>{artifact}</artifactId>"
        f"<version>{version}</version><exclusions>{exclusions}</exclusions></dependency></dependencies></project>"
    )
    copy = ("dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={jars}")
    _run("mvn", "--batch-mode", "--quiet", *copy, folder=jars.parent)


def _require(program: str) -> None:
    if not shutil.which(program):
        raise GroundswellError(f"Flink needs a JDK 17 and Maven, and `{program}` is not on the PATH")


def _run(*command: str, folder: Path) -> None:
    _require(command[0])
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        raise GroundswellError(f"`{' '.join(command)}` failed:\n{done.stdout[-2000:]}")
